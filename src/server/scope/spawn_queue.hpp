#pragma once

#include "server/scope/block.hpp"

namespace entangle::server {

/// Slots that a client lacks, and that are too far from their turn to be ranked at every send. Each
/// keeps the level of priority at which it was last ranked.
class SpawnQueue {
public:
    struct Entry {
        SlotIndex slot = 0;
        std::uint32_t level = 0;

        [[nodiscard]] bool goes_after(const Entry& other) const {
            return level != other.level ? level < other.level : slot > other.slot;
        }
    };

    [[nodiscard]] bool empty() const { return heap_.empty(); }

    void push(Entry entry) {
        queued_.resize(std::max<std::size_t>(queued_.size(), entry.slot / 64 + 1));
        queued_[entry.slot / 64] |= bit_of(entry.slot);
        heap_.push_back(entry);
        std::ranges::push_heap(heap_, &Entry::goes_after);
    }

    /// Takes out the slot that is next, if any.
    std::optional<SlotIndex> pop() {
        while (!heap_.empty()) {
            std::ranges::pop_heap(heap_, &Entry::goes_after);
            const SlotIndex slot = heap_.back().slot;
            heap_.pop_back();
            if (Bits& queued = queued_[slot / 64]; (queued & bit_of(slot)) != 0) {
                queued &= ~bit_of(slot);
                return slot;
            }
        }
        return std::nullopt;
    }

    /// Drops those of a block's slots that have since been sent, closed, grouped or hurried, and
    /// returns the rest.
    Bits refresh(std::size_t index, const Block& block) {
        return index >= queued_.size() ? 0
                                       : queued_[index] &= block.waiting & block.spawn_unacked &
                                                           ~block.grouped & ~block.hurried;
    }

    void clear() {
        heap_.clear();
        queued_.clear();
    }

private:
    /// It may still list slots that were dropped.
    std::vector<Entry> heap_;
    /// By block.
    std::vector<Bits> queued_;
};

} // namespace entangle::server
