#pragma once

// Codes for numbers, text and bytes. Each `put_` has the `get_` that reads it back beside it.

#include "wire/bits.hpp"

#include <string>
#include <string_view>

namespace entangle::wire {

/// Maps 0, -1, 1, -2 to 0, 1, 2, 3, so that small numbers of either sign get short codes.
constexpr std::uint32_t zigzag(std::int32_t value) {
    return static_cast<std::uint32_t>(value) << 1U ^ static_cast<std::uint32_t>(value >> 31);
}

constexpr std::int32_t unzigzag(std::uint32_t value) {
    return static_cast<std::int32_t>(value >> 1U ^ (0U - (value & 1U)));
}

/// The number nearest to `around` whose low `width` bits are `truncated`.
constexpr std::int64_t expand(std::uint64_t truncated, unsigned width, std::int64_t around) {
    const std::uint64_t ahead = (truncated - static_cast<std::uint64_t>(around)) << (64 - width);
    return around + (static_cast<std::int64_t>(ahead) >> (64 - width));
}

/// Writes up to 64 bits.
template <typename Writer>
constexpr void put_wide(Writer& out, std::uint64_t value, unsigned count) {
    const unsigned low = std::min(count, 32U);
    out.put(value & low_bits(low), low);
    out.put(value >> low, count - low);
}

template <typename Reader>
std::uint64_t get_wide(Reader& in, unsigned count) {
    const unsigned low = std::min(count, 32U);
    const std::uint64_t value = in.get(low);
    return value | in.get(count - low) << low;
}

/// Writes an exponential Golomb code, for counts below 2^40 that are mostly under `2^order`.
template <typename Writer>
constexpr void put_count(Writer& out, std::uint64_t value, unsigned order = 0) {
    const std::uint64_t biased = value + (std::uint64_t{1} << order);
    const unsigned width = bits_for(biased >> 1U);
    out.put(std::uint64_t{1} << (width - order), width - order + 1);
    out.put(biased & low_bits(width), width);
}

/// Fails the reader, and returns 0, if the count is above `max`.
inline std::uint32_t get_count(BitReader& in, std::uint64_t max, unsigned order = 0) {
    const auto zeros = static_cast<unsigned>(std::countr_zero(in.peek() | std::uint64_t{1} << 40U));
    in.skip(zeros + 1);
    const unsigned width = zeros + order;
    const std::uint64_t value = (in.get(width) | std::uint64_t{1} << width) - (low_bits(order) + 1);
    if (value > std::min(max, low_bits(32))) {
        in.fail();
        return 0;
    }
    return static_cast<std::uint32_t>(value);
}

/// Writes a number's length in bits and then its digits, for numbers that may be of any size. The
/// leading 1 is implied, except at the longest length, which stands for the two longest.
template <typename Writer, typename Unsigned>
constexpr void put_sized(Writer& out, Unsigned value) {
    constexpr unsigned full = sizeof(Unsigned) * 8;
    const unsigned length = std::min(bits_for(value), full - 1);
    out.put(length, bits_for(full - 1));
    if (length == full - 1) {
        put_wide(out, value, full);
    } else if (length > 1) {
        put_wide(out, value & low_bits(length - 1), length - 1);
    }
}

template <typename Unsigned, typename Reader>
Unsigned get_sized(Reader& in) {
    constexpr unsigned full = sizeof(Unsigned) * 8;
    const auto length = static_cast<unsigned>(in.get(bits_for(full - 1)));
    if (length <= 1) {
        return length;
    }
    if (length == full - 1) {
        return static_cast<Unsigned>(get_wide(in, full));
    }
    return static_cast<Unsigned>(get_wide(in, length - 1) | std::uint64_t{1} << (length - 1));
}

inline Bytes bytes_of(std::string_view text) {
    return std::as_bytes(std::span{text});
}

inline void put_blob(BitWriter& out, Bytes bytes) {
    put_count(out, bytes.size(), 3);
    out.append(bytes);
}

/// Reads into a string or a vector of bytes. A length beyond the input fails the reader.
template <typename Container>
Container get_blob(BitReader& in) {
    Container blob(get_count(in, in.remaining() / 8, 3), {});
    in.get_bytes(std::as_writable_bytes(std::span{blob}));
    return blob;
}

/// At most `max_bytes` of the text, not ending inside a UTF-8 character.
inline std::string_view clip(std::string_view text, std::size_t max_bytes) {
    std::size_t end = std::min(text.size(), max_bytes);
    while (end > 0 && end < text.size() &&
           (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) {
        --end;
    }
    return text.substr(0, end);
}

/// 64-bit FNV-1a. The protocol depends on this exact hash, to compare schemas and notice damage.
constexpr std::uint64_t fingerprint(Bytes bytes) {
    std::uint64_t hash = 0xCBF2'9CE4'8422'2325;
    for (const std::byte byte : bytes) {
        hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100'0000'01B3;
    }
    return hash;
}

} // namespace entangle::wire
