#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace entangle::client {

/// What one of the client's clocks adds to local time, in ticks, and the samples that it steers by.
/// The offset follows its target by running a little fast or slow, or jumps if it is far off.
class SteeredOffset {
public:
    struct Settings {
        /// The samples kept. A count and not a time, so that an outage does not drop them all.
        std::size_t max_samples = 0;
        /// The most that the clock may run fast, and slow, as fractions of real time.
        double faster = 0;
        double slower = 0;
        /// In ticks: the error at which the clock jumps, and the time to close a smaller error.
        double jump = 0;
        double response = 0;
    };

    explicit SteeredOffset(Settings settings) : settings_{settings} {}

    void add_sample(double offset) {
        samples_.erase(samples_.begin(), samples_.begin() + (is_full() ? 1 : 0));
        samples_.push_back(offset);
    }

    void lower_last_sample(double offset) { samples_.back() = std::min(samples_.back(), offset); }

    /// Moves the offset towards `target`, or else back by `brake`. Returns whether it jumped. It
    /// may be `spare` further ahead than usual before it jumps back.
    bool steer(double local, double target, double brake, double spare) {
        const double error = target - offset_;
        const auto last = std::exchange(last_, std::max(local, last_.value_or(local)));
        if (!last || error > settings_.jump || -error > settings_.jump + spare) {
            offset_ = target;
            return true;
        }
        const double elapsed = *last_ - *last;
        offset_ += brake > 0 ? -brake
                             : std::clamp(error * std::min(elapsed / settings_.response, 1.0),
                                          -settings_.slower * elapsed, settings_.faster * elapsed);
        return false;
    }

    [[nodiscard]] double offset() const { return offset_; }
    [[nodiscard]] bool is_full() const { return samples_.size() == settings_.max_samples; }
    [[nodiscard]] std::span<const double> samples() const { return samples_; }
    /// The last few samples, which tell what the link can do at present.
    [[nodiscard]] std::span<const double> recent_samples() const {
        return samples().last(std::min<std::size_t>(samples_.size(), 24));
    }

private:
    Settings settings_;
    std::vector<double> samples_;
    /// The local time of the last `steer`.
    std::optional<double> last_;
    double offset_ = 0;
};

} // namespace entangle::client
