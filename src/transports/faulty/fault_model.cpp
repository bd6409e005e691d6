#include "transports/faulty/fault_model.hpp"

#include <algorithm>

namespace entangle::transports {
namespace {

/// When the datagram has left the bottleneck, or nothing if the queue is full.
std::optional<Time> pass_bottleneck(const Faults& faults, LinkState& link, Time now,
                                    std::size_t size) {
    if (faults.bits_per_second == 0) {
        return now;
    }
    const Time start = std::max(now, link.busy_until);
    if (start - now > faults.max_queue) {
        return std::nullopt;
    }
    const std::uint64_t nanoseconds = size * 8ULL * std::nano::den / faults.bits_per_second;
    link.busy_until = start + Duration{static_cast<Duration::rep>(nanoseconds)};
    return link.busy_until;
}

bool is_lost(const Faults& faults, LinkState& link, Random& random) {
    if (faults.burst > 0 && (link.in_burst || random.chance(faults.burst))) {
        link.in_burst = !random.chance(1 / std::max(faults.burst_length, 1.0));
        return true;
    }
    return random.chance(faults.loss);
}

Duration travel_time(const Faults& faults, Random& random) {
    Duration time = faults.delay - faults.jitter + random.up_to(2 * faults.jitter);
    if (random.chance(faults.reordering)) {
        time += random.up_to(faults.reorder_delay);
    }
    return std::max(time, Duration{});
}

} // namespace

std::uint64_t Random::next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

bool Random::chance(double probability) {
    return probability > 0 && static_cast<double>(next() >> 11) * 0x1p-53 < probability;
}

Duration Random::up_to(Duration most) {
    if (most <= Duration{}) {
        return {};
    }
    return Duration{
        static_cast<Duration::rep>(next() % (static_cast<std::uint64_t>(most.count()) + 1))};
}

Arrivals apply_faults(const Faults& faults, LinkState& link, Random& random, Time now,
                      Bytes datagram) {
    const std::optional<Duration> scripted =
        faults.script ? faults.script(now, datagram) : Duration{};
    if (!scripted) {
        return {};
    }
    const std::optional<Time> departure = pass_bottleneck(faults, link, now, datagram.size());
    if (!departure || is_lost(faults, link, random)) {
        return {};
    }
    Arrivals arrivals{.count = random.chance(faults.duplication) ? 2U : 1U};
    for (Time& arrival : std::span{arrivals.times}.first(arrivals.count)) {
        arrival = *departure + *scripted + travel_time(faults, random);
        link.last_arrival = std::max(link.last_arrival, arrival);
    }
    return arrivals;
}

} // namespace entangle::transports
