#pragma once

#include "server/types.hpp"

namespace entangle::server {

/// An encoded record, without its address. Most are short, and are held in this one word.
class RecordBits {
public:
    /// No record.
    RecordBits() = default;
    RecordBits(std::uint64_t bits, unsigned size) : word_{bits << 8U | size} {}
    /// Stands for a longer record: `place` says which `LongRecords` has it, and `number` where.
    static RecordBits elsewhere(std::size_t place, std::size_t number) {
        return {std::uint64_t{place} << 32U | number, long_size};
    }

    explicit operator bool() const { return word_ != missing_size; }
    [[nodiscard]] bool is_short() const { return size() <= wire::max_word_bits; }
    [[nodiscard]] unsigned size() const { return word_ & 0xFFU; }
    [[nodiscard]] std::uint64_t bits() const { return word_ >> 8U; }
    [[nodiscard]] std::size_t place() const { return static_cast<std::size_t>(bits() >> 32U); }
    [[nodiscard]] std::size_t number() const { return static_cast<std::uint32_t>(bits()); }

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

    /// Write a record here, then `keep` it.
    [[nodiscard]] wire::BitWriter& stream() { return stream_; }

    /// Makes a record of all that was written to the stream from bit `from` on.
    RecordBits keep(std::size_t from) {
        const std::size_t size = stream_.size() - from;
        if (size <= wire::max_word_bits) {
            const auto bits = static_cast<unsigned>(size);
            const RecordBits record{wire::BitReader{stream_.padded_bytes(), from}.get(bits), bits};
            stream_.truncate(from);
            return record;
        }
        spans_.emplace_back(from, size);
        return RecordBits::elsewhere(place_, spans_.size() - 1);
    }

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
