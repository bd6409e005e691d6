#pragma once

#include <entangle/link.hpp>

#include <array>

namespace entangle::transports {

/// A SplitMix64 generator. The standard distributions differ between platforms, and a Mersenne
/// Twister is too large to give one to each of thousands of links.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_{seed} {}

    std::uint64_t next();
    bool chance(double probability);
    /// From zero to `most`, both included.
    Duration up_to(Duration most);

private:
    std::uint64_t state_;
};

/// What one direction of one connection remembers between datagrams.
struct LinkState {
    /// When the bottleneck will have sent all that is queued.
    Time busy_until = Time::min();
    /// The latest arrival scheduled so far. A close must wait until then.
    Time last_arrival = Time::min();
    bool in_burst = false;
};

/// When each copy of a datagram arrives: none if it is lost, two if it is duplicated.
struct Arrivals {
    std::array<Time, 2> times{};
    std::size_t count = 0;

    [[nodiscard]] const Time* begin() const { return times.data(); }
    [[nodiscard]] const Time* end() const { return times.data() + count; }
};

/// Applies the faults to one datagram. The order of its random draws fixes what a seed means.
Arrivals apply_faults(const Faults& faults, LinkState& link, Random& random, Time now,
                      Bytes datagram);

} // namespace entangle::transports
