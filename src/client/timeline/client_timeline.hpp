#pragma once

#include "client/timeline/input_clock.hpp"
#include "client/timeline/view_clock.hpp"
#include "client/types.hpp"
#include "protocol/snapshot_header.hpp"
#include "world/tick_rate.hpp"
#include "world/warnings.hpp"

#include <entangle/client.hpp>

namespace entangle::client {

/// `ClientSettings::ticks_per_send`, within its range: the clocks and rate control allow for a
/// sender that is as slow as a client at 10 frames a second.
inline std::int64_t ticks_per_send(const ClientSettings& settings, std::uint32_t tick_rate) {
    return std::clamp(settings.ticks_per_send, 1U, std::max(tick_rate / 10, 1U));
}

/// How entities are carried on past their newest state.
struct Extrapolation {
    /// For how many ticks at most.
    double max_ticks = 0;
    /// Up to this tick, an entity that the server has not sent cannot have been moving, unless its
    /// record was lost.
    double complete_tick = 0;
    /// The ticks between snapshots.
    double interval = 1;
    /// The last tick before the game paused or slowed. No earlier state is carried on past it.
    double slowed_after = -std::numeric_limits<double>::infinity();
};

/// Where a drawn frame lies in time.
struct FrameTiming {
    Time time{};
    double view_tick = -std::numeric_limits<double>::infinity();
    Extrapolation extrapolation;
    /// How far the frame is from the previous predicted tick to the latest, from 0 to 1.
    double tick_fraction = 1;
    /// The factor by which a correction has faded since the last frame.
    double fade = 1;
    /// The tick, with its fraction, at which predicted entities are drawn.
    double predicted_tick = 0;
    bool interpolates = true;
    /// The share of a handover, between prediction and interpolation, that this frame does.
    double handover = 1;
    /// Since the last frame.
    double seconds = 0;
};

/// A client's sense of time: which snapshots have arrived, which ticks are due, and which tick is
/// shown. It touches no entity.
class ClientTimeline {
public:
    struct DueTicks {
        std::int64_t count = 0;
        /// Set if the clock jumped, or is too far on to catch up with: the tick to go on from.
        std::optional<Tick> jump_to;
    };

    ClientTimeline(const schema::Catalog& catalog, const ClientSettings& settings,
                   PredictionStatistics& statistics, world::Warnings& warnings)
        : settings_{&settings},
          warnings_{&warnings},
          statistics_{&statistics},
          rate_{catalog.tick_rate},
          ticks_per_send_{client::ticks_per_send(settings, catalog.tick_rate)},
          runs_ahead_{!catalog.inputs.empty() || catalog.has_prediction()} {}

    /// Starts over on a new server.
    void start(const Cadence& cadence, double max_rewind);
    /// Goes on with a server that has the same ticks, whose `newest` snapshot has arrived.
    void change_server(const Cadence& cadence, SnapshotNumber newest, Time now);
    /// For when no more of the newest snapshot will come. Returns false if an earlier server has
    /// brought its tick, so that observers are shown no tick twice.
    bool end_snapshot() {
        const Tick tick = cadence_.tick_of(newest_snapshot_);
        return std::exchange(last_ended_, std::max(last_ended_.value_or(tick), tick)) < tick;
    }
    void packet_arrived(SnapshotNumber snapshot, const SnapshotHeader& header, Time now);

    void lead_reported(std::uint16_t lead, Time now);
    /// The server has had the payload whose newest tick this was. Those sent since the last one
    /// that it had are lost.
    void payload_delivered(Tick first_new, Tick newest, Time now);

    void advance_view(Time now);
    /// `tick`, here and below, is the last tick that the client has stepped.
    DueTicks advance_input(Time now, double loss, Tick tick);
    /// The stamp for a packet sent now, if this game needs the server to report on stamps.
    /// `first_new` is the oldest tick that no earlier packet had.
    [[nodiscard]] std::optional<std::uint16_t> stamp(Time now, Tick first_new) const;
    /// Whether inputs that have gathered for so many ticks are not to wait for another update.
    [[nodiscard]] bool is_send_due(std::int64_t ticks) const {
        return static_cast<double>(ticks) + ticks_per_update_ >
               static_cast<double>(ticks_per_send_) + 0.5;
    }
    [[nodiscard]] std::int64_t ticks_per_send() const { return ticks_per_send_; }
    /// How many of the latest ticks a packet should hold: all that could still arrive in time.
    [[nodiscard]] std::int64_t ticks_to_repeat(Tick tick) const;

    FrameTiming begin_frame(Time now, Tick tick);
    void end_frame(const FrameTiming& frame) { last_frame_ = frame; }

    /// Whether enough has come from the server to tell which ticks are due.
    [[nodiscard]] bool running() const { return input_clock_.running(); }
    [[nodiscard]] const Cadence& cadence() const { return cadence_; }
    [[nodiscard]] SnapshotNumber newest_snapshot() const { return newest_snapshot_; }
    [[nodiscard]] Tick server_tick() const { return cadence_.tick_of(newest_snapshot_); }
    [[nodiscard]] double tick_of(SnapshotNumber snapshot) const {
        return static_cast<double>(cadence_.tick_of(snapshot));
    }
    /// The tick until which a resting entity stayed at rest, if its next state is in `snapshot`.
    /// While changes wait for budget, the server's silence proves nothing.
    [[nodiscard]] double rested_until(SnapshotNumber snapshot) const {
        const bool all_fitted = last_over_budget_ == 0 || last_over_budget_ + 1 < snapshot;
        return all_fitted ? tick_of(snapshot - 1) : -std::numeric_limits<double>::infinity();
    }
    /// An entity that has not been sent since before this snapshot is at rest, as no change has
    /// been held back for a second.
    [[nodiscard]] SnapshotNumber resting_before() const {
        const auto second =
            static_cast<SnapshotNumber>(rate_.per_second() / cadence_.ticks_per_snapshot) + 1;
        return newest_snapshot_ > last_held_back_ + second ? newest_snapshot_ - second : 0;
    }
    /// The view tick now, and as it was in the last drawn frame.
    [[nodiscard]] double view_tick() const {
        return settings_->smoothing.interpolation ? view_clock_.tick() : view_clock_.newest();
    }
    [[nodiscard]] double presented_tick() const {
        return last_frame_ ? last_frame_->view_tick : view_tick();
    }

    /// What the last frame showed, or else what one would show now.
    [[nodiscard]] Sight sight() const;

private:
    /// The usual number of ticks from one of the client's packets to the next.
    [[nodiscard]] double packet_interval() const {
        return std::max(ticks_per_update_, static_cast<double>(ticks_per_send_));
    }
    void take_newest(SnapshotNumber snapshot, Time now);
    [[nodiscard]] double max_added_delay() const;
    [[nodiscard]] std::int64_t max_catch_up() const;
    /// Local time, in ticks since the first update.
    [[nodiscard]] double local(Time now) const { return rate_.ticks_in(now - *origin_); }
    /// How far the input clock is past `tick`, from 0 to 1.
    [[nodiscard]] double fraction_past(Tick tick, Time now) const {
        return std::clamp(input_clock_.at(local(now)) - static_cast<double>(tick), 0.0, 1.0);
    }

    const ClientSettings* settings_;
    world::Warnings* warnings_;
    PredictionStatistics* statistics_;
    world::TickRate rate_;
    std::int64_t ticks_per_send_;
    /// Whether the game has inputs or prediction. If not, the input clock follows the snapshots.
    bool runs_ahead_;
    /// How far back the server can judge a shot.
    double max_rewind_ = 0;

    Cadence cadence_;
    InputClock input_clock_{rate_.per_second()};
    ViewClock view_clock_{rate_.per_second()};
    std::optional<Time> origin_;
    std::optional<FrameTiming> last_frame_;
    /// Whether any tick has fallen due since the join.
    bool ticking_ = false;
    /// The ticks that an update steps, smoothed, and at least 1.
    double ticks_per_update_ = 1;
    /// How many updates in a row had more ticks due than they may step.
    int overrun_updates_ = 0;
    std::optional<Tick> delivered_tick_;
    std::optional<Tick> last_ended_;
    SnapshotNumber newest_snapshot_ = 0;
    /// The newest snapshot from which changes were left out, and the newest from which none were.
    SnapshotNumber last_over_budget_ = 0;
    SnapshotNumber last_complete_ = 0;
    /// The newest that was over its budget, or during a transfer.
    SnapshotNumber last_held_back_ = 0;
};

} // namespace entangle::client
