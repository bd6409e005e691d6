#pragma once

#include <entangle/ids.hpp>

#include <algorithm>
#include <limits>
#include <vector>

namespace entangle::schema {

/// The singleton that tells how fast the game's time runs in the recent and the coming ticks. Being
/// a component, it reaches late joiners, recordings and saves as any other does.
struct TimeScale {
    static constexpr std::uint32_t id = first_reserved_id + 1;
    static constexpr std::uint16_t full_speed = 1000;
    /// Enough for a change in every tick that is kept, at any tick rate.
    static constexpr std::size_t max_changes = 8192;

    struct Change {
        /// The first tick at the new scale.
        Tick tick{};
        std::uint16_t thousandths = full_speed;
    };

    /// In order of their ticks. Before the first, the game runs at full speed.
    std::vector<Change> changes;
    /// The ticks until the last change. While it runs, every snapshot has a record of the
    /// singleton, so a loss does not delay the news by a round trip.
    std::uint16_t countdown = 0;

    /// For a loaded world, whose ticks may be others: the last scale that was set holds from now.
    void restart(Tick now) {
        if (!changes.empty()) {
            changes = {{now, changes.back().thousandths}};
        }
    }

    /// How many of the changes have begun by the tick.
    [[nodiscard]] std::size_t begun_by(Tick tick) const {
        return static_cast<std::size_t>(std::ranges::count_if(
            changes, [&](const Change& change) { return change.tick <= tick; }));
    }
    [[nodiscard]] std::uint16_t thousandths_at(Tick tick) const {
        const std::size_t begun = begun_by(tick);
        return begun == 0 ? full_speed : changes[begun - 1].thousandths;
    }
    [[nodiscard]] float at(Tick tick) const {
        return static_cast<float>(thousandths_at(tick)) / full_speed;
    }

    /// The last tick before the latest slowing that the view has reached, or else minus infinity.
    [[nodiscard]] double slowed_after(double view_tick) const {
        double last = -std::numeric_limits<double>::infinity();
        std::uint16_t before = full_speed;
        for (const Change& change : changes) {
            const double tick = static_cast<double>(change.tick) - 1;
            last = change.thousandths < before && tick <= view_tick ? tick : last;
            before = change.thousandths;
        }
        return last;
    }

    /// Whether a lifetime counts this tick. At a quarter of full speed, every fourth does.
    [[nodiscard]] bool counts(Tick tick) const {
        const std::uint64_t scale = thousandths_at(tick);
        return static_cast<std::uint64_t>(tick) % full_speed * scale % full_speed < scale;
    }
};

} // namespace entangle::schema
