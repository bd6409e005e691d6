#include "server/simulation/time_scaler.hpp"

namespace entangle::server {

using schema::TimeScale;

/// By the time that the news arrives, a client is a round trip past the last tick that has come
/// from it. The margin is for jitter, a slow frame and a few lost snapshots.
std::int64_t TimeScaler::notice(std::int64_t lead, std::span<Session* const> sessions) const {
    std::optional<Duration> slowest;
    for (const Session* session : sessions) {
        if (session->is_reachable()) {
            slowest = std::max<std::optional<Duration>>(
                slowest, session->connection.statistics().round_trip);
        }
    }
    if (!slowest) {
        return 1;
    }
    const std::int64_t ticks = lead +
                               rate_.whole_ticks_in(*slowest + std::chrono::milliseconds{50}) +
                               std::int64_t{3} * ticks_per_send_;
    return std::min(ticks, rate_.whole_ticks_in(std::chrono::seconds{1}));
}

Result<Tick> TimeScaler::set(float scale, std::int64_t lead,
                             std::span<Session* const> sessions) const {
    TimeScale* held = entities_->time_scale();
    if (held == nullptr) {
        return Error{Cause::not_permitted, "a time scale needs SchemaBuilder::allow_time_scale"};
    }
    if (const bool is_in_range = scale >= 0 && scale <= 1; !is_in_range) {
        return Error{Cause::invalid_argument, "a time scale is from 0 to 1"};
    }
    const TimeScale::Change change{
        entities_->tick() + notice(lead, sessions),
        static_cast<std::uint16_t>(std::lround(scale * TimeScale::full_speed))};
    // A game may set the same scale in every tick.
    if (!held->changes.empty() && held->changes.back().thousandths == change.thousandths &&
        held->changes.back().tick <= change.tick) {
        return held->changes.back().tick;
    }
    held->changes.resize(held->begun_by(change.tick - 1));
    held->changes.push_back(change);
    entities_->put(entities_->holder_of(entities_->column(
                       entities_->catalog().components[*entities_->catalog().time_scale])),
                   Importance{16});
    return change.tick;
}

void TimeScaler::end_tick() const {
    TimeScale* held = entities_->time_scale();
    if (held == nullptr || held->changes.empty()) {
        return;
    }
    const Tick now = entities_->tick();
    const std::int64_t second = entities_->catalog().tick_rate;
    held->countdown = static_cast<std::uint16_t>(
        std::clamp<std::int64_t>(held->changes.back().tick - now, 0, second));
    // A client keeps three seconds of ticks. The last of the older changes may still be in force.
    const auto old = static_cast<std::ptrdiff_t>(held->begun_by(now - 4 * second));
    held->changes.erase(held->changes.begin(),
                        held->changes.begin() + std::max<std::ptrdiff_t>(old - 1, 0));
}

} // namespace entangle::server
