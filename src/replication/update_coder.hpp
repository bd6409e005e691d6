#pragma once

#include "replication/coded_records.hpp"

namespace entangle::replication {

/// An entity's lanes against baselines, with none of its parcels outdated.
struct Update {
    const Layout* layout = nullptr;
    const Lane* row = nullptr;
    wire::Baselines baselines{};
    wire::Extrapolator extrapolator;
};

/// Codes `update` and `wake` records in batches. One record is a long chain of steps that wait for
/// each other and for memory; many side by side keep the processor busy.
class UpdateCoder {
public:
    static constexpr std::size_t batch_size = 64;

    /// `place` tells its long records from those of other coders.
    explicit UpdateCoder(std::size_t place = 0) : longer_{place} {}

    /// For the caller to fill in, and then `add` if it wants it coded.
    [[nodiscard]] Update& next() { return updates_[count_]; }
    /// The record is there after the next `flush`.
    void add(Coded& record) {
        records_[count_++] = &record;
        if (count_ == batch_size) {
            flush();
        }
    }
    ENTANGLE_OUT_OF_LINE void flush();

    [[nodiscard]] LongRecords& longer() { return longer_; }
    [[nodiscard]] const LongRecords& longer() const { return longer_; }

private:
    void find_residuals();
    void write_records();

    std::size_t count_ = 0;
    std::array<Update, batch_size> updates_{};
    std::array<Coded*, batch_size> records_{};
    /// The packs of all rows in turn.
    std::vector<wire::Residuals> residuals_;
    LongRecords longer_;
};

} // namespace entangle::replication
