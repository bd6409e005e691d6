#include "replication/packer.hpp"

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

bool Packer::add(SlotIndex slot, const BitSpan& record) {
    const std::size_t here = address_bits(next_, slot);
    if (record.size + here > remaining_here() &&
        !reserve(record.size + std::max(here, address_bits(0, slot)))) {
        return false;
    }
    addressing_.put_address(stream_, next_, slot);
    stream_.append(record.source, record.from, record.size);
    next_ = slot + 1;
    mark_for(slot / 64).slots |= bit_of(slot);
    return true;
}

bool Packer::add(SlotIndex slot, Coded record) {
    const std::uint64_t bits = record.bits();
    return add(slot, {std::as_bytes(std::span{&bits, 1}), 0, record.size()});
}

template <bool Sparse>
ENTANGLE_INLINE Bits Packer::copy_short(std::size_t block, Bits slots, const Coded* by_slot) {
    const Addressing addressing{Sparse, addressing_.order};
    const auto first = static_cast<SlotIndex>(block * 64);
    auto room = static_cast<std::ptrdiff_t>(remaining_here());
    wire::BitCursor out = stream_.borrow(remaining_here());
    SlotIndex next = next_;
    Bits left = slots;
    for (; left != 0; left &= left - 1) {
        const SlotIndex slot = first + static_cast<SlotIndex>(std::countr_zero(left));
        const Coded record = by_slot[slot];
        if (!record.is_short()) [[unlikely]] {
            break;
        }
        wire::WordWriter word{record.bits(), record.size()};
        if (Sparse || slot != next) {
            word = {};
            addressing.put_address(word, next, slot);
            word.put(record.bits(), record.size());
            room = word.size > wire::max_word_bits ? 0 : room;
        }
        if (room -= word.size; room < 0) [[unlikely]] {
            break;
        }
        out.put(word.bits, word.size);
        next = slot + 1;
    }
    stream_.give_back(out);
    next_ = next;
    return slots & ~left;
}

Bits Packer::add_short(std::size_t block, Bits slots, const Coded* by_slot) {
    const Bits added = wire::widest([&] {
        return addressing_.sparse ? copy_short<true>(block, slots, by_slot)
                                  : copy_short<false>(block, slots, by_slot);
    });
    if (added != 0) {
        mark_for(block).slots |= added;
    }
    return added;
}

} // namespace entangle::replication
