#include "server/select/budget_selector.hpp"

#include "server/encode/addressing_chooser.hpp"

namespace entangle::server {
namespace {

/// Marks a ranked item as the index of a group, and not a slot.
constexpr std::uint32_t group_flag = 1U << 31U;
/// Selection goes on past a record that does not fit, in case a smaller one does, this many times.
constexpr int max_misses = 3;
/// No transfer starts while this many bytes of others are still on their way.
constexpr std::size_t max_transfer_backlog = 256 * std::size_t{1024};
/// Tells how to write addresses, and how many records to encode at first. A spawn is longer, so it
/// also bounds how many of those a send can hold.
constexpr std::size_t typical_record_bits = 24;

bool is_group(std::uint32_t item) {
    return (item & group_flag) != 0;
}

} // namespace

bool BudgetSelector::pack_best(const EncodeContext& context, RecordPacker& packer,
                               const BitBudget& budget, connection::Outbox& outbox,
                               Demand& demand) {
    context_ = &context;
    packer_ = &packer;
    outbox_ = &outbox;
    demand_ = &demand;
    reserved_ = 0;
    // Spawns that are passed over take no room, and more of them may follow.
    const SlotIndex highest =
        rank(budget.total / typical_record_bits + max_misses +
             2 * std::exchange(context.scope.priorities().awaiting_transfer, 0));
    const std::size_t expected = std::min(ranking_.size(), budget.total / typical_record_bits);
    // Sparse addresses cost a fixed amount each, plus a share of the sum of their gaps, which is at
    // most `highest`. So the size of a selection is known before it is put in slot order.
    const Addressing addressing{
        true, order_for(highest - std::min<std::size_t>(highest, expected), expected), true};
    packer.restart(budget, addressing);

    bool complete = context.scope.priorities().spawns.empty();
    const auto groups = packer.groups();
    if (!groups.empty() && groups[0].predicted) {
        complete &= select_group(groups[0].slots) || packer.pack_in_pieces(groups[0].slots, 0) ||
                    transfer(groups[0].slots);
    }
    reserved_ = (highest >> addressing.order) + 1 +
                (groups.empty() ? 0 : packer.chunks().address_bits(highest + 1, highest));
    complete &= select_by_priority();
    return packer.pack_selected() && complete;
}

/// Gives the ranking all that is due, and returns the highest single slot.
SlotIndex BudgetSelector::rank(std::size_t max_spawns) {
    ClientScope& scope = context_->scope;
    std::size_t highest = 0;
    const auto add = [&](std::size_t block, Bits slots) {
        if (const Bits ready = scope.find_ready(block, slots, context_->history); ready != 0) {
            ranking_.add_slots(block, ready);
            highest = std::max(highest, block * 64 + wire::bits_for(ready) - 1);
        }
    };
    ranking_.begin(*context_, max_spawns);
    for (std::size_t block = 0; block < scope.blocks().size(); ++block) {
        const Block& bits = scope.blocks()[block];
        add(block, bits.singles() & ~scope.priorities().spawns.refresh(block, bits));
    }
    while (const std::optional<SlotIndex> slot = ranking_.take_queued()) {
        add(*slot / 64, bit_of(*slot));
    }
    for (std::uint32_t index = 0; index < packer_->groups().size(); ++index) {
        if (!packer_->groups()[index].predicted) {
            ranking_.add_group(index | group_flag, packer_->groups()[index].slots);
        }
    }
    return static_cast<SlotIndex>(highest);
}

/// Returns whether all that it tried went out.
bool BudgetSelector::select_by_priority() {
    bool complete = true;
    int misses = 0;
    const std::size_t room_at_head = packer_->chunks().remaining();
    std::size_t index = 0;
    for (std::size_t encoded = 0; index < ranking_.size() && misses < max_misses; ++index) {
        const std::span<const std::uint32_t> items = ranking_.from(index);
        if (index >= encoded) {
            encoded = index + encode_likely(items, index);
        }
        if (const std::size_t count = select(items.first(std::min(items.size(), encoded - index)));
            count > 0) {
            index += count - 1;
            continue;
        }
        const std::uint32_t item = items[0];
        const auto slots =
            is_group(item) ? packer_->groups()[item & ~group_flag].slots : items.first(1);
        const bool is_long = tried_bits_ > packer_->chunks().capacity();
        if (is_group(item) ? select_group(slots)
                           : is_long && packer_->pack_in_pieces(slots, reserved_)) {
            continue;
        }
        // In a list of its own, a group's addresses may be shorter.
        if (index == 0 && is_group(item) && packer_->pack_in_pieces(slots, 0)) {
            continue;
        }
        // What does not fit even at the head of the queue never will.
        const bool too_large = index == 0 || is_too_large(slots, room_at_head);
        if (!too_large) {
            complete = false;
            ++misses;
        } else if (!transfer(slots)) {
            complete = false;
            ++context_->scope.priorities().awaiting_transfer;
        }
    }
    ranking_.end(index);
    return complete;
}

/// Encodes as many of the first items as are likely to fit, going by the size of those `selected`
/// so far, and stopping at a group. Returns how many.
std::size_t BudgetSelector::encode_likely(std::span<const std::uint32_t> items,
                                          std::size_t selected) {
    const std::size_t remaining = packer_->chunks().remaining();
    const std::size_t left = remaining - std::min(remaining, reserved_);
    const std::size_t likely =
        selected == 0 ? left / typical_record_bits : left * selected / reserved_;
    items = items.first(std::min({likely + max_misses, DeltaEncoder::batch_size, items.size()}));
    const std::span singles{items.begin(), std::ranges::find_if(items, is_group)};
    beats_.encode(*context_, singles, packer_->records());
    beats_.note_demand(*context_, singles, *demand_);
    return singles.size();
}

std::size_t BudgetSelector::select(std::span<const SlotIndex> slots) {
    RecordPacker& packer = *packer_;
    const std::size_t here = packer.chunks().remaining_here();
    const std::size_t address = packer.chunks().addressing().order + 1;
    // At order 0, the bit that ends each gap is already counted in the sum of the gaps.
    const std::size_t counted = address == 1 ? 1 : 0;
    std::size_t count = 0;
    for (const SlotIndex slot : slots) {
        const std::size_t bits = packer.records().size_of(slot, true) + address;
        if (reserved_ + bits > here && !packer.chunks().has_room_for(bits, reserved_)) {
            tried_bits_ = bits;
            break;
        }
        reserved_ += bits - counted;
        packer.select(slot);
        ++count;
    }
    return count;
}

bool BudgetSelector::select_group(std::span<const SlotIndex> slots) {
    tried_bits_ = packer_->encode_group(slots);
    return packer_->pack_group(slots, tried_bits_, reserved_);
}

/// Whether what was last tried has no hope of a later place at the head of the queue.
bool BudgetSelector::is_too_large(std::span<const SlotIndex> slots,
                                  std::size_t room_at_head) const {
    return tried_bits_ > packer_->chunks().capacity() &&
           (tried_bits_ > room_at_head || context_->scope.keeps_losing_pieces(slots));
}

bool BudgetSelector::transfer(std::span<const SlotIndex> slots) {
    if (outbox_->queued(connection::Channel::bulk) > max_transfer_backlog) {
        return false;
    }
    const SnapshotHistory& history = context_->history;
    const Acknowledgements& acks = context_->scope.acks();
    wire::BitWriter out;
    TransferHeader{history.newest(), acks.horizon_snapshot(), acks.horizon_sequence()}.write(out);
    packer_->write_list(slots, out);

    const std::uint32_t message = outbox_->push(connection::Channel::bulk, out.bytes(), {});
    for (const SlotIndex slot : slots) {
        const EntityIndex entity = context_->scope.entities()[slot];
        context_->scope.begin_transfer(
            {message, history.newest(), slot,
             entity == none ? NetId::invalid : history.info(entity).ref.id,
             context_->scope.acked(slot)});
    }
    return true;
}

} // namespace entangle::server
