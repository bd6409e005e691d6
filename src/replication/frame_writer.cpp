#include "replication/frame_writer.hpp"

#include "replication/address_census.hpp"

namespace entangle::replication {
namespace {

/// Fewer are quicker to pack again than to look up.
constexpr std::size_t min_reused_records = 32;

} // namespace

bool FrameWriter::write(RecordWriter& writer, const Room& room, connection::Outbox& outbox) {
    writer_ = &writer;
    outbox_ = &outbox;
    reserved_ = 0;
    writer.find_relinks();
    units_.collect(writer.view(), writer.store());
    // A client that was short of room in the last frame most likely is again.
    const bool complete = (!writer.view().trimmed() && write_all(room)) || write_ranked(room);
    packer_.finish();
    return complete;
}

bool FrameWriter::write_all(const Room& room) {
    View& view = writer_->view();
    drafts_.begin(*writer_);
    choices_.resize(view.blocks().size());
    AddressCensus census;
    std::size_t batched = 0;
    std::size_t drafted = 0;
    for (std::size_t block = 0; block < choices_.size(); ++block) {
        const View::Block& bits = view.blocks()[block];
        const Bits steady = bits.singles() & bits.steady() & ~bits.in_transit;
        const Bits shared = writer_->table() ? steady : 0;
        const Bits own = view.check_ready(block, bits.singles() & ~shared, writer_->store());
        choices_[block] = {shared | own, shared};
        census.add(block, steady | own);
        each_slot(block, own, [&](SlotIndex slot) { batch_[batched++] = slot; });
        if (batched >= UpdateCoder::batch_size || block + 1 == choices_.size()) {
            // Every record takes a bit at least, so the rest need not be coded to know.
            if (drafted += batched; drafted > room.total) {
                return false;
            }
            drafts_.code({batch_.data(), std::exchange(batched, 0)});
        }
    }
    packer_.begin(room, census.best());
    return std::ranges::all_of(units_.due(),
                               [&](const Units::Unit& unit) { return add_unit(unit.slots); }) &&
           pack_choices();
}

bool FrameWriter::pack_choices() {
    for (std::size_t block = 0; block < choices_.size(); ++block) {
        if (choices_[block].slots != 0 && !pack_block(block)) {
            return false;
        }
    }
    return true;
}

bool FrameWriter::pack_block(std::size_t block) {
    View& view = writer_->view();
    const auto [slots, shared] = choices_[block];
    const bool is_reusable = slots == shared && wire::count_bits(slots) >= min_reused_records;
    const PackedBlocks::Key key{writer_->store().frame(), writer_->table().number(),
                                packer_.addressing(), slots};
    if (const BitSpan packed = is_reusable ? packed_.find(block, key, view) : BitSpan{};
        packed.size > 0 && packer_.add_packed(block, slots, packed)) {
        return true;
    }
    if (shared != 0) {
        drafts_.take_shared(block, shared);
    }
    Bits left = slots & ~packer_.add_short(block, slots, drafts_.by_slot(), true);
    if (left == 0 && is_reusable) {
        packed_.keep(block, key, view, packer_.last_packed());
    }
    while (left != 0) {
        const SlotIndex slot = lowest_slot(block, left);
        // The table has no record for an entity that has stopped, or needs more than an update.
        if (!drafts_.by_slot()[slot] &&
            view.check_ready(block, bit_of(slot), writer_->store()) != 0) {
            drafts_.code({&slot, 1});
        }
        if (drafts_.by_slot()[slot] && !pack(slot)) {
            return false;
        }
        if (left &= left - 1; left != 0) {
            left &= ~packer_.add_short(block, left, drafts_.by_slot(), false);
        }
    }
    return true;
}

bool FrameWriter::pack(SlotIndex slot) {
    const Coded record = drafts_.by_slot()[slot];
    return record.is_short() ? packer_.add(slot, record)
                             : packer_.add(slot, drafts_.locate(record));
}

bool FrameWriter::has_room_for(std::size_t bits) const {
    const std::size_t needed = reserved_ + bits;
    if (needed <= packer_.remaining_here()) {
        return true;
    }
    const std::size_t chunks = (needed - packer_.remaining_here()) / packer_.capacity() + 1;
    return bits <= packer_.capacity() &&
           needed + chunks * packer_.chunk_cost() <= packer_.remaining();
}

bool FrameWriter::add_unit(std::span<const SlotIndex> slots) {
    drafts_.code(slots);
    tried_bits_ = Addressing::max_bits;
    for (SlotIndex next = slots[0]; const SlotIndex slot : slots) {
        tried_bits_ +=
            drafts_.size_of(slot) + packer_.address_bits(std::exchange(next, slot + 1), slot);
    }
    return has_room_for(tried_bits_) && packer_.reserve(tried_bits_) &&
           std::ranges::all_of(slots, [&](SlotIndex slot) { return pack(slot); });
}

} // namespace entangle::replication
