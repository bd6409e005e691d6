#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace sim {

/// Random numbers that are the same on every platform, which the standard distributions are not.
/// Compilers order a call's arguments differently, so roll at most once among them.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_{seed} {}

    std::uint64_t bits() { return engine_(); }
    bool chance(double probability) { return fraction() < probability; }
    double fraction() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
    float real(float low, float high) {
        return low + (high - low) * static_cast<float>(fraction());
    }

    /// Both ends are included.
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
