#pragma once

#include "server/encode/record_bits.hpp"
#include "server/scope/block.hpp"

namespace entangle::server {

/// Joins the short records of one block, and the addresses between them, into a stream of bits.
/// A server spends more time here than anywhere else.
struct Splice {
    Addressing addressing;
    /// The block's 64 records, of which those of `slots` are to be written.
    const RecordBits* records = nullptr;
    Bits slots = 0;
    wire::WordWriter first_address;
    std::size_t max_bits = 0;

    /// Writes the lowest records, for as long as they are short and fit, and returns those.
    ENTANGLE_INLINE Bits one_by_one(wire::BitWriter& stream) const {
        const Gaps& gaps = gaps_of(addressing);
        wire::BitCursor out = stream.borrow(max_bits);
        wire::WordWriter address = first_address;
        std::size_t spare = max_bits;
        Bits left = slots;
        for (SlotIndex at = lowest_slot(0, left);;) {
            const RecordBits record = records[at];
            const unsigned size = address.size + record.size();
            if (size > wire::max_word_bits || size > spare) [[unlikely]] {
                break;
            }
            spare -= size;
            out.put(address.bits | record.bits() << address.size, size);
            if (left &= left - 1; left == 0) {
                break;
            }
            const SlotIndex last = std::exchange(at, lowest_slot(0, left));
            address = {gaps[at - last - 1].bits, gaps[at - last - 1].size};
        }
        stream.give_back(out);
        return slots & ~left;
    }

    /// Writes a well-filled block two slots at a time, with no bits for an empty one. It writes all
    /// or, if a pair is too long or there is no room, nothing.
    ENTANGLE_INLINE bool in_pairs(wire::BitWriter& stream) const {
        if (std::popcount(slots) < min_paired) {
            return false;
        }
        Words<64> singles; // NOLINT(*-member-init)
        for (std::size_t at = 0; at < 64; ++at) {
            const std::uint64_t taken = 0 - (slots >> at & 1U);
            singles.bits[at] = records[at].bits() & taken;
            singles.sizes[at] = records[at].size() & taken;
        }
        singles.prefix(lowest_slot(0, slots), first_address.bits, first_address.size);
        const Gaps& gaps = gaps_of(addressing);
        const Bits addressed = slots & (slots - 1) & (addressing.sparse ? slots : ~(slots << 1U));
        each_slot(0, addressed, [&](SlotIndex at) {
            const Gap gap = gaps[static_cast<std::size_t>(std::countl_zero(slots << (64 - at)))];
            singles.prefix(at, gap.bits, gap.size);
        });

        Words<32> pairs; // NOLINT(*-member-init)
        std::uint64_t total = 0;
        std::uint64_t shortfall = 0;
        for (std::size_t at = 0; at < 32; ++at) {
            pairs.bits[at] = singles.bits[2 * at] | singles.bits[2 * at + 1]
                                                        << singles.sizes[2 * at] % 64;
            pairs.sizes[at] = singles.sizes[2 * at] + singles.sizes[2 * at + 1];
            total += pairs.sizes[at];
            shortfall |= wire::max_word_bits - pairs.sizes[at];
        }
        if (shortfall >> 63U != 0 || total > max_bits) {
            return false;
        }
        wire::BitCursor out = stream.borrow(static_cast<std::size_t>(total));
        for (std::size_t at = 0; at < 32; ++at) {
            out.put(pairs.bits[at], static_cast<unsigned>(pairs.sizes[at]));
        }
        stream.give_back(out);
        return true;
    }

private:
    /// With fewer slots taken, it is quicker to visit only those.
    static constexpr int min_paired = 28;

    template <std::size_t Count>
    struct Words {
        std::array<std::uint64_t, Count> bits;
        std::array<std::uint64_t, Count> sizes;

        void prefix(std::size_t at, std::uint64_t address, unsigned size) {
            bits[at] = address | bits[at] << size % 64;
            sizes[at] += size;
        }
    };

    struct Gap {
        std::uint32_t bits;
        std::uint32_t size;
    };
    using Gaps = std::array<Gap, 64>;

    /// The address for each gap within a block. Gaps fall at random, and a table takes no branch.
    static const Gaps& gaps_of(Addressing addressing) {
        static constexpr auto tables = [] {
            std::array<Gaps, std::size_t{2} * (Addressing::max_order + 1)> all{};
            for (unsigned kind = 0; kind < all.size(); ++kind) {
                for (SlotIndex gap = 0; gap < 64; ++gap) {
                    wire::WordWriter word;
                    Addressing{kind % 2 == 1, kind / 2}.put_address(word, 0, gap);
                    // A seek depends on more than the gap, so its entry is marked as too long.
                    const bool seeks = kind % 2 == 1 && gap >> kind / 2 > Addressing::max_quotient;
                    all[kind][gap] = {static_cast<std::uint32_t>(word.bits),
                                      seeks ? 63 : word.size};
                }
            }
            return all;
        }();
        return tables[addressing.order * 2 + (addressing.sparse ? 1 : 0)];
    }
};

} // namespace entangle::server
