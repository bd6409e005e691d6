#pragma once

#include <entangle/transport.hpp>

#include <vector>

namespace entangle::udp {

/// Reads a big-endian number of `width` bytes. The caller has checked the bounds.
inline std::uint64_t number_at(Bytes bytes, std::size_t offset, std::size_t width) {
    std::uint64_t number = 0;
    for (const std::byte byte : bytes.subspan(offset, width)) {
        number = number << 8 | std::to_integer<std::uint64_t>(byte);
    }
    return number;
}

/// Appends the number as eight big-endian bytes.
inline void append_number(std::vector<std::byte>& to, std::uint64_t number) {
    for (int shift = 56; shift >= 0; shift -= 8) {
        to.push_back(static_cast<std::byte>(number >> shift));
    }
}

} // namespace entangle::udp
