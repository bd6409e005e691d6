#pragma once

#include <entangle/link.hpp>

#include <array>

namespace entangle::link {

/// SplitMix64. The standard distributions differ between platforms, and a Mersenne Twister is too
/// large to give one to each of thousands of links.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : state_{seed} {}

    std::uint64_t next();
    bool chance(double probability);
    /// From zero to `most`, both included.
    Duration up_to(Duration most);

private:
    std::uint64_t state_;
};

/// What one direction of one connection remembers between datagrams.
struct Path {
    Time busy_until = Time::min();
    Time last_arrival = Time::min();
    bool in_burst = false;
};

/// When each copy of a datagram arrives.
struct Fate {
    std::array<Time, 2> arrivals{};
    std::size_t copies = 0;
};

Fate decide_fate(const Faults& faults, Path& path, Dice& dice, Time now, Bytes datagram);

} // namespace entangle::link
