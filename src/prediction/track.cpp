#include "prediction/track.hpp"

#include "prediction/blend.hpp"

namespace entangle::prediction {
namespace {

/// Bounds a track whose view stands still.
constexpr std::size_t max_states = 256;

} // namespace

void Track::add(double tick, const wire::Lane* lanes) {
    const auto place = std::ranges::lower_bound(states_, tick, {}, &State::tick);
    if (tick < floor_ || (place != states_.end() && place->tick == tick)) {
        return;
    }
    const bool cut = place == states_.end() && std::exchange(cut_, false);
    floor_ = cut ? tick : floor_;
    const auto width = static_cast<std::ptrdiff_t>(type_->lanes.size());
    lanes_.insert(lanes_.begin() + (place - states_.begin()) * width, lanes, lanes + width);
    states_.insert(place, {tick, cut});
    drop_first(states_.size() > max_states ? 1 : 0);
}

std::size_t Track::previous() const {
    const std::size_t last = states_.size() - 1;
    for (std::size_t index = last; index > 0 && !states_[index].cut; --index) {
        if (!states_[index - 1].made_up) {
            return index - 1;
        }
    }
    return last;
}

bool Track::is_at_rest() const {
    return std::equal(row(previous()), row(previous() + 1), row(states_.size() - 1));
}

void Track::prepare(double tick, double view, double rested, const wire::Lane* shown) {
    if (states_.empty() || cut_ || tick <= last_tick()) {
        return;
    }
    if (is_at_rest()) {
        if (const double until = view < tick ? std::max(view, rested) : rested;
            until > last_tick()) {
            // The newest state is repeated. Growing first keeps its lanes where they are.
            lanes_.reserve(lanes_.size() + type_->lanes.size());
            std::copy_n(row(states_.size() - 1), type_->lanes.size(), std::back_inserter(lanes_));
            states_.push_back({.tick = until, .made_up = until > rested});
        }
    } else if (shown != nullptr && view > last_tick() && view < tick) {
        add(view, shown);
        states_.back().made_up = true;
    }
}

void Track::sample(double view, double reach, double heard, std::byte* out,
                   std::byte* scratch) const {
    auto next = static_cast<std::size_t>(std::ranges::upper_bound(states_, view, {}, &State::tick) -
                                         states_.begin());
    type_->dequantise(row(std::max<std::size_t>(next, 1) - 1), out);
    if (next == states_.size()) {
        const double overdue = std::max(std::min(view, heard) - (last_tick() + reach), 0.0);
        const double ahead = std::min(view - last_tick(), reach) - overdue;
        if (ahead > 0 && !is_at_rest()) {
            const double from = states_[previous()].tick;
            type_->dequantise(row(previous()), scratch);
            blend(*type_, scratch, out, 1 + ahead / (last_tick() - from), out);
        }
    } else if (next > 0 && !states_[next].cut) {
        const double from = states_[next - 1].tick;
        type_->dequantise(row(next), scratch);
        blend(*type_, out, scratch, (view - from) / (states_[next].tick - from), out);
    }
}

void Track::forget_before(double view) {
    // Extrapolation needs two received states, which may have a made-up one between them.
    std::size_t count = 0;
    while (count + 3 < states_.size() && states_[count + 3].tick <= view) {
        ++count;
    }
    drop_first(count);
}

void Track::drop_first(std::size_t count) {
    states_.erase(states_.begin(), states_.begin() + static_cast<std::ptrdiff_t>(count));
    lanes_.erase(lanes_.begin(),
                 lanes_.begin() + static_cast<std::ptrdiff_t>(count * type_->lanes.size()));
}

} // namespace entangle::prediction
