#include "link/fate.hpp"

#include <algorithm>

namespace entangle::link {
namespace {

/// When the datagram has left the bottleneck, or nothing if the queue is full.
std::optional<Time> pass_bottleneck(const Faults& faults, Path& path, Time now, std::size_t size) {
    if (faults.bits_per_second == 0) {
        return now;
    }
    const Time start = std::max(now, path.busy_until);
    if (start - now > faults.max_queue) {
        return std::nullopt;
    }
    const std::uint64_t nanoseconds = size * 8ULL * std::nano::den / faults.bits_per_second;
    path.busy_until = start + Duration{static_cast<Duration::rep>(nanoseconds)};
    return path.busy_until;
}

bool is_lost(const Faults& faults, Path& path, Dice& dice) {
    if (faults.burst > 0 && (path.in_burst || dice.chance(faults.burst))) {
        path.in_burst = !dice.chance(1 / std::max(faults.burst_length, 1.0));
        return true;
    }
    return dice.chance(faults.loss);
}

Duration travel_time(const Faults& faults, Dice& dice) {
    Duration time = faults.delay - faults.jitter + dice.up_to(2 * faults.jitter);
    if (dice.chance(faults.reordering)) {
        time += dice.up_to(faults.reorder_delay);
    }
    return std::max(time, Duration{});
}

} // namespace

std::uint64_t Dice::next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

bool Dice::chance(double probability) {
    return probability > 0 && static_cast<double>(next() >> 11) * 0x1p-53 < probability;
}

Duration Dice::up_to(Duration most) {
    if (most <= Duration{}) {
        return {};
    }
    return Duration{
        static_cast<Duration::rep>(next() % (static_cast<std::uint64_t>(most.count()) + 1))};
}

Fate decide_fate(const Faults& faults, Path& path, Dice& dice, Time now, Bytes datagram) {
    const std::optional<Duration> scripted =
        faults.script ? faults.script(now, datagram) : Duration{};
    if (!scripted) {
        return {};
    }
    const std::optional<Time> departure = pass_bottleneck(faults, path, now, datagram.size());
    if (!departure || is_lost(faults, path, dice)) {
        return {};
    }
    Fate fate{.copies = dice.chance(faults.duplication) ? 2U : 1U};
    for (Time& arrival : std::span{fate.arrivals}.first(fate.copies)) {
        arrival = *departure + *scripted + travel_time(faults, dice);
        path.last_arrival = std::max(path.last_arrival, arrival);
    }
    return fate;
}

} // namespace entangle::link
