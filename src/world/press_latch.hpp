#pragma once

#include "schema/catalog.hpp"

namespace entangle::world {

/// Keeps the presses of an input until a tick takes them. Without it, a game that sets the input
/// twice between ticks would lose the first one's presses.
class PressLatch {
public:
    void add(const schema::Type& type, const void* input) {
        offsets_.reserve(type.presses.size());
        for (const std::size_t offset : type.presses) {
            if (static_cast<const std::byte*>(input)[offset] != std::byte{0} &&
                std::ranges::count(offsets_, offset) == 0) {
                offsets_.push_back(offset);
            }
        }
    }

    /// Sets the kept presses in the tick's input, and forgets them.
    void move_into(std::byte* input) {
        for (; !offsets_.empty(); offsets_.pop_back()) {
            input[offsets_.back()] = std::byte{1};
        }
    }
    [[nodiscard]] bool empty() const { return offsets_.empty(); }

private:
    std::vector<std::size_t> offsets_;
};

} // namespace entangle::world
