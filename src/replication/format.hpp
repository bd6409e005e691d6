#pragma once

// The records of a packet, as docs/protocol.md describes them: what the writer and the reader
// share.

#include "schema/layout.hpp"
#include "wire/residual.hpp"

namespace entangle::replication {

using schema::Layout;
using wire::Lane;

/// Numbers a server's sends, from 1. 0 is never.
using Frame = std::uint32_t;
/// A connection's short name for an entity.
using SlotIndex = std::uint32_t;

/// A packet from this many frames before the newest is too late to use.
inline constexpr Frame max_lateness = 16;

/// What both ends know about a server's sends.
struct Cadence {
    Tick start{};
    std::uint32_t ticks_per_frame = 1;
    /// How many frames back a baseline may lie, and the depth of the server's history: 32 or 64.
    std::uint32_t window = 32;
    /// Ids are sent as their distance from this.
    NetId first_id{1};

    [[nodiscard]] Tick tick_of(Frame frame) const {
        return start + std::int64_t{frame} * ticks_per_frame;
    }
};

enum class Op : std::uint8_t {
    /// Against baselines, with all still lanes and parcels as they were.
    update,
    /// Against baselines, saying which still lanes and parcels changed.
    wake,
    spawn,
    leave,
    despawn,
    /// The whole state, after its components, its owner or its continuity changed.
    reshape,
    /// All lanes whole, when the baseline has left the server's history.
    restate,
    /// Not records: these move on by some slots, move to a stated one, and end the list.
    skip,
    seek,
    end,
};

struct OpCode {
    std::uint8_t bits;
    std::uint8_t length;
};

inline constexpr unsigned max_op_bits = 7;
inline constexpr std::array<OpCode, 10> op_codes{{{0b1, 1},
                                                  {0b10, 2},
                                                  {0b00000, 5},
                                                  {0b01000, 5},
                                                  {0b0011000, 7},
                                                  {0b0111000, 7},
                                                  {0b1011000, 7},
                                                  {0b100, 3},
                                                  {0b1111000, 7},
                                                  {0b10000, 5}}};

template <typename Writer>
constexpr void put_op(Writer& out, Op op) {
    const OpCode code = op_codes[static_cast<std::size_t>(op)];
    out.put(code.bits, code.length);
}

ENTANGLE_INLINE Op get_op(wire::BitReader& in) {
    static constexpr auto by_bits = [] {
        std::array<Op, 1U << max_op_bits> table{};
        for (std::size_t op = 0; op < op_codes.size(); ++op) {
            for (std::size_t bits = op_codes[op].bits; bits < table.size();
                 bits += std::size_t{1} << op_codes[op].length) {
                table[bits] = static_cast<Op>(op);
            }
        }
        return table;
    }();
    const std::uint64_t word = in.peek();
    // As a branch, the usual op lets the reader run on without waiting for the tables.
    if ((word & 1U) != 0) [[likely]] {
        in.skip(1);
        return Op::update;
    }
    const Op op = by_bits[word & wire::low_bits(max_op_bits)];
    in.skip(op_codes[static_cast<std::size_t>(op)].length);
    return op;
}

/// How the records of a packet name their slots. Each follows the last unless told otherwise:
/// by a skip where most slots are sent, or by a gap before every record where few are.
struct Addressing {
    static constexpr unsigned max_order = 15;
    /// A longer unary gap gives way to a seek.
    static constexpr std::uint32_t max_quotient = 30;
    static constexpr std::size_t max_bits = 72;

    bool sparse = false;
    /// About the logarithm of a typical gap.
    unsigned order = 0;

    bool operator==(const Addressing&) const = default;

    /// Writes what takes the reader from slot `next` to `slot`.
    template <typename Writer>
    ENTANGLE_INLINE constexpr void put_address(Writer& out, SlotIndex next, SlotIndex slot) const {
        const std::uint32_t gap = slot - next;
        if (sparse && slot >= next && gap >> order <= max_quotient) {
            const unsigned zeros = gap >> order;
            out.put(((gap & wire::low_bits(order)) << 1U | 1U) << zeros, zeros + 1 + order);
        } else if (!sparse && slot > next) {
            put_op(out, Op::skip);
            wire::put_count(out, gap - 1, order);
        } else if (slot != next) {
            put_aside(out, Op::seek);
            wire::put_sized(out, slot);
        }
    }

    /// Reads an address and the op after it. `slot` goes in as the one after the last record's.
    ENTANGLE_INLINE Op get_address(wire::BitReader& in, SlotIndex& slot) const {
        std::uint64_t gap = 0;
        if (sparse) {
            const auto zeros =
                static_cast<unsigned>(std::countr_zero(in.peek() | std::uint64_t{1} << 31U));
            in.skip(zeros + 1);
            gap = std::uint64_t{zeros} << order | in.get(order);
        }
        Op op = get_op(in);
        if (op == Op::seek) {
            slot = wire::get_sized<SlotIndex>(in);
        } else if (op == Op::skip) {
            gap += 1 + wire::get_count(in, wire::low_bits(31), order);
        }
        if (op == Op::seek || op == Op::skip) {
            op = get_op(in);
        }
        slot = static_cast<SlotIndex>(std::min(slot + gap, wire::low_bits(32)));
        return op;
    }

    template <typename Writer>
    void put_end(Writer& out) const {
        put_aside(out, Op::end);
    }

private:
    template <typename Writer>
    constexpr void put_aside(Writer& out, Op op) const {
        if (sparse) {
            out.put(1, 1 + order);
        }
        put_op(out, op);
    }
};

/// Starts a list of records. An empty list is a single 0 instead.
template <typename Writer>
void put_opening(Writer& out, Addressing addressing) {
    out.flag(true);
    out.flag(addressing.sparse);
    wire::put_count(out, addressing.order, 1);
}

/// Reads the rest of an opening whose first bit was 1.
inline Addressing get_addressing(wire::BitReader& in) {
    return {in.flag(), wire::get_count(in, Addressing::max_order, 1)};
}

/// Names a predicted spawn among those of one owner and archetype.
struct SpawnKey {
    Tick tick{};
    std::uint32_t order = 0;

    bool operator==(const SpawnKey&) const = default;
};

/// What a spawn or reshape says of an entity besides its components' values.
struct Profile {
    /// Counts the entity's reshapes. Baselines from another one do not apply.
    std::uint32_t serial = 0;
    /// Counts its teleports.
    std::uint32_t jumps = 0;
    ClientId owner{};
    /// Only the owner is told.
    std::optional<SpawnKey> key;
};

void put_identity(wire::BitWriter& out, NetRef ref, const schema::Archetype& archetype,
                  const schema::Catalog& catalog, const Cadence& cadence);
const schema::Archetype& get_identity(wire::BitReader& in, NetRef& ref,
                                      const schema::Catalog& catalog, const Cadence& cadence);

void put_profile(wire::BitWriter& out, const Profile& profile, bool to_owner, Tick now);
/// Returns whether the reader is the owner.
bool get_profile(wire::BitReader& in, Profile& profile, Tick now);

/// The ages of the baselines to use, given the newest acknowledged frames, of which the first is
/// known to be usable. Those before `floor` or outside the window are not.
inline wire::Ages ages_of(const std::array<Frame, 3>& frames, Frame now, Frame floor,
                          std::uint32_t window) {
    wire::Ages ages{now - frames[0]};
    for (std::size_t index = 1; index < ages.size(); ++index) {
        const bool usable =
            frames[index] >= std::max<Frame>(floor, 1) && now - frames[index] < window;
        ages[index] = usable ? now - frames[index] : ages[index - 1];
    }
    return ages;
}

} // namespace entangle::replication
