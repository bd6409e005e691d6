#pragma once

#include "addons/recording/reader.hpp"
#include "world/tick_rate.hpp"

namespace entangle::recording {

/// Watches a file grow, and says how much of it is old enough to be shown.
///
/// A block is written only after its last tick. So if that tick is taken to be as new as the moment
/// at which the block is found, nothing is ever shown too soon.
class Follower {
public:
    Follower(Reader& reader, Duration delay)
        : reader_{&reader}, delay_{std::max(delay, Duration{})} {
        note_growth();
    }

    void update(Time now) {
        found_ = found_.value_or(now);
        if (now >= next_look_) {
            next_look_ = now + std::chrono::milliseconds{100};
            reader_->refresh();
            found_ = reader_->last_tick() != newest_ ? now : found_;
        }
        note_growth(now - *found_);
    }

    /// The last tick that may be shown. A match's first always may.
    [[nodiscard]] Tick last_tick() const {
        const Tick first = reader_->first_tick();
        const std::int64_t ticks =
            std::clamp(allowed_, first, std::max(first, reader_->last_tick())) - first;
        return first + (ticks - ticks % reader_->ticks_per_snapshot());
    }
    /// Whether the tick may not be shown now, but may be later.
    [[nodiscard]] bool is_ahead(Tick tick) const {
        return tick > last_tick() && (reader_->is_cut_off() || tick <= reader_->last_tick());
    }

private:
    void note_growth(Duration since_found = {}) {
        newest_ = reader_->last_tick();
        const double behind = std::ceil(rate_.ticks_in(delay_ - std::min(since_found, delay_)));
        allowed_ = std::max(allowed_, newest_ - static_cast<std::int64_t>(behind));
    }

    Reader* reader_;
    Duration delay_;
    world::TickRate rate_{reader_->catalog().tick_rate};
    Tick newest_{};
    /// When `newest_` was found.
    std::optional<Time> found_;
    Time next_look_ = Time::min();
    Tick allowed_{};
};

} // namespace entangle::recording
