#include "server/encode/delta_encoder.hpp"

namespace entangle::server {
namespace {

ENTANGLE_OUT_OF_LINE void spill(wire::BitWriter& out, std::uint64_t bits, unsigned size) {
    out.put(bits, size);
}

/// Gathers a record in a register, and moves it on to a stream only if it outgrows that.
struct RecordWord {
    wire::BitWriter* overflow = nullptr;
    std::uint64_t bits = 0;
    unsigned size = 0;

    ENTANGLE_INLINE void put(std::uint64_t value, unsigned count) {
        if (size + count > wire::max_word_bits) [[unlikely]] {
            spill(*overflow, std::exchange(bits, 0), std::exchange(size, 0));
        }
        bits |= value << size;
        size += count;
    }
};

/// The tail of a delta whose parcels are all unchanged, for `walk_record_tail`.
struct MaskWriter {
    RecordWord& word;
    const Delta& delta;

    void still_lanes() const { put_still_lanes(word, delta); }
    [[nodiscard]] std::size_t parcel_count() const { return delta.layout->parcels.size(); }
    [[nodiscard]] bool parcel_flag(std::uint32_t /*index*/) const { return word.put(0, 1), false; }
    void parcel(std::uint32_t /*index*/) const {}
};

/// Ends a record that has spilled, or that needs the mask of `with_mask`. `start` is where the
/// stream was before the record.
ENTANGLE_OUT_OF_LINE RecordBits finish_unusual(std::uint64_t bits, unsigned size,
                                               const Delta* with_mask, LongRecords& longer,
                                               std::size_t start) {
    RecordWord word{&longer.stream(), bits, size};
    if (with_mask != nullptr) {
        const MaskWriter writer{word, *with_mask};
        walk_record_tail(Op::delta_with_mask, writer);
    }
    if (longer.stream().size() == start) {
        return {word.bits, word.size};
    }
    longer.stream().put(word.bits, word.size);
    return longer.keep(start + (with_mask != nullptr ? 0 : 1));
}

} // namespace

void DeltaEncoder::flush() {
    std::size_t packs = 0;
    for (const Delta& delta : std::span{deltas_}.first(count_)) {
        packs += delta.layout->row_format.size() / wire::pack_lanes + 1;
    }
    if (packs > residuals_.size()) {
        residuals_.resize(std::max(2 * packs, batch_size));
    }
    find_residuals();
    write_records();
    count_ = 0;
}

void DeltaEncoder::find_residuals() {
    base::with_simd([&] {
        wire::Residuals* out = residuals_.data();
        for (const Delta& delta : std::span{deltas_}.first(count_)) {
            const wire::RowFormat& format = delta.layout->row_format;
            for (std::size_t first = 0, size = format.size(); first < size;
                 first += wire::pack_lanes) {
                *out++ = wire::find_residuals(format, delta.row, delta.baselines,
                                              delta.extrapolator, first);
            }
        }
    });
}

void DeltaEncoder::write_records() {
    // Whether a delta needs a mask shows only at its end. So each starts with the op of one that
    // does, and otherwise drops its first bit, which leaves the op of a plain delta.
    static_assert(op_codes[0].bits == op_codes[1].bits >> 1U && op_codes[1].length == 2);
    base::with_simd([&] {
        const wire::Residuals* in = residuals_.data();
        for (std::size_t index = 0; index < count_; ++index) {
            const Delta& delta = deltas_[index];
            const std::size_t size = delta.layout->row_format.size();
            const std::size_t start = long_records_.stream().size();
            RecordWord word{&long_records_.stream(), op_codes[1].bits, op_codes[1].length};
            bool needs_mask = false;
            for (std::size_t first = 0; first < size; first += wire::pack_lanes) {
                needs_mask |= wire::put_residuals(word, *in++, first, size);
            }
            *records_[index] =
                needs_mask || long_records_.stream().size() != start
                    ? finish_unusual(word.bits, word.size, needs_mask ? &delta : nullptr,
                                     long_records_, start)
                    : RecordBits{word.bits >> 1U, word.size - 1};
        }
    });
}

} // namespace entangle::server
