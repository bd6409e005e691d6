#pragma once

#include "protocol/inputs.hpp"
#include "world/column.hpp"

namespace entangle::world {

/// Keeps the presses of an input until ticks take them, one of each key to a tick. Without it, a
/// game that sets the input twice between ticks would lose the first one's presses.
class PressLatch {
public:
    /// What a tick has taken.
    struct Taken {
        bool any = false;
        /// For a press that latches fields: what the player saw as the key went down.
        std::optional<protocol::Sight> sight;
    };

    void add(const schema::Type& type, const void* input, const protocol::Sight& sight = {});
    /// Sets one kept press of each key in the tick's input, and the fields that those latch.
    /// Presses that latch, and were given at different moments, take a tick each.
    Taken move_into(const schema::Type& type, std::byte* input);
    /// Lets a tick pass without a press. Returns false, and does not, if many presses wait already.
    bool skip_tick();

    [[nodiscard]] bool is_waiting() const {
        return std::ranges::any_of(keys_, [](const Key& key) { return key.waiting > 0; });
    }
    /// Calls `visit(input)` for each that a waiting press keeps.
    void each_kept(const auto& visit) const {
        for (const Key& key : keys_) {
            for (std::size_t index = 0; index < key.moments.size(); ++index) {
                visit(key.moments[index].input[0]);
            }
        }
    }

private:
    /// A game that presses faster than it ticks must not build up a backlog without end.
    static constexpr unsigned max_waiting = 16;

    /// The call of `add` in which a key went down.
    struct Moment {
        /// 0 until `input` has been made.
        std::uint64_t number = 0;
        Objects input;
        protocol::Sight sight;
    };

    struct Key {
        unsigned waiting = 0;
        bool down = false;
        /// One for each waiting press, if the key latches fields.
        base::Ring<Moment> moments;
    };

    std::vector<Key> keys_;
    std::uint64_t calls_ = 0;
};

} // namespace entangle::world
