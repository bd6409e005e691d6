#include "server/send/shared_lists.hpp"

namespace entangle::server {
namespace {

bool has_same_slots(const EncodeContext& context, ViewerIndex other) {
    return std::ranges::equal(context.scope.entities(), context.scopes[other].entities());
}

} // namespace

const ChunkWriter* SharedLists::find(const EncodeContext& context, const BitBudget& budget) const {
    const List& list = lists_[context.table.number()];
    const auto wants = [](const Block& block, Bits slots) {
        return block.singles() == slots && block.shareable() == slots;
    };
    const bool fits = context.table && list.snapshot == context.history.newest() &&
                      list.is_paced == context.scope.pacing().is_in_use() &&
                      budget.first == list.budget.first && budget.further == list.budget.further &&
                      budget.overhead == list.budget.overhead &&
                      budget.total >= list.budget.total &&
                      std::ranges::equal(context.scope.blocks(), list.slots, wants) &&
                      has_same_slots(context, list.viewer);
    return fits ? &list.chunks : nullptr;
}

void SharedLists::keep(const EncodeContext& context, const BitBudget& budget,
                       const ChunkWriter& chunks) {
    // Where clients see different things, no list is worth the copy. And close to the end of a
    // budget, how a list is cut depends on what is left.
    const ViewerIndex before = std::exchange(offered_, context.viewer);
    if (before == none || before == context.viewer || !has_same_slots(context, before) ||
        chunks.remaining() < budget.further) {
        return;
    }
    List& list = lists_[context.table.number()];
    list.snapshot = context.history.newest();
    list.viewer = context.viewer;
    list.is_paced = context.scope.pacing().is_in_use();
    list.budget = budget;
    list.budget.total -= chunks.remaining() - budget.further;
    list.slots.resize(context.scope.blocks().size());
    std::ranges::transform(context.scope.blocks(), list.slots.begin(), &Block::singles);
    list.chunks = chunks;
}

} // namespace entangle::server
