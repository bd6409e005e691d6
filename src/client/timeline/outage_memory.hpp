#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

namespace entangle::client {

/// Remembers for 40 seconds how long a link's stalls were, so that a clock can keep the slack for
/// those that recur, as at a satellite's handovers. All times are in ticks.
class OutageMemory {
public:
    /// Stalls are ridden out only if they take up more than the `tolerated` share of the time, and
    /// with at most `max_seconds` of slack. The slack of both clocks, and a short round trip, must
    /// fit in the default `max_rewind`.
    OutageMemory(double tick_rate, double tolerated, double max_seconds)
        : tick_rate_{tick_rate}, tolerated_{tolerated}, max_slack_{max_seconds * tick_rate} {}

    /// At `local`, a packet needed `delay` more than the link's usual.
    void add(double local, double delay) {
        const auto second = static_cast<std::int64_t>(std::floor(local / tick_rate_));
        for (second_ = std::max(second_, second - std::ssize(longest_)); second_ < second;) {
            longest_at(++second_) = 0;
        }
        longest_at(second_) = std::max(longest_at(second_), delay);
    }

    /// The slack that would have covered the second longest stall, since one alone may never come
    /// again. Stalls that `slack` nearly covers do not count, nor do those that no slack would. It
    /// is 0 once the link has been calm for half of the memory.
    [[nodiscard]] double slack_beyond(double slack) const {
        const double least = slack + std::max(0.04 * tick_rate_, 2.0);
        double longest = 0;
        double second_longest = 0;
        double total = 0;
        for (std::int64_t age = 0; age < std::ssize(longest_) / (longest > 0 ? 1 : 2); ++age) {
            if (delay_at(age) <= least) {
                continue;
            }
            // A stall may spill into the next second.
            const double stall = std::max(delay_at(age), delay_at(age + 1));
            ++age;
            if (stall <= max_stall_seconds * tick_rate_) {
                second_longest = std::max(second_longest, std::min(longest, stall));
                longest = std::max(longest, stall);
                total += stall;
            }
        }
        const bool is_worth_it =
            total > tolerated_ * tick_rate_ * static_cast<double>(longest_.size());
        return is_worth_it ? std::min(second_longest, max_slack_) : 0;
    }

private:
    static constexpr double max_stall_seconds = 0.3;

    double& longest_at(std::int64_t second) {
        return longest_[static_cast<std::size_t>(second) % longest_.size()];
    }
    [[nodiscard]] double delay_at(std::int64_t age) const {
        return age >= std::ssize(longest_)
                   ? 0
                   : longest_[static_cast<std::size_t>(second_ + std::ssize(longest_) - age) %
                              longest_.size()];
    }

    double tick_rate_;
    double tolerated_;
    double max_slack_;
    /// The longest delay in each of the last seconds, of which the newest is `second_`.
    std::array<double, 40> longest_{};
    std::int64_t second_ = 0;
};

} // namespace entangle::client
