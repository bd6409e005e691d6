#include "server/encode/record_packer.hpp"

#include "server/encode/addressing_chooser.hpp"
#include "server/encode/splice.hpp"

namespace entangle::server {
namespace {

/// Fewer records are quicker to pack again than to look up.
constexpr std::size_t min_reused_records = 32;

} // namespace

void RecordPacker::begin(const EncodeContext& context) {
    context_ = &context;
    context.scope.find_relinks(context.history, [&](NetRef ref) {
        const interest::Watcher* target = context.scopes.find_in_snapshot(context.viewer, ref);
        return target != nullptr ? target->slot : none;
    });
    groups_.collect(context.scope, context.history);
}

Bits RecordPacker::select_due(std::size_t block, std::size_t& ops) {
    ClientScope& scope = context_->scope;
    const Block& bits = scope.blocks()[block];
    const Bits singles = bits.singles();
    if (singles == 0) {
        selected_[block] = {};
        return 0;
    }
    // A steady slot is due if the shared table has a record for it, so it needs no other check.
    Bits shared = context_->table ? bits.shareable() : 0;
    if (shared == singles && wire::count_bits(shared) >= min_reused_records) {
        if (const auto packed = packed_.find(key_of(block, shared), scope)) {
            selected_[block] = {shared, true, true};
            ops += packed->ops;
            return 0;
        }
    }
    shared &= shared == 0 ? 0 : ~records_.take_shared(block, shared);
    is_all_shared_ &= shared == singles;
    const Bits turns = bits.slow == 0 ? 0 : records_.take_shared_turns(block);
    const Bits own = scope.find_ready(block, singles & ~shared & ~turns, context_->history);
    selected_[block] = {shared | turns | own, shared == singles};
    return own;
}

bool RecordPacker::pack_all(const BitBudget& budget) {
    records_.begin(*context_);
    selected_.resize(context_->scope.blocks().size());
    is_all_shared_ = false;
    if (is_scattered()) {
        return pack_scattered(budget);
    }
    is_all_shared_ = groups().empty();
    AddressingChooser addressing;
    std::size_t ops = 0;
    std::size_t batched = 0;
    std::size_t encoded = 0;
    for (std::size_t block = 0; block < selected_.size(); ++block) {
        each_slot(block, select_due(block, ops), [&](SlotIndex slot) { batch_[batched++] = slot; });
        addressing.add(block, selected_[block].slots);
        if (batched >= DeltaEncoder::batch_size || block + 1 == selected_.size()) {
            // Every record takes at least one bit, so this many cannot fit.
            if (encoded += batched; encoded > budget.total) {
                return false;
            }
            records_.encode({batch_.data(), std::exchange(batched, 0)});
        }
    }
    for (std::size_t block = 0; block < selected_.size(); ++block) {
        const Selected& selected = selected_[block];
        ops += selected.is_packed || selected.slots == 0
                   ? 0
                   : records_.count_ops(block, selected.slots);
    }
    chunks_.begin(budget, addressing.best(ops));
    return pack_groups() && pack_selected();
}

bool RecordPacker::is_scattered() const {
    if (context_->scope.pacing().is_in_use()) {
        return false;
    }
    const std::span<const Block> blocks = context_->scope.blocks();
    const std::size_t most =
        std::min(SlotList::capacity, SlotList::usual_per_block * blocks.size());
    std::size_t count = 0;
    for (const Block& block : blocks) {
        if (count += wire::count_bits(block.singles()); count > most) {
            return false;
        }
    }
    return true;
}

bool RecordPacker::pack_scattered(const BitBudget& budget) {
    ClientScope& scope = context_->scope;
    const std::span<const Block> blocks = scope.blocks();
    RecordBits* const records = records_.by_slot();
    AddressingChooser addressing;
    base::with_simd([&] {
        listed_.clear();
        for (std::size_t block = 0; block < blocks.size(); ++block) {
            selected_[block] = {};
            listed_.add(block, context_->table ? blocks[block].shareable() : 0);
        }
        for (const SlotIndex slot : listed_.slots()) {
            records[slot] = context_->table[scope.entities()[slot]];
            selected_[slot / 64].slots |= Bits{static_cast<bool>(records[slot])} << slot % 64;
        }
        listed_.clear();
        unshared_.clear();
        for (std::size_t block = 0; block < blocks.size(); ++block) {
            Bits& slots = selected_[block].slots;
            const Bits own =
                scope.find_ready(block, blocks[block].singles() & ~slots, context_->history);
            unshared_.add(block, own);
            listed_.add(block, slots |= own);
            addressing.add(block, slots);
        }
    });
    records_.encode(unshared_.slots());
    const auto ops = std::ranges::count_if(listed_.slots(),
                                           [&](SlotIndex slot) { return records[slot].has_op(); });
    chunks_.begin(budget, addressing.best(static_cast<std::size_t>(ops)));
    return pack_groups() && (chunks_.add_all(listed_.slots(), records_) || pack_selected());
}

bool RecordPacker::pack_groups() {
    return std::ranges::all_of(groups(), [&](const AtomicGroups::Members& group) {
        return pack_group(group.slots, encode_group(group.slots), 0);
    });
}

void RecordPacker::restart(const BitBudget& budget, Addressing addressing) {
    chunks_.begin(budget, addressing);
    records_.begin(*context_);
    selected_.assign(context_->scope.blocks().size(), {});
}

std::size_t RecordPacker::encode_group(std::span<const SlotIndex> slots) {
    records_.encode(slots);
    std::size_t bits = Addressing::max_bits;
    for (SlotIndex next = slots[0]; const SlotIndex slot : slots) {
        bits += records_.size_of(slot, chunks_.addressing().terse) +
                chunks_.address_bits(std::exchange(next, slot + 1), slot);
    }
    return bits;
}

bool RecordPacker::pack_group(std::span<const SlotIndex> slots, std::size_t bits,
                              std::size_t reserved) {
    if (bits > chunks_.capacity()) {
        return pack_in_pieces(slots, reserved);
    }
    return chunks_.has_room_for(bits, reserved) && chunks_.reserve(bits) &&
           std::ranges::all_of(slots, [&](SlotIndex slot) { return chunks_.add(slot, records_); });
}

bool RecordPacker::pack_in_pieces(std::span<const SlotIndex> slots, std::size_t reserved) {
    if (context_->scope.keeps_losing_pieces(slots)) {
        return false;
    }
    list_.clear();
    write_list(slots, list_);
    return chunks_.add_pieces(list_, slots, reserved);
}

void RecordPacker::write_list(std::span<const SlotIndex> slots, wire::BitWriter& out) const {
    AddressingChooser chooser;
    std::size_t ops = 0;
    for (std::size_t index = 0; index < slots.size();) {
        const std::size_t block = slots[index] / 64;
        Bits bits = 0;
        for (; index < slots.size() && slots[index] / 64 == block; ++index) {
            bits |= bit_of(slots[index]);
        }
        chooser.add(block, bits);
        ops += records_.count_ops(block, bits);
    }
    const Addressing addressing = chooser.best(ops);
    put_opening(out, addressing);
    Splice::put_all(out, addressing, 0, slots, records_.by_slot(),
                    [&](RecordBits record) { return records_.locate(record); });
    addressing.put_end(out);
}

bool RecordPacker::pack_selected() {
    for (std::size_t block = 0; block < selected_.size(); ++block) {
        if (selected_[block].slots != 0 && !pack_block(block)) {
            return false;
        }
    }
    return true;
}

bool RecordPacker::pack_block(std::size_t block) {
    const auto [slots, is_common, is_packed] = selected_[block];
    if (is_packed) {
        const auto packed = packed_.find_again(key_of(block, slots));
        if (packed && packed->addressing == chunks_.addressing() &&
            chunks_.add_packed(block, slots, packed->records)) {
            return true;
        }
        records_.take_shared(block, slots);
    }
    if (!chunks_.add_block(block, slots, records_)) {
        return pack_across(block, slots);
    }
    if (is_common && wire::count_bits(slots) >= min_reused_records) {
        packed_.keep(
            key_of(block, slots), context_->scope,
            {chunks_.addressing(), records_.count_ops(block, slots), chunks_.last_packed()});
    }
    return true;
}

bool RecordPacker::pack_across(std::size_t block, Bits slots) {
    for (; slots != 0; slots &= slots - 1) {
        const std::size_t chunks = chunks_.chunks().size();
        if (!chunks_.add(lowest_slot(block, slots), records_)) {
            return false;
        }
        if (const Bits rest = slots & (slots - 1); rest != 0 && chunks_.chunks().size() > chunks &&
                                                   chunks_.add_block(block, rest, records_)) {
            break;
        }
    }
    return true;
}

} // namespace entangle::server
