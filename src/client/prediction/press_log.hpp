#pragma once

#include "base/ring.hpp"

#include <entangle/ids.hpp>

namespace entangle::client {

/// The latest ticks that took a press. After a jump back, a tick may take another.
class PressLog {
public:
    explicit PressLog(std::size_t remembered) : remembered_{remembered} {}

    void add(Tick tick) {
        highest_ = std::max(highest_, tick);
        ticks_.reserve(remembered_);
        ticks_.pop(ticks_.size() == remembered_ ? 1 : 0);
        ticks_.push(tick);
    }
    void clear() { ticks_.clear(); }

    /// How often the tick has taken a press.
    [[nodiscard]] std::uint32_t count(Tick tick) const {
        std::uint32_t found = 0;
        for (std::size_t index = 0; tick <= highest_ && index < ticks_.size(); ++index) {
            found += ticks_[index] == tick ? 1U : 0U;
        }
        return found;
    }

private:
    std::size_t remembered_;
    base::Ring<Tick> ticks_;
    Tick highest_{};
};

} // namespace entangle::client
