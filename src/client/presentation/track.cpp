#include "client/presentation/track.hpp"

#include "schema/blend.hpp"

namespace entangle::client {

void Track::add(double tick, const wire::Lane* lanes) {
    const auto place = empty() || tick > last_tick()
                           ? states_.end()
                           : std::ranges::lower_bound(states_, tick, {}, &State::tick);
    // A late state from within a rest would be drawn, and then taken back.
    if (tick < last_cut_tick_ ||
        (place != states_.end() && (place->tick == tick || place->repeats))) {
        return;
    }
    const bool cut = place == states_.end() && std::exchange(cut_pending_, false);
    last_cut_tick_ = cut ? tick : last_cut_tick_;
    if (place == states_.end()) {
        append(tick, lanes);
        states_.back().cut = cut;
        return;
    }
    const auto width = static_cast<std::ptrdiff_t>(type_->lanes.size());
    lanes_.insert(lanes_.begin() + (place - states_.begin()) * width, lanes, lanes + width);
    states_.insert(place, {tick, cut});
}

bool Track::find_passed_cut(double view_tick) {
    double passed = last_cut_tick_ <= view_tick ? last_cut_tick_ : passed_cut_tick_;
    for (const State& state : states_) {
        passed = state.cut && state.tick <= view_tick ? std::max(passed, state.tick) : passed;
    }
    return std::exchange(passed_cut_tick_, passed) < passed;
}

std::size_t Track::previous() const {
    const std::size_t last = states_.size() - 1;
    for (std::size_t index = last; index > 0 && !states_[index].cut; --index) {
        if (!states_[index - 1].synthetic) {
            return index - 1;
        }
    }
    return last;
}

bool Track::is_at_rest() const {
    const wire::Lane* before = row(previous());
    const wire::Lane* newest = row(states_.size() - 1);
    return std::equal(newest, newest + type_->lanes.size(), before, std::equal_to{});
}

void Track::bridge_to(double tick, double rested_until, const FrameTiming& frame,
                      const wire::Lane* shown) {
    if (!follows_on(tick) || !has_gap(rested_until, frame.view_tick)) {
        return;
    }
    const std::size_t newest = states_.size() - 1;
    const Extrapolation& limits = frame.extrapolation;
    // The record that says that an entity has stopped is sent only once, and may be lost.
    const bool rests = is_at_rest();
    const bool has_rested =
        rests || limits.complete_tick > last_tick() + std::max(limits.max_ticks, limits.interval);
    if (!rests && shown != nullptr && frame.view_tick > last_tick() && frame.view_tick < tick) {
        // Extrapolation has passed the newest state, so the way to the next starts from there.
        add(frame.view_tick, shown);
        states_.back().synthetic = true;
    }
    // Otherwise the entity would seem to have been moving ever since its last state.
    const double until =
        frame.view_tick < tick ? std::max(frame.view_tick, rested_until) : rested_until;
    if (has_rested && until > last_tick()) {
        // The newest state is repeated. Growing first keeps its lanes where they are.
        lanes_.reserve(lanes_.size() + type_->lanes.size());
        std::copy_n(row(newest), type_->lanes.size(), std::back_inserter(lanes_));
        states_.push_back({.tick = until, .synthetic = until > rested_until, .repeats = true});
        last_tick_ = until;
    }
}

/// The state is carried on up to the limit, and then back at the same speed. An entity that missed
/// the snapshots before its newest state gets no such grace, since it may have stopped in those.
double Track::ticks_ahead(double view_tick, const Extrapolation& limits) const {
    const double gap = last_tick() - states_[previous()].tick;
    const double grace = gap > limits.interval ? 0 : limits.max_ticks;
    const double overdue =
        std::max(std::min(view_tick, limits.complete_tick) - (last_tick() + grace), 0.0);
    const double until =
        last_tick() <= limits.slowed_after ? std::min(view_tick, limits.slowed_after) : view_tick;
    // The last two states give the speed from before the game slowed.
    const bool has_slowed =
        states_[previous()].tick < limits.slowed_after && limits.slowed_after < last_tick();
    return is_at_rest() || cut_pending_ || has_slowed
               ? 0
               : std::min(until - last_tick(), limits.max_ticks) - overdue;
}

bool Track::is_settled(double view_tick, const Extrapolation& limits) const {
    return empty() ||
           (view_tick > last_tick() + limits.max_ticks && ticks_ahead(view_tick, limits) <= 0);
}

void Track::sample(double view_tick, const Extrapolation& limits, std::byte* out,
                   std::byte* scratch) const {
    ENTANGLE_ASSERT(!empty(), "only a track that has a state is sampled");
    // The view is seldom more than a few states behind the newest.
    std::size_t next = states_.size();
    while (next > 0 && states_[next - 1].tick > view_tick) {
        --next;
    }
    if (next > 0 && next < states_.size() && !states_[next].cut) [[likely]] {
        const double from = states_[next - 1].tick;
        schema::blend_rows(*type_, row(next - 1), row(next),
                           (view_tick - from) / (states_[next].tick - from), out, scratch);
        return;
    }
    type_->dequantise(row(std::max<std::size_t>(next, 1) - 1), out);
    if (const double ahead = next == states_.size() ? ticks_ahead(view_tick, limits) : 0;
        ahead > 0) {
        const double from = states_[previous()].tick;
        type_->dequantise(row(previous()), scratch);
        schema::blend(*type_, scratch, out, 1 + ahead / (last_tick() - from), out);
    }
}

void Track::forget_before(double view_tick) {
    // Extrapolation needs two received states, which may have a synthetic one between them. To
    // drop any moves all the others, so they go a few at a time.
    std::size_t count = 3;
    if (count + 2 >= states_.size() || states_[count + 2].tick > view_tick) {
        return;
    }
    while (count + 3 < states_.size() && states_[count + 3].tick <= view_tick) {
        ++count;
    }
    drop_first(count);
}

void Track::drop_first(std::size_t count) {
    states_.erase(states_.begin(), states_.begin() + static_cast<std::ptrdiff_t>(count));
    lanes_.erase(lanes_.begin(),
                 lanes_.begin() + static_cast<std::ptrdiff_t>(count * type_->lanes.size()));
}

} // namespace entangle::client
