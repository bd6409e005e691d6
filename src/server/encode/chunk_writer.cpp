#include "server/encode/chunk_writer.hpp"

#include "server/encode/splice.hpp"

namespace entangle::server {

void ChunkWriter::begin(const BitBudget& budget, Addressing addressing) {
    budget_ = budget;
    addressing_ = addressing;
    wire::BitCounter counter;
    put_opening(counter, addressing);
    opening_bits_ = std::exchange(counter.size, 0);
    addressing.put_end(counter);
    closing_bits_ = counter.size;
    total_ = budget.total;
    stream_.clear();
    chunks_.clear();
    masks_.clear();
    open_chunk(budget.first);
}

void ChunkWriter::open_chunk(std::size_t max_bits) {
    chunks_.push_back({.first_bit = stream_.size(), .first_mask = masks_.size()});
    end_ = stream_.size() + max_bits - std::min(max_bits, closing_bits_);
    next_ = 0;
    put_opening(stream_, addressing_);
}

void ChunkWriter::close_chunk() {
    Chunk& chunk = chunks_.back();
    if (chunk.is_piece) {
        return;
    }
    chunk.mask_count = masks_.size() - chunk.first_mask;
    if (chunk.mask_count == 0) {
        stream_.truncate(chunk.first_bit);
        put_empty_list(stream_);
    } else {
        addressing_.put_end(stream_);
    }
    chunk.bit_count = stream_.size() - chunk.first_bit;
}

std::size_t ChunkWriter::capacity() const {
    return budget_.further - opening_bits_ - closing_bits_ - Addressing::max_bits;
}

bool ChunkWriter::has_room_for(std::size_t bits, std::size_t reserved) const {
    const std::size_t needed = reserved + bits;
    if (needed <= remaining_here()) {
        return true;
    }
    const std::size_t chunks = (needed - remaining_here()) / capacity() + 1;
    return bits <= capacity() && needed + chunks * chunk_cost() <= remaining();
}

std::size_t ChunkWriter::chunk_cost() const {
    return budget_.overhead + opening_bits_ + closing_bits_ + Addressing::max_bits;
}

std::size_t ChunkWriter::piece_header_bits() const {
    wire::BitCounter counter;
    PieceHeader{PieceHeader::max_pieces - 1, false, static_cast<std::uint32_t>(budget_.further)}
        .write(counter);
    return counter.size;
}

/// How many bits of a list the present chunk takes, which is none if it has anything else.
std::size_t ChunkWriter::room_for_piece() const {
    const std::size_t room = masks_.size() == chunks_.back().first_mask ? remaining_here() : 0;
    return room - std::min(room, piece_header_bits());
}

std::size_t ChunkWriter::cost_in_pieces(std::size_t bits, std::size_t reserved) const {
    const std::size_t header = piece_header_bits();
    const std::size_t each = budget_.further - header;
    const std::size_t here = std::min(bits, room_for_piece());
    const std::size_t further = (bits - here + each - 1) / each;
    if (further >= PieceHeader::max_pieces) {
        return std::numeric_limits<std::size_t>::max();
    }
    return bits + (here > 0 ? header : 0) + further * (budget_.overhead + header) +
           (reserved > 0 ? reserved + (reserved / capacity() + 1) * chunk_cost() : 0);
}

bool ChunkWriter::add_pieces(const wire::BitWriter& list, std::span<const SlotIndex> slots,
                             std::size_t reserved) {
    if (cost_in_pieces(list.size(), reserved) > remaining()) {
        return false;
    }
    PieceHeader header;
    for (std::size_t from = 0; from < list.size(); from += header.size, ++header.index) {
        std::size_t room = room_for_piece();
        if (room == 0) {
            close_chunk();
            total_ -= budget_.overhead;
            open_chunk(budget_.further);
            room = budget_.further - piece_header_bits();
        }
        Chunk& chunk = chunks_.back();
        header.size = static_cast<std::uint32_t>(std::min(room, list.size() - from));
        header.last = from + header.size == list.size();
        stream_.truncate(chunk.first_bit);
        header.write(stream_);
        stream_.append(list.padded_bytes(), from, header.size);
        if (header.last) {
            for (const SlotIndex slot : slots) {
                note_slots(slot / 64, bit_of(slot));
            }
        } else {
            masks_.push_back(continued_in_next_packet);
        }
        chunk.bit_count = stream_.size() - chunk.first_bit;
        chunk.mask_count = masks_.size() - chunk.first_mask;
        chunk.is_piece = true;
        end_ = stream_.size();
    }
    return true;
}

std::size_t ChunkWriter::address_bits(SlotIndex next, SlotIndex slot) const {
    wire::BitCounter counter;
    addressing_.put_address(counter, next, slot);
    return counter.size;
}

bool ChunkWriter::reserve(std::size_t bits) {
    if (bits <= remaining_here()) {
        return true;
    }
    const std::size_t framed = opening_bits_ + bits + closing_bits_;
    if (framed > budget_.further || budget_.overhead + framed > remaining()) {
        return false;
    }
    close_chunk();
    total_ -= budget_.overhead;
    open_chunk(budget_.further);
    return true;
}

void ChunkWriter::note_slots(std::size_t block, Bits slots) {
    if (masks_.size() == chunks_.back().first_mask || masks_.back().block != block) {
        masks_.emplace_back().block = static_cast<std::uint32_t>(block);
    }
    masks_.back().slots |= slots;
    next_ = static_cast<SlotIndex>(block * 64 + wire::bits_for(slots));
}

bool ChunkWriter::add(SlotIndex slot, const EncodedRecords& records) {
    const std::size_t size = records.size_of(slot, addressing_.terse);
    const std::size_t here = address_bits(next_, slot);
    if (size + here > remaining_here() && !reserve(size + std::max(here, address_bits(0, slot)))) {
        return false;
    }
    addressing_.put_address(stream_, next_, slot);
    Splice::put(stream_, records.by_slot()[slot], addressing_.terse,
                [&](RecordBits record) { return records.locate(record); });
    note_slots(slot / 64, bit_of(slot));
    return true;
}

bool ChunkWriter::add_block(std::size_t block, Bits slots, EncodedRecords& records) {
    const std::size_t start = stream_.size();
    const std::size_t room = remaining_here();
    base::with_simd([&] {
        addressing_.put_address(stream_, next_, lowest_slot(block, slots));
        packed_from_ = stream_.size();
        Splice{addressing_, records.by_slot() + block * 64, slots}.write(
            stream_, block, [&](RecordBits record) { return records.locate(record); });
    });
    if (stream_.size() - start > room) {
        stream_.truncate(start);
        return false;
    }
    note_slots(block, slots);
    return true;
}

bool ChunkWriter::add_all(std::span<const SlotIndex> slots, const EncodedRecords& records) {
    if (slots.empty()) {
        return true;
    }
    const std::size_t start = stream_.size();
    const std::size_t room = remaining_here();
    base::with_simd([&] {
        Splice::put_all(stream_, addressing_, next_, slots, records.by_slot(),
                        [&](RecordBits record) { return records.locate(record); });
    });
    if (stream_.size() - start > room) {
        stream_.truncate(start);
        return false;
    }
    note_slots(slots[0] / 64, bit_of(slots[0]));
    // Without a branch, since each slot is as likely to start a block as not.
    std::size_t last = masks_.size() - 1;
    masks_.resize(last + slots.size());
    for (std::size_t index = 1; index < slots.size(); ++index) {
        last += slots[index] / 64 != slots[index - 1] / 64 ? 1U : 0U;
        masks_[last] = {slots[index] / 64, masks_[last].slots | bit_of(slots[index])};
    }
    masks_.resize(last + 1);
    next_ = slots.back() + 1;
    return true;
}

bool ChunkWriter::add_packed(std::size_t block, Bits slots, const BitSpan& records) {
    const SlotIndex first = lowest_slot(block, slots);
    if (address_bits(next_, first) + records.size > remaining_here()) {
        return false;
    }
    addressing_.put_address(stream_, next_, first);
    stream_.append(records.source, records.from, records.size);
    note_slots(block, slots);
    return true;
}

} // namespace entangle::server
