// What of a view to load before it is needed.

#include "replication/view.hpp"

namespace entangle::replication {
namespace {

/// More would push the first out of the cache before they are used.
constexpr std::size_t prefetched_blocks = 32;

} // namespace

void View::prefetch_blocks() const {
    base::prefetch(blocks_.data(), std::min(blocks_.size(), prefetched_blocks) * sizeof(Block));
    packets_.prefetch();
    marks_.prefetch();
}

void View::prefetch_opening() const {
    base::prefetch(blocks_.data());
    base::prefetch(blocks_.data() + std::min(first_vacancy_, blocks_.size()), sizeof(Block));
}

void View::prefetch_closing(SlotIndex slot) const {
    base::prefetch_object(block_of(slot));
    base::prefetch(&entities_[slot]);
    base::prefetch(&slots_[slot]);
}

void View::prefetch_entities(const Store& store) const {
    for (std::size_t index = 0; !trimmed_ && index < std::min(blocks_.size(), prefetched_blocks);
         ++index) {
        const Block& block = blocks_[index];
        each_slot(index, block.singles() & ~block.steady() & ~block.special,
                  [&](SlotIndex slot) { base::prefetch(&store.state(entities_[slot])); });
    }
}

void View::prefetch_slots() const {
    constexpr SlotIndex line_slots = 16;
    for (std::size_t index = 0; index < std::min(blocks_.size(), prefetched_blocks); ++index) {
        const Block& block = blocks_[index];
        const Bits busy = block.awake | block.owed;
        for (SlotIndex first = 0; first < 64; first += line_slots) {
            const bool wanted = (busy >> first & wire::low_bits(line_slots)) != 0;
            base::prefetch(&entities_[wanted ? index * 64 + first : 0]);
        }
        if (trimmed_) {
            base::prefetch(&claims_[index * 64], wire::bits_for(busy) * sizeof(Claim));
            base::prefetch(&older_[index * 64], wire::bits_for(busy) * sizeof older_[0]);
        } else {
            each_slot(index, (busy & ~block.steady()) | block.ageing(),
                      [&](SlotIndex slot) { base::prefetch(&older_[slot]); });
        }
        each_slot(index, block.fresh | block.special,
                  [&](SlotIndex slot) { base::prefetch(&slots_[slot]); });
    }
}

} // namespace entangle::replication
