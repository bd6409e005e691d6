#include "server/encode/record_packer.hpp"

#include "server/encode/addressing_chooser.hpp"

namespace entangle::server {
namespace {

/// Fewer records are quicker to pack again than to look up.
constexpr std::size_t min_reused_records = 32;

} // namespace

void RecordPacker::begin(const EncodeContext& context) {
    context_ = &context;
    context.scope.find_relinks(context.history, [&](NetRef ref) {
        const interest::Watcher* target = context.scopes.find_watcher(context.viewer, ref);
        return target != nullptr ? target->slot : none;
    });
    groups_.collect(context.scope, context.history);
}

bool RecordPacker::pack_all(const BitBudget& budget) {
    ClientScope& scope = context_->scope;
    records_.begin(*context_);
    selected_.resize(scope.blocks().size());
    records_.take_shared_turns(turns_);
    AddressingChooser addressing;
    std::size_t batched = 0;
    std::size_t encoded = 0;
    for (std::size_t block = 0; block < selected_.size(); ++block) {
        // A steady slot is due if the shared table has a record for it, so it needs no other check.
        const Block& bits = scope.blocks()[block];
        const Bits steady = bits.singles() & bits.steady() & ~bits.in_transfer & ~bits.slow;
        const Bits shared = context_->table ? steady : 0;
        const Bits turns = turns_.empty() ? 0 : turns_[block];
        const Bits own =
            scope.find_ready(block, bits.singles() & ~shared & ~turns, context_->history);
        selected_[block] = {shared | turns | own, shared};
        addressing.add(block, steady | turns | own);
        each_slot(block, own, [&](SlotIndex slot) { batch_[batched++] = slot; });
        if (batched >= DeltaEncoder::batch_size || block + 1 == selected_.size()) {
            // Every record takes at least one bit, so this many cannot fit.
            if (encoded += batched; encoded > budget.total) {
                return false;
            }
            records_.encode({batch_.data(), std::exchange(batched, 0)});
        }
    }
    chunks_.begin(budget, addressing.best());
    const auto fits = [&](const AtomicGroups::Members& group) {
        return pack_group(group.slots, encode_group(group.slots), 0);
    };
    return std::ranges::all_of(groups(), fits) && pack_selected();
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
        bits += records_.size_of(slot) + chunks_.address_bits(std::exchange(next, slot + 1), slot);
    }
    return bits;
}

bool RecordPacker::pack_group(std::span<const SlotIndex> slots, std::size_t bits,
                              std::size_t reserved) {
    if (bits > chunks_.capacity()) {
        return pack_in_pieces(slots, reserved);
    }
    return chunks_.has_room_for(bits, reserved) && chunks_.reserve(bits) &&
           std::ranges::all_of(slots, [&](SlotIndex slot) { return pack(slot); });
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
    for (std::size_t index = 0; index < slots.size();) {
        const std::size_t block = slots[index] / 64;
        Bits bits = 0;
        for (; index < slots.size() && slots[index] / 64 == block; ++index) {
            bits |= bit_of(slots[index]);
        }
        chooser.add(block, bits);
    }
    const Addressing addressing = chooser.best();
    put_opening(out, addressing);
    for (SlotIndex next = 0; const SlotIndex slot : slots) {
        addressing.put_address(out, std::exchange(next, slot + 1), slot);
        if (const RecordBits record = records_.by_slot()[slot]; record.is_short()) {
            out.put(record.bits(), record.size());
        } else {
            const BitSpan bits = records_.locate(record);
            out.append(bits.source, bits.from, bits.size);
        }
    }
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
    ClientScope& scope = context_->scope;
    const auto [slots, shared] = selected_[block];
    const bool is_reusable = slots == shared && wire::count_bits(slots) >= min_reused_records;
    const PackedBlocks::Key key{context_->history.newest(), context_->table.number(),
                                chunks_.addressing(), slots};
    if (const BitSpan packed = is_reusable ? packed_.find(block, key, scope) : BitSpan{};
        packed.size > 0 && chunks_.add_packed(block, slots, packed)) {
        return true;
    }
    if (shared != 0) {
        records_.take_shared(block, shared);
    }
    Bits left = slots & ~chunks_.add_short(block, slots, records_.by_slot());
    if (left == 0 && is_reusable) {
        packed_.keep(block, key, scope, chunks_.last_packed());
    }
    // `add_short` stops at a missing or long record, or a full chunk. That slot is handled alone.
    while (left != 0) {
        const SlotIndex slot = lowest_slot(block, left);
        if (!records_.by_slot()[slot] &&
            scope.find_ready(block, bit_of(slot), context_->history) != 0) {
            records_.encode({&slot, 1});
        }
        if (records_.by_slot()[slot] && !pack(slot)) {
            return false;
        }
        if (left &= left - 1; left != 0) {
            left &= ~chunks_.add_short(block, left, records_.by_slot());
        }
    }
    return true;
}

bool RecordPacker::pack(SlotIndex slot) {
    const RecordBits record = records_.by_slot()[slot];
    return record.is_short() ? chunks_.add(slot, record)
                             : chunks_.add(slot, records_.locate(record));
}

} // namespace entangle::server
