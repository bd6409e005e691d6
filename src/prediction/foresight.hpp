#pragma once

#include "prediction/clocks.hpp"
#include "prediction/predictor.hpp"
#include "world/tick_rate.hpp"

namespace entangle::prediction {

/// All that a client does to hide the delay. It owns the replica, and stands between that and
/// the game.
class Foresight final : replication::Replica::Observer {
public:
    Foresight(world::Lifecycle& lifecycle, const ClientSettings& settings);

    void bind(const World& world) { predictor_.bind(world, nullptr); }
    /// Starts on a server, dropping all that came from any earlier one.
    void start(const replication::Cadence& cadence, ClientId self);
    /// Call before applying a packet. `trimmed` says that not all changes fitted in its frame.
    void packet_arrived(replication::Frame frame, bool trimmed, std::optional<std::uint16_t> lead,
                        Time now);
    /// Corrects the prediction and runs the ticks that are due. Returns whether there were any.
    bool update(Time now, double loss, const detail::Systems& systems);
    void present(Time now);
    /// Writes the payload of a packet to the server.
    void write(wire::BitWriter& out, std::size_t max_bits, Time now) const;

    Result<> set_input(entt::entity entity, detail::AnyValue input, std::size_t max_bytes);
    Result<> choose(entt::entity entity, bool predicted);
    void set_smoothing(const SmoothingSettings& smoothing);

    [[nodiscard]] replication::Replica& replica() { return replica_; }
    [[nodiscard]] const replication::Replica& replica() const { return replica_; }
    [[nodiscard]] const replication::Cadence& cadence() const { return cadence_; }
    [[nodiscard]] replication::Frame newest_frame() const { return newest_frame_; }
    [[nodiscard]] bool has_inputs() const { return !inputs_.empty(); }
    /// Where the timeline is now, and where it was at the last `present`.
    [[nodiscard]] double timeline() const;
    [[nodiscard]] double presented_tick() const {
        return presented_ ? presented_->view : timeline();
    }
    [[nodiscard]] const PredictionStatistics& statistics() const { return statistics_; }

private:
    struct LastFrame {
        Time time{};
        double view = 0;
    };

    entt::entity claim(const schema::Archetype& archetype, replication::SpawnKey key) override {
        return predictor_.claim(archetype, key);
    }
    void shaped(replication::Mirror& mirror, bool jumped) override;
    void sampled(const replication::Mirror& mirror, replication::Frame frame,
                 const wire::Lane* lanes) override;
    void froze(replication::Mirror& mirror) override;
    bool ending(entt::entity entity, replication::Frame frame, Event::Kind event) override;

    /// Local time in ticks.
    [[nodiscard]] double local(Time now) const {
        return rate_.ticks_in(now - origin_.value_or(now));
    }
    [[nodiscard]] double tick_of(replication::Frame frame) const {
        return static_cast<double>(cadence_.tick_of(frame));
    }
    void advance_timeline(Time now);
    /// Dismisses the entities whose end the timeline has passed, and nulls what names any that are
    /// gone.
    void end_passed();
    std::int64_t take_due_ticks(Time now, double loss);

    world::Lifecycle* lifecycle_;
    world::TickRate rate_;
    SmoothingSettings smoothing_;
    std::int64_t max_catch_up_;
    /// Whether the game has anything that needs the clock to run ahead of the server.
    bool runs_ahead_;
    PredictionStatistics statistics_;
    replication::Replica replica_;
    Presenter presenter_;
    InputSender inputs_;
    Predictor predictor_;

    replication::Cadence cadence_;
    InputClock input_clock_;
    ViewClock view_clock_;
    std::optional<Time> origin_;
    std::optional<LastFrame> presented_;
    bool ticking_ = false;
    replication::Frame newest_frame_ = 0;
    /// The newest frames in which changes were left out, and in which none were.
    replication::Frame last_trimmed_ = 0;
    replication::Frame last_complete_ = 0;
    /// The newest frame that told of the entities this client owns, and the newest checked.
    replication::Frame owned_frame_ = 0;
    replication::Frame reconciled_frame_ = 0;
};

} // namespace entangle::prediction
