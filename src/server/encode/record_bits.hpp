#pragma once

#include "server/types.hpp"
#include "wire/column_coder.hpp"

namespace entangle::server {

/// An encoded record in its terse form, without its address. Most are short, and are held in this
/// one word.
class RecordBits {
public:
    /// The full form, which may be a bit longer, must still fit in one `put`.
    static constexpr unsigned max_short_size = wire::max_word_bits - 1;

    /// No record.
    RecordBits() = default;
    RecordBits(std::uint64_t bits, unsigned size) : word_{bits << 8U | size} {}
    /// Stands for a longer record: `place` says which `LongRecords` has it, and `number` where.
    /// `start` is its first bits.
    static RecordBits elsewhere(std::size_t place, std::size_t number, std::uint64_t start) {
        return {(std::uint64_t{place} << 32U | number) << 4U | (start & 15U), long_size};
    }
    /// The same as the constructor for each row of a pack.
    ENTANGLE_INLINE static void make(wire::PackOfBits records,
                                     std::array<RecordBits, wire::pack_lanes>& out) {
        records.prepend(records.size, 8U);
        for (std::size_t row = 0; row < out.size(); ++row) {
            out[row].word_ = records.bits_of(row);
        }
    }

    explicit operator bool() const { return word_ != missing_size; }
    [[nodiscard]] bool is_short() const { return size() <= max_short_size; }
    [[nodiscard]] unsigned size() const { return word_ & 0xFFU; }
    [[nodiscard]] std::uint64_t bits() const { return word_ >> 8U; }
    [[nodiscard]] std::size_t place() const { return static_cast<std::size_t>(bits() >> 36U); }
    [[nodiscard]] std::size_t number() const { return static_cast<std::uint32_t>(bits() >> 4U); }
    /// Whether it is any record but a plain delta.
    [[nodiscard]] bool has_op() const { return (bits() & 15U) == 1U << terse_escape_bits; }

    /// Of a short record.
    [[nodiscard]] ENTANGLE_INLINE RecordBits full_form() const {
        const int zeros = zeros_to_full_form(bits());
        return {bits() << 1U >> (1 - zeros), size() + static_cast<unsigned>(zeros)};
    }

private:
    static constexpr unsigned missing_size = 254;
    static constexpr unsigned long_size = 255;

    std::uint64_t word_ = missing_size;
};

/// A run of bits in a buffer.
struct BitSpan {
    Bytes source;
    std::size_t from = 0;
    std::size_t size = 0;

    /// Takes in or leaves out zeros in front, which must be there.
    [[nodiscard]] BitSpan with_zeros(int zeros) const {
        return {source, from - static_cast<std::size_t>(zeros),
                size + static_cast<std::size_t>(zeros)};
    }
    [[nodiscard]] std::uint64_t start() const { return wire::BitReader{source, from}.peek(); }
};

/// Holds the records that are too long for a word.
class LongRecords {
public:
    explicit LongRecords(std::size_t place = 0) : place_{place} {}

    /// Reserves some room, so that the odd long record in a steady tick does not allocate.
    void clear() {
        stream_.clear();
        spans_.clear();
        spans_.reserve(usual_room);
        stream_.give_back(stream_.borrow(usual_room * 128));
    }

    /// Makes a record of what `write(stream)` writes, which is a record's full form.
    RecordBits make(const auto& write) {
        const std::size_t before = stream_.size();
        stream_.put(0, terse_escape_bits);
        const std::size_t from = stream_.size();
        write(stream_);
        BitSpan span{stream_.padded_bytes(), from, stream_.size() - from};
        span = span.with_zeros(zeros_to_terse_form(span.start()));
        if (span.size <= RecordBits::max_short_size) {
            const auto size = static_cast<unsigned>(span.size);
            const RecordBits record{span.start() & wire::low_bits(size), size};
            stream_.truncate(before);
            return record;
        }
        spans_.emplace_back(span.from, span.size);
        return RecordBits::elsewhere(place_, spans_.size() - 1, span.start());
    }
    [[nodiscard]] std::size_t bits_held() const { return stream_.size(); }

    [[nodiscard]] BitSpan operator[](RecordBits record) const {
        const auto [from, size] = spans_[record.number()];
        return {stream_.padded_bytes(), from, size};
    }

private:
    static constexpr std::size_t usual_room = 256;

    std::size_t place_;
    wire::BitWriter stream_;
    std::vector<std::pair<std::size_t, std::size_t>> spans_;
};

} // namespace entangle::server
