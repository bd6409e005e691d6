#include "replication/packer.hpp"

#include "replication/splice.hpp"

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

void Packer::mark(std::size_t block, Bits slots) {
    if (marks_.size() == chunks_.back().first_mark || marks_.back().block != block) {
        marks_.emplace_back().block = static_cast<std::uint32_t>(block);
    }
    marks_.back().slots |= slots;
    next_ = static_cast<SlotIndex>(block * 64 + wire::bits_for(slots));
}

bool Packer::add(SlotIndex slot, const BitSpan& record) {
    const std::size_t here = address_bits(next_, slot);
    if (record.size + here > remaining_here() &&
        !reserve(record.size + std::max(here, address_bits(0, slot)))) {
        return false;
    }
    addressing_.put_address(stream_, next_, slot);
    stream_.append(record.source, record.from, record.size);
    mark(slot / 64, bit_of(slot));
    return true;
}

bool Packer::add(SlotIndex slot, Coded record) {
    const std::uint64_t bits = record.bits();
    return add(slot, {std::as_bytes(std::span{&bits, 1}), 0, record.size()});
}

Bits Packer::add_short(std::size_t block, Bits slots, const Coded* by_slot, bool whole) {
    const Bits added = base::widest([&] {
        Splice splice{addressing_, by_slot + block * 64, slots, {}, remaining_here()};
        addressing_.put_address(splice.first_address, next_, lowest_slot(block, slots));
        packed_from_ = stream_.size() + splice.first_address.size;
        return whole && splice.in_pairs(stream_) ? slots : splice.one_by_one(stream_);
    });
    if (added != 0) {
        mark(block, added);
    }
    return added;
}

bool Packer::add_packed(std::size_t block, Bits slots, const BitSpan& records) {
    const SlotIndex first = lowest_slot(block, slots);
    if (address_bits(next_, first) + records.size > remaining_here()) {
        return false;
    }
    addressing_.put_address(stream_, next_, first);
    stream_.append(records.source, records.from, records.size);
    mark(block, slots);
    return true;
}

} // namespace entangle::replication
