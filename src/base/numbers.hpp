#pragma once

// The numbers of the stored formats. They share no code with the wire, which is free to change.

#include <entangle/transport.hpp>

#include <vector>

namespace entangle::base {

using Buffer = std::vector<std::byte>;

/// Writes a varint: seven bits to a byte, lowest first.
inline void put_number(Buffer& out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) {
        out.push_back(static_cast<std::byte>(value | 0x80U));
    }
    out.push_back(static_cast<std::byte>(value));
}

/// Writes the wrapping difference `to - from` in zigzag form: 0, -1, 1, -2 become 0, 1, 2, 3.
template <std::unsigned_integral T>
void put_change(Buffer& out, T from, T to) {
    const T change = to - from;
    put_number(out, change << 1U ^ (T{0} - (change >> (sizeof(T) * 8 - 1))));
}

inline void put_bytes(Buffer& out, Bytes bytes) {
    put_number(out, bytes.size());
    out.insert(out.end(), bytes.begin(), bytes.end());
}

/// Reads numbers from untrusted bytes. After a failure it reads zeros, so callers may check once.
class NumberReader {
public:
    explicit NumberReader(Bytes bytes = {}) : rest_{bytes} {}

    /// Reads a varint, and fails if the value is above `max`.
    std::uint64_t number(std::uint64_t max = ~std::uint64_t{0}) {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
            const auto byte = std::to_integer<std::uint64_t>(take(1)[0]);
            value |= (byte & 0x7FU) << shift;
            if (byte < 0x80) {
                return require(value <= max) ? value : 0;
            }
        }
        require(false);
        return 0;
    }

    std::size_t size(std::size_t max) { return static_cast<std::size_t>(number(max)); }
    std::uint32_t uint32() { return static_cast<std::uint32_t>(number(~std::uint32_t{0})); }

    /// Reads what `put_change` wrote, and returns `to`.
    template <std::unsigned_integral T>
    T changed(T from) {
        const auto code = static_cast<T>(number(~T{0}));
        return from + (code >> 1U ^ (T{0} - (code & 1U)));
    }

    Bytes take(std::size_t count) {
        const Bytes taken = rest_.first(require(count <= rest_.size()) ? count : 0);
        rest_ = rest_.subspan(taken.size());
        return taken;
    }

    /// Reads what `put_bytes` wrote.
    Bytes bytes() { return take(size(remaining())); }

    /// Fails the reader unless the condition holds. Returns false if the reader has ever failed.
    bool require(bool condition) {
        if (!condition) {
            rest_ = {};
            failed_ = true;
        }
        return !failed_;
    }

    [[nodiscard]] bool failed() const { return failed_; }
    [[nodiscard]] std::size_t remaining() const { return rest_.size(); }

private:
    Bytes rest_;
    bool failed_ = false;
};

} // namespace entangle::base
