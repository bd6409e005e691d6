// How a frame writer chooses when not all that is due fits.

#include "replication/frame_writer.hpp"

#include "replication/address_census.hpp"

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

bool is_unit(std::uint32_t item) {
    return (item & unit_flag) != 0;
}

} // namespace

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
