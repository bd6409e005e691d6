#include "faults.hpp"

#include "report.hpp"

namespace sim {
namespace {

using entangle::Bytes;
using std::chrono::milliseconds;
using Fate = std::optional<Duration>;

Damage noise(const Plan& plan, Random& random) {
    const auto up_to = [&](double most) {
        return random.chance(0.7) ? random.fraction() * most * plan.severity : 0;
    };
    const auto time_up_to = [&](double most) {
        return milliseconds{static_cast<int>(up_to(most))};
    };
    const entangle::Faults faults{.delay = time_up_to(200),
                                  .jitter = time_up_to(60),
                                  .loss = up_to(0.5),
                                  .burst = up_to(0.05),
                                  .burst_length = 2 + up_to(10),
                                  .duplication = up_to(0.3),
                                  .reordering = up_to(0.3),
                                  .reorder_delay =
                                      time_up_to(random.one_of({100.0, 400.0, 3000.0}))};
    const Duration longest = faults.delay + faults.jitter + faults.reorder_delay;
    return {faults, longest,
            fmt::format("noise: {:.2f} loss, up to {} ms", faults.loss, longest / milliseconds{1})};
}

/// Holds all that is sent in a pause of each period until the pause is over, as a radio's scan
/// does.
Damage periodic_delay(milliseconds period, milliseconds pause) {
    const auto script = [=](Time now, Bytes) -> Fate {
        return std::max(pause - now.time_since_epoch() % period, Duration{});
    };
    return {{.script = script},
            pause,
            fmt::format("a pause of {} ms in every {}", pause.count(), period.count())};
}

Damage two_routes(int period, milliseconds detour) {
    const auto script = [=, count = 0](Time, Bytes) mutable -> Fate {
        return ++count % period == 0 ? detour : Duration{};
    };
    return {{.script = script},
            detour,
            fmt::format("a detour of {} ms for 1 in {}", detour.count(), period)};
}

/// A bottleneck with no queue: a token bucket that drops what it has no tokens for.
Damage policer(double bytes_per_second) {
    constexpr double bucket = 3000;
    const auto script = [=, tokens = bucket, last = Time{}](Time now,
                                                            Bytes datagram) mutable -> Fate {
        const std::chrono::duration<double> passed = now - std::exchange(last, now);
        tokens = std::min(tokens + passed.count() * bytes_per_second, bucket);
        if (tokens < static_cast<double>(datagram.size())) {
            return std::nullopt;
        }
        tokens -= static_cast<double>(datagram.size());
        return Duration{};
    };
    return {
        {.script = script}, {}, fmt::format("a policer of {} bytes a second", bytes_per_second)};
}

Damage bottleneck(std::uint64_t bits_per_second) {
    constexpr milliseconds queue{400};
    const milliseconds largest_datagram{1200 * 8 * 1000 / bits_per_second + 1};
    return {{.bits_per_second = bits_per_second, .max_queue = queue},
            queue + largest_datagram,
            fmt::format("a bottleneck of {} bits a second", bits_per_second)};
}

} // namespace

Damage periodic_loss(int period, int lost) {
    const auto script = [=, count = 0](Time, Bytes) mutable -> Fate {
        return count++ % period < period - lost ? Fate{Duration{}} : std::nullopt;
    };
    return {{.script = script}, {}, fmt::format("{} lost in every {}", lost, period)};
}

Damage random_damage(const Plan& plan, Random& random) {
    switch (random.between(0, 11)) {
    case 0:
    case 1: {
        const int lost = random.one_of({1, 1, 2, 3});
        return periodic_loss(lost + random.between(1, 9), lost);
    }
    case 2: {
        const milliseconds period{random.between(400, 1500)};
        return periodic_delay(period, milliseconds{random.between(30, 300)});
    }
    case 3: {
        const int period = random.between(2, 5);
        return two_routes(period, milliseconds{random.between(10, 200)});
    }
    case 4:
        return policer(random.between(1000, 10'000));
    case 5:
        return bottleneck(random.between<std::uint64_t>(24'000, 200'000));
    default:
        return noise(plan, random);
    }
}

} // namespace sim
