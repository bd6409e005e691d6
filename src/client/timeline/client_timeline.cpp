#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

void ClientTimeline::start(const Cadence& cadence) {
    cadence_ = cadence;
    input_clock_ = InputClock{rate_.per_second()};
    view_clock_ = ViewClock{rate_.per_second()};
    last_frame_.reset();
    ticking_ = false;
    newest_snapshot_ = last_over_budget_ = last_complete_ = 0;
}

void ClientTimeline::packet_arrived(SnapshotNumber snapshot, const SnapshotHeader& header,
                                    Time now) {
    origin_ = origin_.value_or(now);
    SnapshotNumber& last_alike = header.over_budget ? last_over_budget_ : last_complete_;
    last_alike = std::max(last_alike, snapshot);
    const double offset = tick_of(snapshot) - local(now);
    if (snapshot > newest_snapshot_) {
        newest_snapshot_ = snapshot;
        view_clock_.arrived(tick_of(snapshot), cadence_.ticks_per_snapshot, local(now));
        if (!runs_ahead_) {
            input_clock_.add_sample(offset);
        }
    }
    if (header.lead) {
        // The lead is measured against unsteered local time, so steering by it cannot oscillate.
        input_clock_.add_sample(lead_in_ticks(*header.lead, offset));
    }
}

void ClientTimeline::advance_view(Time now) {
    origin_ = origin_.value_or(now);
    view_clock_.advance(local(now), rate_.ticks_in(settings_->smoothing.max_added_delay));
}

ClientTimeline::DueTicks ClientTimeline::advance_input(Time now, double loss, Tick tick) {
    const bool jumped = input_clock_.advance(local(now), loss);
    const Tick target{static_cast<std::int64_t>(std::floor(input_clock_.at(local(now))))};
    if (!jumped && target - tick <= std::int64_t{std::max(settings_->max_catch_up, 1U)}) {
        return {std::max<std::int64_t>(target - tick, 0)};
    }
    // The first jump only sets the clock.
    statistics_->resynchronisations += std::exchange(ticking_, true) ? 1U : 0U;
    return {1, target - 1};
}

std::optional<std::uint16_t> ClientTimeline::stamp(Time now, Tick tick) const {
    ENTANGLE_ASSERT(origin_, "the clocks advance before the first packet is sent");
    // The stamp is of when the tick fell due, so that a slow frame counts as delay too.
    const double late = ticking_ ? fraction_past(tick, now) : 0;
    return runs_ahead_ ? std::optional{stamp_of(local(now) - late)} : std::nullopt;
}

FrameTiming ClientTimeline::begin_frame(Time now, Tick tick) {
    ENTANGLE_ASSERT(origin_, "the view clock advances before a frame is drawn");
    ++statistics_->frames;
    statistics_->starved_frames += view_tick() > view_clock_.newest() ? 1U : 0U;

    const SmoothingSettings& smoothing = settings_->smoothing;
    const Duration elapsed = std::max(now - (last_frame_ ? last_frame_->time : now), Duration{});
    const double half_lives =
        rate_.ticks_in(elapsed) / std::max(rate_.ticks_in(smoothing.correction_half_life), 1e-9);
    // An entity that waits for budget has not stopped. After two seconds of silence it is taken to
    // have.
    const double complete =
        std::max(tick_of(last_complete_), view_clock_.newest() - 2 * rate_.per_second());
    const double ahead = smoothing.interpolation ? rate_.ticks_in(smoothing.max_extrapolation) : 0;
    return {now, view_tick(), ahead, complete, fraction_past(tick, now), std::exp2(-half_lives)};
}

} // namespace entangle::client
