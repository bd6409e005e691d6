#include "connection/dither.hpp"

#include <algorithm>

namespace entangle::connection {
namespace {

/// Loss that lasts longer than both is an outage, after which a wait gains nothing.
constexpr Duration longest_burst = std::chrono::milliseconds{500};
constexpr int longest_burst_sends = 4;
constexpr int remembered_sends = 32;
/// A turn of 16 bits divided by the golden ratio, whose multiples fall in step with no period.
constexpr std::uint16_t golden_step = 40'503;
constexpr std::uint16_t third_of_turn = 21'845;

} // namespace

void Dither::advance(double intervals) {
    hold_ -= std::chrono::duration_cast<Duration>(send_interval_ * intervals);
    lossy_sends_ = std::max(lossy_sends_ - 1, 0);
    phase_ += golden_step;
    is_in_step_ = is_in_step_ && lossy_sends_ > 0;
    is_offbeat_ = lossy_sends_ > 0 && phase_ < third_of_turn;
    const std::uint32_t filled = last_count_ - (wants_spacer_ && last_count_ > 0 ? 1 : 0);
    wants_spacer_ = is_in_step_ && is_offbeat_ && filled > 1;
}

bool Dither::holds_back(Duration early) {
    if (!is_holding_) {
        hold_ = early <= std::max(longest_burst, longest_burst_sends * send_interval_) ? early : Duration{};
    }
    is_holding_ = hold_ > send_interval_ / 2;
    return is_holding_;
}

void Dither::lost(Mark mark) {
    std::uint8_t& next = next_retries_[mark.place];
    next = std::max(next, static_cast<std::uint8_t>(std::min(mark.retries + 1, suspect_retries)));
    lossy_sends_ = remembered_sends;
    is_in_step_ = is_in_step_ || mark.is_suspect();
}

} // namespace entangle::connection
