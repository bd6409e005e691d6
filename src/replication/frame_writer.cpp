#include "replication/frame_writer.hpp"

namespace entangle::replication {
namespace {

/// Marks a ranked item as a unit rather than a slot.
constexpr std::uint32_t unit_flag = 1U << 31U;
/// Smaller records are tried after this many did not fit.
constexpr int max_misses = 3;
/// No transfer starts while this much is still on its way.
constexpr std::size_t max_transfer_backlog = 256 * std::size_t{1024};
/// Only for choosing how to write addresses.
constexpr std::size_t typical_record_bits = 24;

Bits singles_to_check(const View::Block& block) {
    return (block.awake | block.owed) & ~block.bound;
}

unsigned order_for(std::size_t skipped, std::size_t gaps) {
    return std::min(wire::bits_for(skipped / std::max<std::size_t>(gaps, 1) / 2),
                    Addressing::max_order);
}

Addressing addressing_for(const View& view) {
    std::size_t count = 0;
    std::size_t runs = 0;
    std::size_t span = 0;
    Bits carry = 1;
    for (std::size_t index = 0; index < view.blocks().size(); ++index) {
        const Bits bits = view.blocks()[index].awake | view.blocks()[index].owed;
        count += wire::count_bits(bits);
        runs += wire::count_bits(bits & ~(bits << 1U | std::exchange(carry, bits >> 63U)));
        span = bits == 0 ? span : index * 64 + wire::bits_for(bits);
    }
    const unsigned gap_order = order_for(span - count, count);
    const unsigned jump_order =
        std::clamp(order_for(span - count + runs, runs), 2U, Addressing::max_order + 1) - 1;
    const std::size_t sparse_bits = count * (gap_order + 1) + ((span - count) >> gap_order);
    return sparse_bits < runs * (jump_order + 6) ? Addressing{true, gap_order}
                                                 : Addressing{false, jump_order};
}

} // namespace

bool FrameWriter::write(RecordWriter& writer, const Room& room, connection::Outbox& outbox) {
    outbox_ = &outbox;
    reserved_ = 0;
    records_.clear();
    writer.find_relinks();
    units_.collect(writer.view(), writer.store());
    // A client that was short of room in the last frame most likely is again.
    const bool complete =
        (!writer.view().trimmed() && write_all(writer, room)) || write_ranked(writer, room);
    packer_.finish();
    return complete;
}

bool FrameWriter::write_all(RecordWriter& writer, const Room& room) {
    packer_.begin(room, addressing_for(writer.view()));
    for (const Units::Unit& unit : units_.due()) {
        if (!add_unit(writer, unit.slots)) {
            return false;
        }
    }
    for (std::size_t block = 0; block < writer.view().blocks().size(); ++block) {
        if (!write_block(writer, block)) {
            return false;
        }
    }
    return true;
}

bool FrameWriter::write_block(RecordWriter& writer, std::size_t block) {
    View& view = writer.view();
    const View::Block& state = view.blocks()[block];
    const Bits steady = writer.table() != nullptr ? state.steady() & ~state.in_transit : 0;
    for (Bits left = singles_to_check(state); left != 0; left &= left - 1) {
        // The steady slots below the first that is not.
        const Bits others = left & ~steady;
        if (const Bits run = left & ((others & (0 - others)) - 1); run != 0) {
            left &= ~packer_.add_shared(block, run, view.entities().data(), writer.store().ranks(),
                                        writer.table()->entries.data());
            if (left == 0) {
                break;
            }
        }
        const auto slot =
            static_cast<SlotIndex>(block * 64 + static_cast<std::size_t>(std::countr_zero(left)));
        if (view.is_ready(slot, writer.store())) {
            records_.clear();
            writer.write(slot, records_);
            if (!packer_.add(slot, view.entities()[slot] == none, records_.padded_bytes(), 0,
                             records_.size())) {
                return false;
            }
        }
    }
    return true;
}

SlotIndex FrameWriter::rank(RecordWriter& writer) {
    View& view = writer.view();
    SlotIndex highest = 0;
    ranking_.clear();
    for (std::size_t block = 0; block < view.blocks().size(); ++block) {
        each_slot(block, singles_to_check(view.blocks()[block]), [&](SlotIndex slot) {
            if (view.is_ready(slot, writer.store())) {
                ranking_.add(slot, ranking_.level_of(slot, writer));
                highest = slot;
            }
        });
    }
    for (std::uint32_t index = 0; index < units_.due().size(); ++index) {
        std::uint8_t level = 0;
        for (const SlotIndex slot : units_.due()[index].slots) {
            const bool owed = (view.block_of(slot).owed & bit_of(slot)) != 0;
            level = owed ? std::max(level, ranking_.level_of(slot, writer)) : level;
        }
        if (!units_.due()[index].predicted) {
            ranking_.add(index | unit_flag, level);
        }
    }
    return highest;
}

bool FrameWriter::write_ranked(RecordWriter& writer, const Room& room) {
    View& view = writer.view();
    const SlotIndex highest = rank(writer);
    const std::size_t expected = std::min(ranking_.size(), room.total / typical_record_bits);
    // Gaps in this code cost a fixed amount each plus a share of their sum, which is known before
    // the choice is made. So the room that a choice needs is too.
    addressing_ = {true, order_for(highest - std::min<std::size_t>(highest, expected), expected)};
    packer_.begin(room, addressing_);
    records_.clear();
    chosen_.assign(view.blocks().size(), 0);
    spans_.resize(std::max(spans_.size(), view.entities().size()));

    bool complete = true;
    if (!units_.due().empty() && units_.due()[0].predicted) {
        complete =
            add_unit(writer, units_.due()[0].slots) || transfer(writer, units_.due()[0].slots);
    }
    const bool after_units = !units_.due().empty();
    reserved_ = (highest >> addressing_.order) + 1 +
                (after_units ? packer_.address_bits(highest + 1, highest) : 0);
    int misses = 0;
    bool first = true;
    ranking_.each([&](std::uint32_t item) {
        const bool is_unit = (item & unit_flag) != 0;
        const auto slots =
            is_unit ? units_.due()[item & ~unit_flag].slots : std::span<const SlotIndex>{&item, 1};
        if (!(is_unit ? add_unit(writer, slots) : choose(writer, item))) {
            // What does not fit even at the head of the queue never will.
            const bool too_large = first || tried_bits_ > packer_.capacity();
            complete &= too_large && transfer(writer, slots);
            misses += too_large ? 0 : 1;
        }
        first = false;
        return misses < max_misses;
    });

    for (std::size_t block = 0; block < chosen_.size(); ++block) {
        each_slot(block, chosen_[block], [&](SlotIndex slot) {
            complete &= packer_.add(slot, view.entities()[slot] == none, records_.padded_bytes(),
                                    spans_[slot].from, spans_[slot].bits);
        });
    }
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

bool FrameWriter::choose(RecordWriter& writer, SlotIndex slot) {
    const std::size_t from = records_.size();
    writer.write(slot, records_);
    tried_bits_ = records_.size() - from + addressing_.order + 1;
    if (!has_room_for(tried_bits_)) {
        records_.truncate(from);
        return false;
    }
    reserved_ += tried_bits_ - (addressing_.order == 0 ? 1 : 0);
    chosen_[slot / 64] |= bit_of(slot);
    spans_[slot] = {static_cast<std::uint32_t>(from),
                    static_cast<std::uint32_t>(records_.size() - from)};
    return true;
}

bool FrameWriter::add_unit(RecordWriter& writer, std::span<const SlotIndex> slots) {
    spans_.resize(std::max(spans_.size(), writer.view().entities().size()));
    const std::size_t start = records_.size();
    tried_bits_ = Addressing::max_bits;
    for (SlotIndex next = slots[0]; const SlotIndex slot : slots) {
        const std::size_t from = records_.size();
        writer.write(slot, records_);
        spans_[slot] = {static_cast<std::uint32_t>(from),
                        static_cast<std::uint32_t>(records_.size() - from)};
        tried_bits_ +=
            spans_[slot].bits + packer_.address_bits(std::exchange(next, slot + 1), slot);
    }
    const bool fits = has_room_for(tried_bits_) && packer_.reserve(tried_bits_);
    for (const SlotIndex slot : fits ? slots : slots.first(0)) {
        packer_.add(slot, writer.view().entities()[slot] == none, records_.padded_bytes(),
                    spans_[slot].from, spans_[slot].bits);
    }
    records_.truncate(start);
    return fits;
}

bool FrameWriter::transfer(RecordWriter& writer, std::span<const SlotIndex> slots) {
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
        writer.write(slot, out, true);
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
