#include "replication/frame_writer.hpp"

namespace entangle::replication {
namespace {

/// Marks a ranked item as a unit rather than a slot.
constexpr std::uint32_t unit_flag = 1U << 31U;
/// Smaller records are tried after this many did not fit.
constexpr int max_misses = 3;
/// No transfer starts while this much is still on its way.
constexpr std::size_t max_transfer_backlog = 256 * std::size_t{1024};
/// Fewer are quicker to pack again than to look up.
constexpr std::size_t min_reused_records = 32;
/// Only for choosing how to write addresses.
constexpr std::size_t typical_record_bits = 24;

unsigned order_for(std::size_t skipped, std::size_t gaps) {
    return std::min(wire::bits_for(skipped / std::max<std::size_t>(gaps, 1) / 2),
                    Addressing::max_order);
}

/// Picks the cheaper way to address the slots that it is shown, block by block.
class AddressCensus {
public:
    void add(std::size_t block, Bits slots) {
        count_ += wire::count_bits(slots);
        runs_ += wire::count_bits(slots & ~(slots << 1U | std::exchange(carry_, slots >> 63U)));
        span_ = slots == 0 ? span_ : block * 64 + wire::bits_for(slots);
    }

    [[nodiscard]] Addressing best() const {
        const std::size_t skipped = span_ - count_;
        const unsigned gap_order = order_for(skipped, count_);
        const unsigned skip_order = order_for(skipped, runs_);
        const std::size_t sparse_bits = count_ * (gap_order + 1) + (skipped >> gap_order);
        return sparse_bits < runs_ * (skip_order + 5) ? Addressing{true, gap_order}
                                                      : Addressing{false, skip_order};
    }

private:
    std::size_t count_ = 0;
    std::size_t runs_ = 0;
    std::size_t span_ = 0;
    Bits carry_ = 1;
};

bool is_unit(std::uint32_t item) {
    return (item & unit_flag) != 0;
}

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

/// Returns the highest single slot.
SlotIndex FrameWriter::rank() {
    View& view = writer_->view();
    std::size_t highest = 0;
    ranking_.begin(*writer_);
    for (std::size_t block = 0; block < view.blocks().size(); ++block) {
        if (const Bits ready =
                view.check_ready(block, view.blocks()[block].singles(), writer_->store());
            ready != 0) {
            ranking_.add_slots(block, ready);
            highest = block * 64 + wire::bits_for(ready) - 1;
        }
    }
    for (std::uint32_t index = 0; index < units_.due().size(); ++index) {
        if (!units_.due()[index].predicted) {
            ranking_.add_unit(index | unit_flag, units_.due()[index].slots);
        }
    }
    return static_cast<SlotIndex>(highest);
}

bool FrameWriter::write_ranked(const Room& room) {
    const SlotIndex highest = rank();
    const std::size_t expected = std::min(ranking_.size(), room.total / typical_record_bits);
    // Gaps in this code cost a fixed amount each plus a share of their sum, which is known before
    // the choice is made. So the room that a choice needs is too.
    addressing_ = {true, order_for(highest - std::min<std::size_t>(highest, expected), expected)};
    packer_.begin(room, addressing_);
    drafts_.begin(*writer_);
    choices_.assign(writer_->view().blocks().size(), {});

    bool complete = true;
    if (!units_.due().empty() && units_.due()[0].predicted) {
        complete = add_unit(units_.due()[0].slots) || transfer(units_.due()[0].slots);
    }
    const bool after_units = !units_.due().empty();
    reserved_ = (highest >> addressing_.order) + 1 +
                (after_units ? packer_.address_bits(highest + 1, highest) : 0);
    complete &= choose_in_order();
    return pack_choices() && complete;
}

/// Codes the first of the items, as many as are likely to fit, and returns how many that is.
std::size_t FrameWriter::draft_likely(std::span<const std::uint32_t> items, std::size_t chosen) {
    const std::size_t left = packer_.remaining() - std::min(packer_.remaining(), reserved_);
    const std::size_t likely = chosen == 0 ? left / typical_record_bits : left * chosen / reserved_;
    items = items.first(std::min({likely + max_misses, UpdateCoder::batch_size, items.size()}));
    const std::span singles{items.begin(), std::ranges::find_if(items, is_unit)};
    drafts_.code(singles);
    return singles.size();
}

bool FrameWriter::choose_in_order() {
    bool complete = true;
    int misses = 0;
    std::size_t index = 0;
    for (std::size_t coded = 0; index < ranking_.size() && misses < max_misses; ++index) {
        const std::span<const std::uint32_t> items = ranking_.from(index);
        if (index >= coded) {
            coded = index + draft_likely(items, index);
        }
        if (const std::size_t chosen = choose(items.first(std::min(items.size(), coded - index)));
            chosen > 0) {
            index += chosen - 1;
            continue;
        }
        const std::uint32_t item = items[0];
        const auto slots = is_unit(item) ? units_.due()[item & ~unit_flag].slots : items.first(1);
        if (!is_unit(item) || !add_unit(slots)) {
            // What does not fit even at the head of the queue never will.
            const bool too_large = index == 0 || tried_bits_ > packer_.capacity();
            complete &= too_large && transfer(slots);
            misses += too_large ? 0 : 1;
        }
    }
    ranking_.end(index);
    return complete;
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

std::size_t FrameWriter::choose(std::span<const SlotIndex> slots) {
    const std::size_t here = packer_.remaining_here();
    const std::size_t address = addressing_.order + 1;
    // At order 0 the bit that ends each gap has been counted with the gaps.
    const std::size_t counted = addressing_.order == 0 ? 1 : 0;
    std::size_t chosen = 0;
    for (const SlotIndex slot : slots) {
        const std::size_t bits = drafts_.size_of(slot) + address;
        if (reserved_ + bits > here && !has_room_for(bits)) {
            tried_bits_ = bits;
            break;
        }
        reserved_ += bits - counted;
        choices_[slot / 64].slots |= bit_of(slot);
        ++chosen;
    }
    return chosen;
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

bool FrameWriter::transfer(std::span<const SlotIndex> slots) {
    RecordWriter& writer = *writer_;
    if (outbox_->queued(connection::Channel::bulk) > max_transfer_backlog) {
        return false;
    }
    const Frame frame = writer.store().frame();
    const Addressing addressing;
    wire::BitWriter out;
    wire::put_sized(out, frame);
    put_opening(out, addressing);
    for (SlotIndex next = 0; const SlotIndex slot : slots) {
        addressing.put_address(out, std::exchange(next, slot + 1), slot);
        writer.write_standalone(slot, out);
    }
    addressing.put_end(out);
    const std::uint32_t message = outbox_->push(connection::Channel::bulk, out.bytes(), {});
    for (const SlotIndex slot : slots) {
        const EntityIndex entity = writer.view().entities()[slot];
        const NetId id = entity == none ? NetId::invalid : writer.store().details(entity).ref.id;
        writer.view().begin_transit({message, frame, slot, id, entity == none});
    }
    return true;
}

} // namespace entangle::replication
