#include "world/step/press_latch.hpp"

namespace entangle::world {

void PressLatch::add(const schema::Type& type, const void* input, const protocol::Sight& sight) {
    keys_.resize(type.presses.size());
    ++calls_;
    for (std::size_t index = 0; index < keys_.size(); ++index) {
        Key& key = keys_[index];
        const schema::Press& press = type.presses[index];
        const bool down = static_cast<const std::byte*>(input)[press.offset] != std::byte{0};
        // A key that is down in two calls in a row is one press, unless a tick came between.
        if (std::exchange(key.down, down) || !down || key.waiting == max_waiting) {
            continue;
        }
        ++key.waiting;
        if (!press.latches.empty()) {
            Moment& moment = key.moments.push_recycled();
            if (std::exchange(moment.number, calls_) == 0) {
                moment.input = Objects{type};
            }
            type.value->assign(moment.input[0], input);
            moment.sight = sight;
        }
    }
}

PressLatch::Taken PressLatch::move_into(const schema::Type& type, std::byte* input) {
    std::uint64_t oldest = calls_;
    for (const Key& key : keys_) {
        oldest = key.moments.empty() ? oldest : std::min(oldest, key.moments.front().number);
    }
    Taken taken;
    for (std::size_t index = 0; index < keys_.size(); ++index) {
        Key& key = keys_[index];
        key.down = false;
        if (key.waiting == 0 || (!key.moments.empty() && key.moments.front().number > oldest)) {
            continue;
        }
        --key.waiting;
        input[type.presses[index].offset] = std::byte{1};
        taken.any = true;
        if (!key.moments.empty()) {
            for (const detail::Latch& latch : type.presses[index].latches) {
                latch.copy(input, key.moments.front().input[0]);
            }
            taken.sight = key.moments.front().sight;
            key.moments.pop();
        }
    }
    return taken;
}

bool PressLatch::skip_tick() {
    if (std::ranges::any_of(keys_, [](const Key& key) { return key.waiting >= max_waiting / 2; })) {
        return false;
    }
    for (Key& key : keys_) {
        key.down = false;
    }
    return true;
}

} // namespace entangle::world
