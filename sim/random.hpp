#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace sim {

/// Random numbers that are the same on every platform, unlike the standard distributions. Compilers
/// evaluate a call's arguments in different orders, so draw at most once among them.
class Random {
public:
    explicit Random(std::uint64_t seed) : engine_{seed} {}

    std::uint64_t bits() { return engine_(); }
    bool chance(double probability) { return fraction() < probability; }
    double fraction() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
    float real(float low, float high) {
        return low + (high - low) * static_cast<float>(fraction());
    }

    /// From `low` to `high`, both included.
    template <typename Integer = int>
    Integer between(std::int64_t low, std::int64_t high) {
        const std::uint64_t offset = bits() % static_cast<std::uint64_t>(high - low + 1);
        return static_cast<Integer>(low + static_cast<std::int64_t>(offset));
    }

    template <typename Range>
    decltype(auto) among(Range& range) {
        return *std::next(std::begin(range), between(0, std::ssize(range) - 1));
    }

    template <typename Value>
    Value one_of(std::initializer_list<Value> values) {
        return among(values);
    }

private:
    std::mt19937_64 engine_;
};

} // namespace sim
