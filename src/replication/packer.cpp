#include "replication/packer.hpp"

#include "replication/shared_records.hpp"

namespace entangle::replication {

void Packer::begin(const Room& room, Addressing addressing) {
    room_ = room;
    addressing_ = addressing;
    wire::BitCounter counter;
    put_opening(counter, addressing);
    opening_bits_ = std::exchange(counter.size, 0);
    addressing.put_end(counter);
    closing_bits_ = counter.size;
    total_ = room.total;
    stream_.clear();
    chunks_.clear();
    marks_.clear();
    open_chunk(room.first);
}

void Packer::open_chunk(std::size_t room) {
    chunks_.push_back({.first_bit = stream_.size(), .first_mark = marks_.size()});
    end_ = stream_.size() + room - std::min(room, closing_bits_);
    next_ = 0;
    put_opening(stream_, addressing_);
}

void Packer::close_chunk() {
    Chunk& chunk = chunks_.back();
    chunk.mark_count = marks_.size() - chunk.first_mark;
    if (chunk.mark_count == 0) {
        stream_.truncate(chunk.first_bit);
        stream_.flag(false);
    } else {
        addressing_.put_end(stream_);
    }
    chunk.bit_count = stream_.size() - chunk.first_bit;
}

void Packer::finish() {
    close_chunk();
}

std::size_t Packer::capacity() const {
    return room_.further - opening_bits_ - closing_bits_ - Addressing::max_bits;
}

std::size_t Packer::chunk_cost() const {
    return room_.overhead + opening_bits_ + closing_bits_ + Addressing::max_bits;
}

std::size_t Packer::address_bits(SlotIndex next, SlotIndex slot) const {
    wire::BitCounter counter;
    addressing_.put_address(counter, next, slot);
    return counter.size;
}

bool Packer::reserve(std::size_t bits) {
    if (bits <= remaining_here()) {
        return true;
    }
    const std::size_t framed = opening_bits_ + bits + closing_bits_;
    if (framed > room_.further || room_.overhead + framed > remaining()) {
        return false;
    }
    close_chunk();
    total_ -= room_.overhead;
    open_chunk(room_.further);
    return true;
}

Mark& Packer::mark_for(std::size_t block) {
    if (marks_.size() == chunks_.back().first_mark || marks_.back().block != block) {
        marks_.push_back({static_cast<std::uint32_t>(block)});
    }
    return marks_.back();
}

bool Packer::add(SlotIndex slot, bool removal, Bytes source, std::size_t from, std::size_t bits) {
    if (bits + Addressing::max_bits > remaining_here()) {
        const std::size_t here = address_bits(next_, slot);
        if (bits + here > remaining_here() &&
            !reserve(bits + std::max(here, address_bits(0, slot)))) {
            return false;
        }
    }
    wire::BitCursor out = stream_.borrow(Addressing::max_bits);
    addressing_.put_address(out, next_, slot);
    stream_.give_back(out);
    stream_.append(source, from, bits);
    next_ = slot + 1;
    Mark& mark = mark_for(slot / 64);
    (removal ? mark.removals : mark.states) |= bit_of(slot);
    return true;
}

template <bool Sparse>
Bits Packer::copy_shared(std::size_t block, Bits slots, const EntityIndex* entities,
                         const std::uint32_t* ranks, const std::uint64_t* entries) {
    constexpr std::size_t max_record_bytes = (Addressing::max_bits + wire::max_word_bits) / 8 + 1;
    const std::size_t room = remaining_here();
    if (room / 8 <= max_record_bytes) {
        return 0;
    }
    const Addressing addressing{Sparse, addressing_.order};
    wire::BitCursor out = stream_.borrow(room);
    const std::byte* last_start = out.at + room / 8 - max_record_bytes;
    const auto first = static_cast<SlotIndex>(block * 64);
    SlotIndex next = next_;
    Bits left = slots;
    for (; left != 0 && out.at < last_start; left &= left - 1) {
        const SlotIndex slot = first + static_cast<SlotIndex>(std::countr_zero(left));
        const std::uint64_t entry = entries[ranks[entities[slot]]];
        const auto length = static_cast<unsigned>(entry >> SharedRecords::length_shift);
        if (length - 1 >= wire::max_word_bits) {
            break;
        }
        if (Sparse || slot != next) {
            // Through a copy, so that the cursor's address is never taken and it stays in
            // registers.
            wire::WordWriter address;
            addressing.put_address(address, next, slot);
            if (address.size > wire::max_word_bits) {
                break;
            }
            out.put(address.bits, address.size);
        }
        out.put(entry & wire::low_bits(SharedRecords::length_shift), length);
        next = slot + 1;
    }
    stream_.give_back(out);
    next_ = next;
    return slots & ~left;
}

Bits Packer::add_shared(std::size_t block, Bits slots, const EntityIndex* entities,
                        const std::uint32_t* ranks, const std::uint64_t* entries) {
    const Bits added = addressing_.sparse
                           ? copy_shared<true>(block, slots, entities, ranks, entries)
                           : copy_shared<false>(block, slots, entities, ranks, entries);
    if (added != 0) {
        mark_for(block).states |= added;
    }
    return added;
}

} // namespace entangle::replication
