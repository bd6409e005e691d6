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

void Dither::pick_beat(std::uint32_t packets) {
    const bool is_lossy = --lossy_sends_ > 0;
    const bool had_several = packets > (wants_spacer_ ? 2U : 1U);
    phase_ += golden_step;
    is_in_step_ = is_in_step_ && is_lossy;
    is_offbeat_ = is_lossy && phase_ < third_of_turn;
    wants_spacer_ = is_in_step_ && is_offbeat_ && had_several;
}

bool Dither::holds_back(Mark mark, Duration early) {
    if (!held_until_ && early <= std::max(longest_burst, longest_burst_sends * send_interval_)) {
        // The news may have come early or late, so that the right wait leads to the same beat
        // again. Successive retries therefore wait once, twice and not at all, and then by chance.
        const int times = mark.retries < most_retries ? (mark.retries - suspect_retries + 1) % 3
                                                      : static_cast<int>(random_() % 3);
        held_until_ = last_packet_ + times * early - send_interval_ / 2;
    }
    if (!may_hold_ || last_packet_ >= held_until_) {
        held_until_.reset();
    }
    return held_until_.has_value();
}

void Dither::lost(Mark mark) {
    std::uint8_t& next = next_retries_[mark.place];
    next = std::max(next, static_cast<std::uint8_t>(std::min(mark.retries + 1, most_retries)));
    lossy_sends_ = remembered_sends;
    is_in_step_ = is_in_step_ || mark.is_suspect();
}

} // namespace entangle::connection
