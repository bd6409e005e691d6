#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

void ClientTimeline::start(const Cadence& cadence, double max_rewind) {
    cadence_ = cadence;
    max_rewind_ = max_rewind;
    input_clock_ = InputClock{rate_.per_second()};
    view_clock_ = ViewClock{rate_.per_second()};
    last_frame_.reset();
    ticking_ = false;
    delivered_tick_.reset();
    newest_snapshot_ = last_over_budget_ = last_complete_ = last_held_back_ = 0;
    last_ended_.reset();
}

void ClientTimeline::change_server(const Cadence& cadence, SnapshotNumber newest, Time now) {
    cadence_ = cadence;
    last_over_budget_ = 0;
    last_complete_ = last_held_back_ = newest;
    delivered_tick_.reset();
    take_newest(newest, now);
}

void ClientTimeline::take_newest(SnapshotNumber snapshot, Time now) {
    // After a change of server, the former one may have brought the tick already.
    if (std::exchange(newest_snapshot_, snapshot) != 0 &&
        tick_of(snapshot) <= view_clock_.newest()) {
        return;
    }
    view_clock_.arrived(tick_of(snapshot), cadence_.ticks_per_snapshot, local(now));
    if (!runs_ahead_) {
        input_clock_.add_sample(tick_of(snapshot) - local(now), local(now));
    }
}

void ClientTimeline::packet_arrived(SnapshotNumber snapshot, const SnapshotHeader& header,
                                    Time now) {
    origin_ = origin_.value_or(now);
    SnapshotNumber& last_alike = header.over_budget ? last_over_budget_ : last_complete_;
    last_alike = std::max(last_alike, snapshot);
    if (header.holds_back()) {
        last_held_back_ = std::max(last_held_back_, snapshot);
    }
    if (snapshot > newest_snapshot_) {
        take_newest(snapshot, now);
    }
    if (header.lead) {
        lead_reported(*header.lead, now);
    }
}

void ClientTimeline::lead_reported(std::uint16_t lead, Time now) {
    if (newest_snapshot_ != 0) {
        // The lead is measured against unsteered local time, so steering by it cannot oscillate.
        input_clock_.add_sample(lead_in_ticks(lead, view_clock_.newest() - local(now)), local(now));
    }
}

void ClientTimeline::payload_delivered(Tick first_new, Tick newest, Time now) {
    if (const std::optional<Tick> last = std::exchange(delivered_tick_, newest);
        last && first_new > *last + 1) {
        input_clock_.add_gap(static_cast<double>(first_new - *last), local(now));
    }
}

/// A long delay for late snapshots is given up if that keeps the player's shots within the server's
/// reach.
double ClientTimeline::max_added_delay() const {
    const double most = rate_.ticks_in(settings_->smoothing.max_added_delay);
    if (!runs_ahead_ || !input_clock_.running()) {
        return most;
    }
    const double room = max_rewind_ - 1 - (input_clock_.at(0) - view_clock_.best());
    return room > 0 ? std::min(most, std::max(room, rate_.ticks_in(std::chrono::milliseconds{150})))
                    : most;
}

void ClientTimeline::advance_view(Time now) {
    origin_ = origin_.value_or(now);
    view_clock_.advance(local(now), max_added_delay());
}

/// By default an update can step a frame of a tenth of a second, with the clock running fast.
std::int64_t ClientTimeline::max_catch_up() const {
    static const std::uint32_t by_default = ClientSettings{}.max_catch_up;
    const std::int64_t least = settings_->max_catch_up == by_default
                                   ? rate_.whole_ticks_in(std::chrono::milliseconds{135})
                                   : 1;
    return std::max<std::int64_t>(settings_->max_catch_up, least);
}

ClientTimeline::DueTicks ClientTimeline::advance_input(Time now, double loss, Tick tick) {
    const bool jumped = input_clock_.advance(local(now), loss, packet_interval());
    const Tick target{static_cast<std::int64_t>(std::floor(input_clock_.at(local(now))))};
    const std::int64_t due = std::max<std::int64_t>(target - tick, 0);
    if (!jumped && due > 0) {
        const double usual =
            std::min(static_cast<double>(due), std::max(rate_.per_second() / 10, 1.0));
        ticks_per_update_ += (usual - ticks_per_update_) / 8;
    }
    const std::int64_t most = max_catch_up();
    overrun_updates_ = !jumped && due > most ? overrun_updates_ + 1 : 0;
    if (overrun_updates_ == 10) {
        warnings_->once(&overrun_updates_, nullptr, [&] {
            return "every update has more ticks due than the " + std::to_string(most) +
                   " that ClientSettings::max_catch_up allows, so the client skips some; raise it "
                   "above that, or update more often";
        });
    }
    if (!jumped && due <= most) {
        return {due};
    }
    // The first jump only sets the clock.
    statistics_->resynchronisations += std::exchange(ticking_, true) ? 1U : 0U;
    return {1, target - 1};
}

std::optional<std::uint16_t> ClientTimeline::stamp(Time now, Tick first_new) const {
    ENTANGLE_ASSERT(origin_, "the clocks advance before the first packet is sent");
    // The stamp is of when that tick fell due, so that a slow frame counts as delay too. A longer
    // wait than any frame's was a hitch, which says nothing of the next.
    const double waited =
        ticking_ ? input_clock_.at(local(now)) - static_cast<double>(first_new) : 0;
    const double late =
        waited > std::max(0.15 * rate_.per_second(), 2.0) ? 0 : std::max(waited, 0.0);
    // Inputs that went early may be followed by some that wait for a whole send.
    const auto held = static_cast<double>(ticks_per_send_ - 1);
    return runs_ahead_ ? std::optional{stamp_of(local(now) - std::max(late, held))} : std::nullopt;
}

std::int64_t ClientTimeline::ticks_to_repeat(Tick tick) const {
    const double in_time = std::max({input_clock_.slack() + 2, 3 * packet_interval(), 12.0});
    return std::min(static_cast<std::int64_t>(in_time), tick - server_tick());
}

Sight ClientTimeline::sight() const {
    return {presented_tick(),
            last_frame_ ? std::optional{last_frame_->predicted_tick} : std::nullopt,
            settings_->smoothing.prediction, settings_->smoothing.interpolation};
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
    const double fraction = fraction_past(tick, now);
    return {now,
            view_tick(),
            {ahead, complete, static_cast<double>(cadence_.ticks_per_snapshot)},
            fraction,
            std::exp2(-half_lives),
            static_cast<double>(tick - 1) + fraction,
            smoothing.interpolation,
            // As long as a correction takes to vanish.
            half_lives / 10,
            std::chrono::duration<double>{elapsed}.count()};
}

} // namespace entangle::client
