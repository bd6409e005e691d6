#pragma once

#include <entangle/statistics.hpp>

#include <utility>

namespace entangle::server {

/// Adds up the time of each phase of an update, if the game has lent a clock.
class PhaseTimer {
public:
    void set_clock(std::function<Time()> clock) {
        clock_ = std::move(clock);
        start();
    }

    void start() { last_ = clock_ ? clock_() : Time{}; }

    /// Adds the time since the last `start` or `end` to a phase.
    void end(Duration PhaseTimes::* phase) {
        if (clock_) {
            const Time now = clock_();
            times_.*phase += now - std::exchange(last_, now);
        }
    }

    [[nodiscard]] const PhaseTimes& times() const { return times_; }

private:
    std::function<Time()> clock_;
    Time last_{};
    PhaseTimes times_;
};

} // namespace entangle::server
