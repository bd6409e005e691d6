#pragma once

#include "base/prefetch.hpp"
#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

/// The states received for one component of one entity, in time order.
class Track {
public:
    explicit Track(const schema::Type& type) : type_{&type} {}

    /// Nothing is interpolated between the present newest state and the next, as after a teleport.
    void cut() { cut_pending_ = true; }
    void add(double tick, const wire::Lane* lanes);
    /// Adds a state that is the one after the newest, and comes in time, as most do. Returns false
    /// for any other, which needs `bridge_to` and `add`.
    bool try_append(double tick, double rested_until, double view_tick, const wire::Lane* lanes) {
        if (!follows_on(tick) || has_gap(rested_until, view_tick)) {
            return false;
        }
        append(tick, lanes);
        return true;
    }
    /// Call before `add`, so that the state at `tick` follows on smoothly from what is on screen.
    /// `shown` is the extrapolated state at the view tick, if there is one. An entity that was at
    /// rest, or of which the snapshots have long said nothing, stays so up to `rested_until`.
    void bridge_to(double tick, double rested_until, const FrameTiming& frame,
                   const wire::Lane* shown);

    /// Writes the value at `view_tick` to `out`, extrapolating past the newest state. If nothing
    /// more had been sent by `limits.complete_tick`, the value returns to that state: the entity
    /// probably stopped there, and the record that said so was lost. `scratch` is a spare object.
    void sample(double view_tick, const Extrapolation& limits, std::byte* out,
                std::byte* scratch) const;
    /// Drops the states that the view tick no longer needs.
    void forget_before(double view_tick);

    void prefetch() const {
        base::prefetch(states_.data(),
                       std::min<std::size_t>(states_.size() + 1, 12) * sizeof(State));
        base::prefetch(lanes_.data(),
                       std::min<std::size_t>(lanes_.size() + 1, 48) * sizeof(wire::Lane));
    }

    /// Whether `sample` gives the newest state from this view tick on.
    [[nodiscard]] bool is_settled(double view_tick, const Extrapolation& limits) const;
    [[nodiscard]] bool empty() const { return states_.empty(); }
    /// Far more states are kept than a client that draws frames needs.
    [[nodiscard]] bool is_long() const { return states_.size() > 64; }
    [[nodiscard]] double last_tick() const { return last_tick_; }
    [[nodiscard]] double last_cut_tick() const { return last_cut_tick_; }
    /// Whether the view is past a cut that it was not past at the last call. Call it before
    /// `forget_before`.
    bool passes_cut(double view_tick) {
        return last_cut_tick_ > passed_cut_tick_ && find_passed_cut(view_tick);
    }

private:
    struct State {
        double tick = 0;
        /// The state does not follow on from the one before.
        bool cut = false;
        /// The state was shown but never sent, so it says nothing about speed.
        bool synthetic = false;
        /// The state repeats the one before, for an entity that was taken to rest.
        bool repeats = false;
    };

    [[nodiscard]] const wire::Lane* row(std::size_t index) const {
        return lanes_.data() + index * type_->lanes.size();
    }
    bool find_passed_cut(double view_tick);
    /// Whether a state of this tick would be blended with the present newest.
    [[nodiscard]] bool follows_on(double tick) const {
        return !empty() && !cut_pending_ && tick > last_tick();
    }
    /// Whether the view, or a rest, has gone past the newest state.
    [[nodiscard]] bool has_gap(double rested_until, double view_tick) const {
        return std::max(view_tick, rested_until) > last_tick();
    }
    void append(double tick, const wire::Lane* lanes) {
        // For so few lanes, a call to `memmove` costs more than the copy.
        std::copy_n(lanes, type_->lanes.size(), std::back_inserter(lanes_));
        states_.emplace_back().tick = last_tick_ = tick;
    }
    /// The received state before the newest, or the newest if there is none to follow on from.
    [[nodiscard]] std::size_t previous() const;
    [[nodiscard]] bool is_at_rest() const;
    /// For a view tick past the newest state: how far that is carried on, if at all.
    [[nodiscard]] double ticks_ahead(double view_tick, const Extrapolation& limits) const;
    void drop_first(std::size_t count);

    const schema::Type* type_;
    std::vector<State> states_;
    /// One row for each state.
    std::vector<wire::Lane> lanes_;
    /// As the newest state has it, which is then seldom read.
    double last_tick_ = 0;
    /// A late state from before this tick is ignored.
    double last_cut_tick_ = -std::numeric_limits<double>::infinity();
    double passed_cut_tick_ = -std::numeric_limits<double>::infinity();
    bool cut_pending_ = false;
};

} // namespace entangle::client
