#include "prediction/clocks.hpp"

#include "wire/codes.hpp"

#include <cmath>
#include <limits>

namespace entangle::prediction {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// Windows hold a number of samples, not a time, so that an outage does not empty them.
constexpr std::size_t input_samples = 32;
constexpr std::size_t view_samples = 256;
/// The last few arrivals tell what the link can do at present.
constexpr std::size_t recent_samples = 24;

/// Inputs delayed by more than this beyond the quickest are given up on.
constexpr double max_input_spread_seconds = 0.25;

void add_to_window(base::Ring<double>& window, double sample, std::size_t size) {
    window.pop(window.size() == size ? 1 : 0);
    window.push() = sample;
}

} // namespace

bool SteeredOffset::steer(double now, double target) {
    const double error = target - offset_;
    const std::optional<double> last = std::exchange(last_, std::max(now, last_.value_or(now)));
    if (!last || std::abs(error) > limits_.jump) {
        offset_ = target;
        return true;
    }
    const double elapsed = *last_ - *last;
    offset_ += std::clamp(error * std::min(elapsed / limits_.response, 1.0),
                          -limits_.slower * elapsed, limits_.faster * elapsed);
    return false;
}

InputClock::InputClock(double tick_rate)
    : tick_rate_{tick_rate},
      offset_{{0.25, 0.05, std::max(0.3 * tick_rate, 4.0), 0.15 * tick_rate}} {}

std::uint16_t InputClock::stamp_of(double local) {
    return static_cast<std::uint16_t>(std::llround(local * stamps_per_tick));
}

void InputClock::report(std::uint16_t lead, double rough) {
    const std::int64_t stamps =
        wire::expand(lead, stamp_bits, std::llround(rough * stamps_per_tick));
    add_sample(static_cast<double>(stamps) / stamps_per_tick);
}

void InputClock::add_sample(double offset) {
    add_to_window(samples_, offset, input_samples);
}

bool InputClock::advance(double local, double loss) {
    double quickest = infinity;
    for (std::size_t index = samples_.size() - std::min(samples_.size(), recent_samples);
         index < samples_.size(); ++index) {
        quickest = std::min(quickest, samples_[index]);
    }
    const double limit = quickest + std::max(max_input_spread_seconds * tick_rate_, 2.0);
    double slowest = quickest;
    for (std::size_t index = 0; index < samples_.size(); ++index) {
        slowest = samples_[index] <= limit ? std::max(slowest, samples_[index]) : slowest;
    }
    // A tick's margin lets the next packet make up for a lost one.
    const double margin = loss > 0.12 ? 2.1 : 1.1;
    return offset_.steer(local, slowest + margin);
}

ViewClock::ViewClock(double tick_rate)
    : offset_{{0.04, 0.3, std::max(0.5 * tick_rate, 4.0), 0.1 * tick_rate}} {}

void ViewClock::arrived(double tick, double interval, double local) {
    add_to_window(samples_, (samples_.empty() ? tick - interval : newest_) - local, view_samples);
    newest_ = tick;
    target_.reset();
}

double ViewClock::target(double max_added) const {
    double best = -infinity;
    for (std::size_t index = samples_.size() - std::min(samples_.size(), recent_samples);
         index < samples_.size(); ++index) {
        best = std::max(best, samples_[index]);
    }
    // One straggler in a full window is let go, rather than delaying everything for it.
    double worst = best;
    double second_worst = best;
    for (std::size_t index = 0; index < samples_.size(); ++index) {
        if (const double sample = samples_[index]; sample >= best - max_added) {
            second_worst = std::min(second_worst, std::max(worst, sample));
            worst = std::min(worst, sample);
        }
    }
    constexpr double margin = 0.1;
    return (samples_.size() == view_samples ? second_worst : worst) - margin;
}

void ViewClock::advance(double local, double max_added) {
    if (samples_.empty()) {
        return;
    }
    target_ = target_ ? *target_ : target(max_added);
    const bool jumped = offset_.steer(local, *target_);
    tick_ = jumped ? local + offset_.offset() : std::max(tick_, local + offset_.offset());
}

} // namespace entangle::prediction
