#pragma once

#include "server/encode/record_bits.hpp"

namespace entangle::server {

/// Sorts up to 64 items into packs that each have one layout.
class PackSorter {
public:
    struct Sorted {
        const Layout* layout = nullptr;
        /// Those after the first `count` repeat the first.
        std::array<std::uint8_t, wire::pack_lanes> places{};
        std::size_t count = 0;
    };

    explicit PackSorter(std::size_t count)
        : left_{count < 64 ? wire::low_bits(static_cast<unsigned>(count)) : ~std::uint64_t{0}} {
        ENTANGLE_ASSERT(count <= 64, "each item has a bit");
    }

    [[nodiscard]] bool is_done() const { return left_ == 0; }
    /// The item that the next pack starts with.
    [[nodiscard]] std::uint8_t next_place() const {
        return static_cast<std::uint8_t>(std::countr_zero(left_));
    }
    ENTANGLE_INLINE Sorted next(const auto& layout_of) {
        Sorted pack;
        pack.places.fill(next_place());
        pack.layout = layout_of(pack.places[0]);
        std::size_t count = 0;
        for (std::uint64_t rest = left_; rest != 0 && count < wire::pack_lanes; rest &= rest - 1) {
            if (const auto place = static_cast<std::uint8_t>(std::countr_zero(rest));
                layout_of(place) == pack.layout) {
                pack.places[count++] = place;
                left_ &= ~(std::uint64_t{1} << place);
            }
        }
        pack.count = count;
        return pack;
    }

private:
    std::uint64_t left_;
};

/// The records of a pack of deltas.
struct PackOfRecords {
    /// Where this is not zero, the record is wrong, and `DeltaEncoder::finish` must make it.
    alignas(sizeof(wire::Pack)) wire::Pack unfinished;
    std::array<RecordBits, wire::pack_lanes> records;

    ENTANGLE_INLINE explicit PackOfRecords(const wire::CodedColumns& coded) {
        // A delta that starts with the escape keeps its op, and one with no bits gets its filler.
        wire::PackOfBits bits = coded.residuals;
        const wire::Pack grows =
            wire::where_zero(bits.low & static_cast<Lane>(wire::low_bits(terse_escape_bits)));
        bits.high += (bits.high + (bits.low >> 31U)) & grows;
        bits.low += (bits.low & grows) - wire::where_zero(bits.size);
        bits.size -= grows;
        unfinished = coded.unusual | coded.still_changed |
                     wire::where_negative(RecordBits::max_short_size - bits.size);
        RecordBits::make(bits, records);
    }
};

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
    /// Makes the record of one row of a pack, which `PackOfRecords` could not.
    ENTANGLE_OUT_OF_LINE RecordBits finish(const Delta& delta, const wire::CodedColumns& coded,
                                           std::size_t row);

    [[nodiscard]] LongRecords& long_records() { return long_records_; }
    [[nodiscard]] const LongRecords& long_records() const { return long_records_; }

private:
    static constexpr std::size_t max_packs = 4;

    /// The packs have one layout.
    void encode(std::span<const PackSorter::Sorted> packs);
    void read_columns(const PackSorter::Sorted& pack, std::size_t first_set,
                      wire::ColumnCoder::Job& job);

    std::size_t count_ = 0;
    std::array<Delta, batch_size> deltas_{};
    std::array<RecordBits*, batch_size> records_{};
    wire::Columns columns_;
    wire::ColumnCoder coder_;
    std::array<wire::ColumnCoder::Job, max_packs> jobs_{};
    wire::RestatedBaselines restated_;
    LongRecords long_records_;
};

} // namespace entangle::server
