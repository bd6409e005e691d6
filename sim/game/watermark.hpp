#pragma once

// A watermark is eight bytes at the start of a text. It has a serial number and a checksum, so it
// can be told from noise wherever it turns up.

#include <cstdint>
#include <string>

namespace sim {

/// A watermark's serial number, of 24 bits.
enum class Watermark : std::uint32_t { none };

inline constexpr std::size_t watermark_bytes = 8;

constexpr std::uint64_t watermark_bits(Watermark mark) {
    const auto serial = static_cast<std::uint64_t>(mark);
    return 0xC5A7U | serial << 16U | (serial * 0x9E37'79B9'7F4A'7C15U >> 40U) << 40U;
}

/// The watermark that these bits are, lowest first; or `none`.
constexpr Watermark watermark_in(std::uint64_t bits) {
    const auto mark = static_cast<Watermark>(bits >> 16U & 0xFF'FFFFU);
    return watermark_bits(mark) == bits ? mark : Watermark::none;
}

inline Watermark watermark_of(const std::string& text) {
    std::uint64_t bits = 0;
    for (std::size_t byte = 0; byte < watermark_bytes && byte < text.size(); ++byte) {
        bits |= std::uint64_t{static_cast<unsigned char>(text[byte])} << (8 * byte);
    }
    return watermark_in(bits);
}

/// A text that is too short stays as it is.
inline std::string watermarked(std::string text, Watermark mark) {
    for (std::size_t byte = 0; byte < watermark_bytes && text.size() >= watermark_bytes; ++byte) {
        text[byte] = static_cast<char>(watermark_bits(mark) >> (8 * byte));
    }
    return text;
}

} // namespace sim
