#pragma once

#include "server/encode/record_bits.hpp"

namespace entangle::server {

/// Encodes the deltas that carry no parcel, in batches. One record is a long chain of steps that
/// wait for each other and for memory; many side by side keep the processor busy.
class DeltaEncoder {
public:
    static constexpr std::size_t batch_size = 64;

    /// `place` tells this encoder's long records from those of others.
    explicit DeltaEncoder(std::size_t place = 0) : long_records_{place} {}

    /// The caller fills this in, and then calls `add` to have it encoded.
    [[nodiscard]] Delta& next() { return deltas_[count_]; }
    /// `record` is set by the next `flush`, which may be at once.
    void add(RecordBits& record) {
        records_[count_++] = &record;
        if (count_ == batch_size) {
            flush();
        }
    }
    ENTANGLE_OUT_OF_LINE void flush();

    [[nodiscard]] LongRecords& long_records() { return long_records_; }
    [[nodiscard]] const LongRecords& long_records() const { return long_records_; }

private:
    void find_residuals();
    void write_records();

    std::size_t count_ = 0;
    std::array<Delta, batch_size> deltas_{};
    std::array<RecordBits*, batch_size> records_{};
    /// For each pack of lanes of each delta in turn.
    std::vector<wire::Residuals> residuals_;
    LongRecords long_records_;
};

} // namespace entangle::server
