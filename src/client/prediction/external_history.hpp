#pragma once

#include "base/ring.hpp"

#include <entangle/client.hpp>

namespace entangle::client {

/// What the game's `ExternalState` has saved in the ticks that a replay may yet start from.
class ExternalHistory {
public:
    explicit ExternalHistory(const ExternalState& state) : state_{&state} {}

    /// After each step, or replay, of a tick. At most `depth` ticks are kept.
    void save(Tick tick, std::size_t depth) {
        if (!state_->save) {
            return;
        }
        while (!saved_.empty() && saved_.back().tick >= tick) {
            saved_.pop_back();
        }
        saved_.pop(saved_.size() >= depth ? 1 : 0);
        Saved& newest = saved_.push_recycled();
        newest.tick = tick;
        newest.bytes.clear();
        state_->save(newest.bytes);
    }

    /// A tick that was never stepped has no state, so the game's stays as it is.
    void restore(Tick tick) const {
        for (std::size_t index = 0; state_->restore && index < saved_.size(); ++index) {
            if (saved_[index].tick == tick) {
                state_->restore(saved_[index].bytes);
            }
        }
    }

    void forget_before(Tick tick) {
        while (!saved_.empty() && saved_.front().tick < tick) {
            saved_.pop();
        }
    }
    void clear() { saved_.clear(); }

private:
    struct Saved {
        Tick tick{};
        std::vector<std::byte> bytes;
    };

    const ExternalState* state_;
    /// In order of their ticks.
    base::Ring<Saved> saved_;
};

} // namespace entangle::client
