#pragma once

#include "schema/catalog.hpp"

namespace entangle::world {

/// Keeps the presses of an input until ticks take them, one of each key to a tick. Without it, a
/// game that sets the input twice between ticks would lose the first one's presses.
class PressLatch {
public:
    void add(const schema::Type& type, const void* input) {
        keys_.resize(type.presses.size());
        for (std::size_t index = 0; index < keys_.size(); ++index) {
            Key& key = keys_[index];
            const bool down =
                static_cast<const std::byte*>(input)[type.presses[index]] != std::byte{0};
            // A key that is down in two calls in a row is one press, unless a tick came between.
            if (const bool was_down = std::exchange(key.down, down);
                down && !was_down && key.waiting < max_waiting) {
                ++key.waiting;
            }
        }
    }

    /// Sets one kept press of each key in the tick's input. Returns whether there was any.
    bool move_into(const schema::Type& type, std::byte* input) {
        bool any = false;
        for (std::size_t index = 0; index < keys_.size(); ++index) {
            keys_[index].down = false;
            if (keys_[index].waiting > 0) {
                --keys_[index].waiting;
                input[type.presses[index]] = std::byte{1};
                any = true;
            }
        }
        return any;
    }

    /// Lets a tick pass without a press. Returns false, and does not, if many presses wait already.
    bool skip_tick() {
        if (std::ranges::any_of(keys_,
                                [](const Key& key) { return key.waiting >= max_waiting / 2; })) {
            return false;
        }
        for (Key& key : keys_) {
            key.down = false;
        }
        return true;
    }

private:
    /// A game that presses faster than it ticks must not build up a backlog without end.
    static constexpr unsigned max_waiting = 16;

    struct Key {
        unsigned waiting = 0;
        bool down = false;
    };

    std::vector<Key> keys_;
};

} // namespace entangle::world
