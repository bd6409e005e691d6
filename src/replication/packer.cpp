#include "replication/packer.hpp"

namespace entangle::replication {
namespace {

/// With fewer of a block's slots taken, it is quicker to visit only those.
constexpr int min_paired = 28;

struct ShortAddress {
    std::uint32_t bits = 0;
    std::uint32_t size = 0;
};

/// The addresses of the gaps within a block. From a table they take no branch, and gaps fall at
/// random.
const std::array<ShortAddress, 64>& gap_addresses(Addressing addressing) {
    static constexpr auto tables = [] {
        std::array<std::array<ShortAddress, 64>, 2 * (Addressing::max_order + 1)> all{};
        for (unsigned kind = 0; kind < all.size(); ++kind) {
            for (SlotIndex gap = 0; gap < 64; ++gap) {
                wire::WordWriter word;
                Addressing{kind % 2 == 1, kind / 2}.put_address(word, 0, gap);
                // A longer gap takes a seek, which depends on more than the gap.
                const bool is_seek = kind % 2 == 1 && gap >> kind / 2 > Addressing::max_quotient;
                all[kind][gap] = {static_cast<std::uint32_t>(word.bits), is_seek ? 63 : word.size};
            }
        }
        return all;
    }();
    return tables[addressing.order * 2 + (addressing.sparse ? 1 : 0)];
}

} // namespace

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

/// Copies a well-filled block two records at a time, with nothing in place of a missing one. It
/// adds all or, if any is too long or there is no room, none.
ENTANGLE_INLINE bool Packer::copy_in_pairs(std::size_t block, Bits slots, const Coded* by_slot) {
    const Coded* records = by_slot + block * 64;
    std::array<std::uint64_t, 64> bits;  // NOLINT(*-member-init)
    std::array<std::uint64_t, 64> sizes; // NOLINT(*-member-init)
    for (std::uint64_t at = 0; at < 64; ++at) {
        const std::uint64_t taken = 0 - (slots >> at & 1U);
        bits[at] = records[at].bits() & taken;
        sizes[at] = records[at].size() & taken;
    }
    const auto add_address = [&](std::size_t at, std::uint64_t address, unsigned size) {
        bits[at] = address | bits[at] << size % 64;
        sizes[at] += size;
    };
    const auto first = static_cast<unsigned>(std::countr_zero(slots));
    wire::WordWriter opening;
    addressing_.put_address(opening, next_, static_cast<SlotIndex>(block * 64 + first));
    add_address(first, opening.bits, opening.size);
    const ShortAddress* addresses = gap_addresses(addressing_).data();
    each_slot(0, slots & (slots - 1) & (addressing_.sparse ? slots : ~(slots << 1U)), [&](SlotIndex at) {
        const ShortAddress address = addresses[std::countl_zero(slots << (64 - at))];
        add_address(at, address.bits, address.size);
    });

    std::array<std::uint64_t, 32> pair_bits;  // NOLINT(*-member-init)
    std::array<std::uint64_t, 32> pair_sizes; // NOLINT(*-member-init)
    std::uint64_t total = 0;
    std::uint64_t excess = 0;
    for (std::size_t pair = 0; pair < 32; ++pair) {
        pair_bits[pair] = bits[2 * pair] | bits[2 * pair + 1] << sizes[2 * pair] % 64;
        pair_sizes[pair] = sizes[2 * pair] + sizes[2 * pair + 1];
        total += pair_sizes[pair];
        excess |= wire::max_word_bits - pair_sizes[pair];
    }
    if (excess >> 63U != 0 || total > remaining_here()) {
        return false;
    }
    wire::BitCursor out = stream_.borrow(total);
    for (std::size_t pair = 0; pair < 32; ++pair) {
        out.put(pair_bits[pair], static_cast<unsigned>(pair_sizes[pair]));
    }
    stream_.give_back(out);
    return true;
}

ENTANGLE_INLINE Bits Packer::copy_short(std::size_t block, Bits slots, const Coded* by_slot) {
    const ShortAddress* addresses = gap_addresses(addressing_).data();
    const Coded* records = by_slot + block * 64;
    auto at = static_cast<unsigned>(std::countr_zero(slots));
    wire::WordWriter address;
    addressing_.put_address(address, next_, static_cast<SlotIndex>(block * 64 + at));
    std::size_t room = remaining_here();
    wire::BitCursor out = stream_.borrow(room);
    Bits left = slots;
    for (Coded record = records[at];; record = records[at]) {
        const unsigned size = address.size + record.size();
        if (size > wire::max_word_bits || size > room) [[unlikely]] {
            break;
        }
        room -= size;
        out.put(address.bits | record.bits() << address.size, size);
        if (left &= left - 1; left == 0) {
            break;
        }
        const unsigned last = std::exchange(at, static_cast<unsigned>(std::countr_zero(left)));
        address = {addresses[at - last - 1].bits, addresses[at - last - 1].size};
    }
    stream_.give_back(out);
    return slots & ~left;
}

Bits Packer::add_short(std::size_t block, Bits slots, const Coded* by_slot, bool whole) {
    const Bits added = wire::widest([&] {
        return whole && std::popcount(slots) >= min_paired && copy_in_pairs(block, slots, by_slot) ? slots : copy_short(block, slots, by_slot); });
    if (added != 0) {
        next_ = static_cast<SlotIndex>(block * 64 + wire::bits_for(added));
        mark_for(block).slots |= added;
    }
    return added;
}

} // namespace entangle::replication
