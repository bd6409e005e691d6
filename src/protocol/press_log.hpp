#pragma once

#include "base/ring.hpp"

#include <entangle/ids.hpp>

namespace entangle::protocol {

/// The ticks of an input's latest presses. After a jump back, a tick may get a second press. Both
/// sides see the same presses in the same order, and so can give that one's spawns other keys.
class PressLog {
public:
    /// Returns how many earlier presses were given for the tick.
    std::uint32_t add(Tick tick) {
        std::uint32_t repeats = 0;
        for (std::size_t index = 0; tick <= highest_ && index < ticks_.size(); ++index) {
            repeats += ticks_[index] == tick ? 1U : 0U;
        }
        highest_ = std::max(highest_, tick);
        ticks_.reserve(remembered);
        ticks_.pop(ticks_.size() == remembered ? 1 : 0);
        ticks_.push(tick);
        return repeats;
    }

private:
    static constexpr std::size_t remembered = 128;

    base::Ring<Tick> ticks_;
    Tick highest_{};
};

} // namespace entangle::protocol
