#pragma once

#include <entangle/entangle.hpp>

#include <stdexcept>

namespace bench {

using entangle::Duration;
using entangle::Time;
using namespace std::chrono_literals;

/// The value of a call that has no reason to fail here.
template <typename T>
T must(entangle::Result<T>&& result) {
    if (!result) {
        throw std::runtime_error{result.error().message};
    }
    if constexpr (!std::is_void_v<T>) {
        return *std::move(result);
    }
}

inline void require_connected(const entangle::Client& client) {
    if (client.state() == entangle::ClientState::disconnected) {
        throw std::runtime_error{"a client was disconnected: " +
                                 client.disconnect_reason().message};
    }
}

inline Time real_time() {
    return std::chrono::steady_clock::now();
}

inline double in_seconds(Duration span) {
    return std::chrono::duration<double>{span}.count();
}

inline double in_milliseconds(Duration span) {
    return std::chrono::duration<double, std::milli>{span}.count();
}

/// The quotient, or zero if there was nothing to divide by.
template <typename Part, typename Whole>
double ratio(Part part, Whole whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// A generator that hashes a 32-bit counter. compare/crowd.js draws the same numbers.
class Random {
public:
    explicit Random(std::uint32_t seed) : state_{mix(seed)} {}

    /// From `low` up to, but not including, `high`.
    double between(double low, double high) {
        state_ += 0x9E37'79B9U;
        return low + (high - low) * (mix(state_) / 0x1p32);
    }
    std::size_t below(std::size_t count) {
        return static_cast<std::size_t>(between(0, static_cast<double>(count)));
    }
    bool chance(double probability) { return between(0, 1) < probability; }

private:
    static std::uint32_t mix(std::uint32_t x) {
        x = (x ^ (x >> 16U)) * 0x85EB'CA6BU;
        x = (x ^ (x >> 13U)) * 0xC2B2'AE35U;
        return x ^ (x >> 16U);
    }

    std::uint32_t state_;
};

} // namespace bench
