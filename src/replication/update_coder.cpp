#include "replication/update_coder.hpp"

namespace entangle::replication {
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

/// Ends a record that is a `wake` or has spilled. `start` is where the stream was before it.
ENTANGLE_OUT_OF_LINE Coded finish_unusual(std::uint64_t bits, unsigned size, const Update* woken,
                                          LongRecords& longer, std::size_t start) {
    RecordWord word{&longer.stream(), bits, size};
    if (woken != nullptr) {
        const Layout& layout = *woken->layout;
        wire::put_still_lanes(word, layout.row_format, woken->row, woken->baselines,
                              layout.parcels.empty());
        for (std::size_t parcel = 0; parcel < layout.parcels.size(); ++parcel) {
            word.put(0, 1);
        }
    }
    if (longer.stream().size() == start) {
        return {word.bits, word.size};
    }
    longer.stream().put(word.bits, word.size);
    return longer.keep(start + (woken != nullptr ? 0 : 1));
}

} // namespace

void UpdateCoder::flush() {
    std::size_t packs = 0;
    for (const Update& update : std::span{updates_}.first(count_)) {
        packs += update.layout->row_format.size() / wire::pack_lanes + 1;
    }
    if (packs > residuals_.size()) {
        residuals_.resize(std::max(2 * packs, batch_size));
    }
    find_residuals();
    write_records();
    count_ = 0;
}

void UpdateCoder::find_residuals() {
    base::widest([&] {
        wire::Residuals* out = residuals_.data();
        for (const Update& update : std::span{updates_}.first(count_)) {
            const wire::RowFormat& format = update.layout->row_format;
            for (std::size_t first = 0, size = format.size(); first < size;
                 first += wire::pack_lanes) {
                *out++ = wire::find_residuals(format, update.row, update.baselines,
                                              update.extrapolator, first);
            }
        }
    });
}

void UpdateCoder::write_records() {
    // Which it is shows only at the end, but without its first bit a wake's op is an update's.
    static_assert(op_codes[0].bits == op_codes[1].bits >> 1U && op_codes[1].length == 2);
    base::widest([&] {
        const wire::Residuals* in = residuals_.data();
        for (std::size_t index = 0; index < count_; ++index) {
            const Update& update = updates_[index];
            const std::size_t size = update.layout->row_format.size();
            const std::size_t start = longer_.stream().size();
            RecordWord word{&longer_.stream(), op_codes[1].bits, op_codes[1].length};
            bool woken = false;
            for (std::size_t first = 0; first < size; first += wire::pack_lanes) {
                woken |= wire::put_residuals(word, *in++, first, size);
            }
            *records_[index] = woken || longer_.stream().size() != start
                                   ? finish_unusual(word.bits, word.size, woken ? &update : nullptr,
                                                    longer_, start)
                                   : Coded{word.bits >> 1U, word.size - 1};
        }
    });
}

} // namespace entangle::replication
