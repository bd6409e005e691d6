#pragma once

#include "base/assert.hpp"
#include "base/simd.hpp"

#include <entangle/transport.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

namespace entangle::wire {

static_assert(std::endian::native == std::endian::little, "bits are moved in little-endian words");

/// The most bits that one `put` or `get` moves.
inline constexpr unsigned max_word_bits = 56;

/// A buffer up to this size is worth keeping for reuse, however little of it is needed.
inline constexpr std::size_t max_kept_bytes = 2048;

/// A mask of the lowest `count` bits, for a `count` below 64.
constexpr std::uint64_t low_bits(unsigned count) {
    return (std::uint64_t{1} << count) - 1;
}

/// The bits that it takes to write any value up to `max`.
constexpr unsigned bits_for(std::uint64_t max) {
    return 64U - static_cast<unsigned>(std::countl_zero(max));
}

/// Counts the set bits. `std::popcount` is a library call on baseline x86-64, and slower.
constexpr std::size_t count_bits(std::uint64_t bits) {
    bits -= bits >> 1U & 0x5555'5555'5555'5555U;
    bits = (bits & 0x3333'3333'3333'3333U) + (bits >> 2U & 0x3333'3333'3333'3333U);
    return static_cast<std::size_t>(
        ((bits + (bits >> 4U)) & 0x0F0F'0F0F'0F0F'0F0FU) * 0x0101'0101'0101'0101U >> 56U);
}

constexpr std::size_t bytes_for(std::size_t bits) {
    return (bits + 7) / 8;
}

template <typename T>
ENTANGLE_INLINE T load_unaligned(const std::byte* at) {
    T value{};
    std::memcpy(&value, at, sizeof value);
    return value;
}

/// Writes bits, lowest first, with no check for room; `BitWriter::borrow` makes the room. It is
/// small enough for a hot loop to keep in registers.
struct BitCursor {
    std::byte* at = nullptr;
    /// The `used` bits already written to the byte at `at`.
    std::uint64_t pending = 0;
    unsigned used = 0;

    /// Stores a whole word each time, so eight bytes from `at` must be writable.
    void put(std::uint64_t value, unsigned count) {
        ENTANGLE_ASSERT(count <= max_word_bits && value >> count == 0,
                        "a value fits the bits that it is written in");
        pending |= value << used;
        used += count;
        std::memcpy(at, &pending, sizeof pending);
        at += used / 8;
        pending >>= used & ~7U;
        used %= 8;
    }
};

/// Reads bits, lowest first. Past the end it reads zeros and counts as failed, so a caller may
/// check once, after reading everything.
class BitReader {
public:
    explicit BitReader(Bytes bytes, std::size_t position = 0)
        : bytes_{bytes}, position_{position} {}

    /// Returns at least the next `max_word_bits` bits, without consuming them.
    [[nodiscard]] ENTANGLE_INLINE std::uint64_t peek() const {
        const std::size_t byte = position_ / 8;
        std::uint64_t word = 0;
        if (byte + sizeof word <= bytes_.size()) [[likely]] {
            std::memcpy(&word, bytes_.data() + byte, sizeof word);
        } else {
            word = last_word(bytes_, byte);
        }
        return word >> (position_ % 8);
    }

    void skip(std::size_t count) { position_ += count; }

    std::uint64_t get(unsigned count) {
        ENTANGLE_ASSERT(count <= max_word_bits, "one read takes at most a word");
        const std::uint64_t value = peek() & low_bits(count);
        position_ += count;
        return value;
    }

    bool flag() { return get(1) != 0; }

    void get_bytes(std::span<std::byte> out) {
        for (; out.size() >= sizeof(std::uint64_t); out = out.subspan(7)) {
            const std::uint64_t word = get(56);
            std::memcpy(out.data(), &word, sizeof word);
        }
        for (std::byte& byte : out) {
            byte = static_cast<std::byte>(get(8));
        }
    }

    void fail() { position_ = std::max(position_, size() + 1); }
    [[nodiscard]] bool failed() const { return position_ > size(); }
    /// Whether everything was read, except for the zeros that pad the last byte.
    [[nodiscard]] bool finished() const { return !failed() && remaining() < 8 && peek() == 0; }
    [[nodiscard]] std::size_t position() const { return position_; }
    [[nodiscard]] std::size_t remaining() const { return failed() ? 0 : size() - position_; }
    [[nodiscard]] Bytes bytes() const { return bytes_; }

private:
    [[nodiscard]] std::size_t size() const { return bytes_.size() * 8; }

    /// Reads the fewer than eight bytes from `first` to the end.
    ENTANGLE_OUT_OF_LINE static std::uint64_t last_word(Bytes bytes, std::size_t first) {
        std::uint64_t word = 0;
        for (std::size_t index = bytes.size(); index > first; --index) {
            word = word << 8U | std::to_integer<std::uint64_t>(bytes[index - 1]);
        }
        return word;
    }

    Bytes bytes_;
    std::size_t position_;
};

/// Long stretches that lie alike in their bytes are compared this many bytes at a time.
inline constexpr std::size_t compared_block = 256;

/// How many bits are equal from a position in each buffer on, up to `most`.
inline std::size_t common_bits(Bytes one, std::size_t at, Bytes other, std::size_t other_at,
                               std::size_t most) {
    // The block's first and last bytes may hold other bits too, which only ends this early.
    std::size_t count = 0;
    while (at % 8 == other_at % 8 && most - count >= compared_block * 8 + 8 &&
           std::memcmp(&one[(at + count) / 8], &other[(other_at + count) / 8],
                       compared_block + 1) == 0) {
        count += compared_block * 8;
    }
    for (; count < most; count += max_word_bits) {
        const std::uint64_t differing =
            BitReader{one, at + count}.peek() ^ BitReader { other, other_at + count }.peek();
        if ((differing & low_bits(max_word_bits)) != 0) {
            return std::min(most, count + static_cast<std::size_t>(std::countr_zero(differing)));
        }
    }
    return most;
}

/// The same backwards. Neither position may be below `most`.
inline std::size_t common_bits_before(Bytes one, std::size_t at, Bytes other, std::size_t other_at,
                                      std::size_t most) {
    std::size_t count = 0;
    while (at % 8 == other_at % 8 && most - count >= compared_block * 8 + 8 &&
           std::memcmp(&one[(at - count - 1) / 8 - compared_block],
                       &other[(other_at - count - 1) / 8 - compared_block],
                       compared_block + 1) == 0) {
        count += compared_block * 8;
    }
    while (count < most) {
        const auto step = static_cast<unsigned>(std::min<std::size_t>(most - count, max_word_bits));
        count += step;
        const std::uint64_t differing =
            BitReader{one, at - count}.get(step) ^ BitReader { other, other_at - count }.get(step);
        if (differing != 0) {
            return count - bits_for(differing);
        }
    }
    return most;
}

/// Writes bits, lowest first, to a buffer that grows and is kept for reuse.
class BitWriter {
public:
    BitWriter() = default;
    BitWriter(const BitWriter& other) { *this = other; }
    BitWriter(BitWriter&&) = default;
    BitWriter& operator=(BitWriter&&) = default;
    ~BitWriter() = default;

    /// Sizes the buffer for the bits that are copied, not for the most that either writer has held.
    BitWriter& operator=(const BitWriter& other) {
        if (this != &other) {
            const Bytes used = other.bytes();
            if (used.size() > buffer_.size() ||
                buffer_.size() > std::max(4 * used.size(), max_kept_bytes)) {
                buffer_ = std::vector<std::byte>(used.size() + used.size() / 2 + 16);
            }
            std::ranges::copy(used, buffer_.begin());
            size_ = other.size_;
            pending_ = other.pending_;
        }
        return *this;
    }

    ENTANGLE_INLINE void put(std::uint64_t value, unsigned count) {
        BitCursor cursor = borrow(count);
        cursor.put(value, count);
        give_back(cursor);
    }

    void flag(bool set) { put(set ? 1U : 0U, 1); }

    /// Copies `count` bits that start `from` bits into `source`.
    void append(Bytes source, std::size_t from, std::size_t count) {
        BitReader reader{source, from};
        BitCursor cursor = borrow(count);
        if (count > 256) {
            // Once the output is on a byte boundary, no word has to wait for the one before it.
            const unsigned lead = (8 - cursor.used) % 8;
            cursor.put(reader.get(lead), lead);
            const std::size_t words = (count - lead) / 64 - 1;
            copy_shifted(&source[reader.position() / 8], reader.position() % 8, words, cursor.at);
            cursor.at += words * 8;
            reader.skip(words * 64);
            count -= lead + words * 64;
        }
        for (; count > max_word_bits; count -= max_word_bits) {
            cursor.put(reader.get(max_word_bits), max_word_bits);
        }
        cursor.put(reader.get(static_cast<unsigned>(count)), static_cast<unsigned>(count));
        give_back(cursor);
    }

    void append(Bytes source) { append(source, 0, source.size() * 8); }

    /// A cursor with room for `count` more bits. Call `give_back` before using the writer again.
    [[nodiscard]] ENTANGLE_INLINE BitCursor borrow(std::size_t count) {
        const std::size_t needed = (size_ + count) / 8 + 2 * sizeof(std::uint64_t);
        if (needed > buffer_.size()) [[unlikely]] {
            grow(needed);
        }
        return {buffer_.data() + size_ / 8, pending_, static_cast<unsigned>(size_ % 8)};
    }

    void give_back(const BitCursor& cursor) {
        ENTANGLE_ASSERT(cursor.at + sizeof(std::uint64_t) <= buffer_.data() + buffer_.size(),
                        "a cursor stays within the room that was borrowed");
        size_ = static_cast<std::size_t>(cursor.at - buffer_.data()) * 8 + cursor.used;
        pending_ = cursor.pending;
    }

    /// Drops everything after the first `count` bits.
    void truncate(std::size_t count) {
        ENTANGLE_ASSERT(count <= size_, "truncating never lengthens a writer");
        size_ = count;
        pending_ = 0;
        if (count % 8 != 0) {
            buffer_[count / 8] &= static_cast<std::byte>(low_bits(count % 8));
            pending_ = std::to_integer<std::uint64_t>(buffer_[count / 8]);
        }
    }

    /// Drops whole bytes from the front.
    void drop_bytes(std::size_t count) {
        ENTANGLE_ASSERT(count * 8 <= size_, "a writer drops only bytes that it has");
        if (count > 0) {
            std::memmove(buffer_.data(), buffer_.data() + count, bytes_for(size_) - count);
            size_ -= count * 8;
        }
    }

    void clear() { truncate(0); }
    void pad_to_byte() { put(0, (8 - size_ % 8) % 8); }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] Bytes bytes() const { return {buffer_.data(), bytes_for(size_)}; }
    /// The whole buffer, past the written bytes too, so that a reader can always load whole words.
    [[nodiscard]] Bytes padded_bytes() const { return buffer_; }

private:
    /// Copies 64-bit words that start `shift` bits into `from`. It reads one byte past the last.
    static void copy_shifted(const std::byte* from, std::size_t shift, std::size_t words,
                             std::byte* to) {
        for (std::size_t at = 0; at < words * 8; at += 8) {
            const auto low = load_unaligned<std::uint64_t>(from + at);
            const auto high = load_unaligned<std::uint64_t>(from + at + 1);
            const std::uint64_t word = low >> shift | high << (8 - shift);
            std::memcpy(to + at, &word, 8);
        }
    }

    ENTANGLE_OUT_OF_LINE void grow(std::size_t needed) { buffer_.resize(needed * 2); }

    std::vector<std::byte> buffer_;
    std::size_t size_ = 0;
    std::uint64_t pending_ = 0;
};

/// Collects a short code in one register. Once `size` passes 64, `bits` is garbage.
struct WordWriter {
    std::uint64_t bits = 0;
    unsigned size = 0;

    constexpr void put(std::uint64_t value, unsigned count) {
        bits |= value << (size % 64);
        size += count;
    }
};

/// Stands in for a writer, to measure what an encoder would write.
struct BitCounter {
    std::size_t size = 0;

    void put(std::uint64_t /*value*/, unsigned count) { size += count; }
    void flag(bool /*set*/) { ++size; }
};

} // namespace entangle::wire
