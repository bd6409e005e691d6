#pragma once

#include "server/encode/record_bits.hpp"
#include "server/scope/block.hpp"

namespace entangle::server {

/// Joins the records of one block, and the addresses between them, into a stream of bits. It does
/// not look at the room that is left. `locate(record)` finds a record that is not short.
class Splice {
public:
    /// `records` are the block's 64, of which those of `slots` are to be written. The others may be
    /// overwritten.
    Splice(Addressing addressing, RecordBits* records, Bits slots)
        : addressing_{addressing}, records_{records}, slots_{slots} {}

    /// Writes all but the first record's address.
    ENTANGLE_INLINE void write(wire::BitWriter& stream, std::size_t block,
                               const auto& locate) const {
        if (addressing_.terse && !addressing_.sparse && std::popcount(slots_) >= min_paired) {
            in_pairs(stream, locate);
        } else if (addressing_.terse) {
            one_by_one<true>(stream, block, locate);
        } else {
            one_by_one<false>(stream, block, locate);
        }
    }

    /// Writes one record.
    static void put(wire::BitWriter& stream, RecordBits record, bool terse, const auto& locate) {
        if (record.is_short()) {
            record = terse ? record : record.full_form();
            stream.put(record.bits(), record.size());
        } else {
            const BitSpan bits =
                locate(record).with_zeros(terse ? 0 : zeros_to_full_form(record.bits()));
            stream.append(bits.source, bits.from, bits.size);
        }
    }

    /// Writes the records of slots that are in rising order, each after its address. `records` is
    /// by slot, and `next` is the slot that the first address counts from.
    ENTANGLE_INLINE static void put_all(wire::BitWriter& stream, Addressing addressing,
                                        SlotIndex next, std::span<const SlotIndex> slots,
                                        const RecordBits* records, const auto& locate) {
        for (const SlotIndex slot : slots) {
            addressing.put_address(stream, std::exchange(next, slot + 1), slot);
            put(stream, records[slot], addressing.terse, locate);
        }
    }

private:
    /// With fewer slots taken, it is quicker to visit only those.
    static constexpr int min_paired = 24;
    /// Room for a block whose records each take two words at most.
    static constexpr std::size_t max_short_bits = 128 * wire::max_word_bits;

    /// Writes one terse record through a cursor of the stream's.
    ENTANGLE_INLINE static void put_through(wire::BitCursor& out, wire::BitWriter& stream,
                                            RecordBits record, const auto& locate) {
        if (record.is_short()) {
            out.put(record.bits(), record.size());
            return;
        }
        const BitSpan bits = locate(record);
        if (bits.size <= std::size_t{2} * wire::max_word_bits) [[likely]] {
            const auto rest = static_cast<unsigned>(bits.size - wire::max_word_bits);
            wire::BitReader in{bits.source, bits.from};
            out.put(in.get(wire::max_word_bits), wire::max_word_bits);
            out.put(in.get(rest), rest);
            return;
        }
        stream.give_back(out);
        stream.append(bits.source, bits.from, bits.size);
        out = stream.borrow(max_short_bits);
    }

    template <bool Terse>
    ENTANGLE_INLINE void one_by_one(wire::BitWriter& stream, std::size_t block,
                                    const auto& locate) const {
        const Gaps& gaps = gaps_of(addressing_);
        wire::BitCursor out = stream.borrow(max_short_bits);
        SlotIndex next = lowest_slot(0, slots_);
        for (Bits left = slots_; left != 0; left &= left - 1) {
            const SlotIndex at = lowest_slot(0, left);
            const Gap address = left == slots_ ? Gap{} : gaps[at - next];
            const RecordBits record =
                Terse || !records_[at].is_short() ? records_[at] : records_[at].full_form();
            if (const unsigned size = address.size + record.size();
                size <= RecordBits::max_short_size) [[likely]] {
                out.put(address.bits | record.bits() << address.size, size);
            } else {
                stream.give_back(out);
                if (const auto first = static_cast<SlotIndex>(block * 64); left != slots_) {
                    addressing_.put_address(stream, first + next, first + at);
                }
                put(stream, records_[at], Terse, locate);
                out = stream.borrow(max_short_bits);
            }
            next = at + 1;
        }
        stream.give_back(out);
    }

    /// Writes a well-filled block two slots at a time. An empty slot gets a record of no bits, or
    /// the skip that leads to the next.
    ENTANGLE_INLINE void in_pairs(wire::BitWriter& stream, const auto& locate) const {
        const Gaps& gaps = gaps_of(addressing_);
        const unsigned end = wire::bits_for(slots_);
        const Bits visited = ~Bits{0} >> (64 - end - end % 2);
        each_slot(0, visited & ~slots_, [&](SlotIndex at) { records_[at] = {0, 0}; });
        each_slot(0, slots_ & (slots_ - 1) & ~(slots_ << 1U), [&](SlotIndex at) {
            const Gap gap = gaps[static_cast<std::size_t>(std::countl_zero(slots_ << (64 - at)))];
            records_[at - 1] = {gap.bits, gap.size};
        });
        wire::BitCursor out = stream.borrow(max_short_bits);
        for (const RecordBits* pair = records_; pair < records_ + end; pair += 2) {
            const RecordBits first = pair[0];
            const RecordBits second = pair[1];
            if (const unsigned size = first.size() + second.size();
                size <= RecordBits::max_short_size) [[likely]] {
                out.put(first.bits() | second.bits() << first.size(), size);
            } else {
                put_through(out, stream, first, locate);
                put_through(out, stream, second, locate);
            }
        }
        stream.give_back(out);
    }

    struct Gap {
        std::uint32_t bits;
        std::uint32_t size;
    };
    using Gaps = std::array<Gap, 64>;

    /// The address for each gap within a block. Gaps fall at random, and a table takes no branch.
    static const Gaps& gaps_of(Addressing addressing) {
        static constexpr auto tables = [] {
            std::array<Gaps, std::size_t{4} * (Addressing::max_order + 1)> all{};
            for (unsigned kind = 0; kind < all.size(); ++kind) {
                for (SlotIndex gap = 0; gap < 64; ++gap) {
                    wire::WordWriter word;
                    const Addressing each{kind % 2 == 1, kind / 4, kind % 4 > 1};
                    each.put_address(word, 0, gap);
                    // A seek depends on more than the gap, so its entry is marked as too long.
                    const bool seeks = each.sparse && gap >> each.order > Addressing::max_quotient;
                    all[kind][gap] = {static_cast<std::uint32_t>(word.bits),
                                      seeks ? 63 : word.size};
                }
            }
            return all;
        }();
        return tables[addressing.order * 4 + (addressing.terse ? 2 : 0) +
                      (addressing.sparse ? 1 : 0)];
    }

    Addressing addressing_;
    RecordBits* records_;
    Bits slots_;
};

} // namespace entangle::server
