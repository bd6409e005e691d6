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
    /// Not a record: moves to another slot, or ends the packet.
    jump,
    spawn,
    leave,
    despawn,
    /// The whole state, after its components, its owner or its continuity changed.
    reshape,
    /// All lanes whole, when the baseline has left the server's history.
    restate,
};

struct OpCode {
    std::uint8_t bits;
    std::uint8_t length;
};

inline constexpr std::array<OpCode, 8> op_codes{{{0b1, 1},
                                                 {0b10, 2},
                                                 {0b100, 3},
                                                 {0b00000, 5},
                                                 {0b01000, 5},
                                                 {0b10000, 5},
                                                 {0b011000, 6},
                                                 {0b111000, 6}}};

template <typename Writer>
void put_op(Writer& out, Op op) {
    const OpCode code = op_codes[static_cast<std::size_t>(op)];
    out.put(code.bits, code.length);
}

inline Op get_op(wire::BitReader& in) {
    const std::uint64_t word = in.peek();
    std::size_t op = 0;
    while ((word & wire::low_bits(op_codes[op].length)) != op_codes[op].bits) {
        ++op;
    }
    in.skip(op_codes[op].length);
    return static_cast<Op>(op);
}

/// How the records of a packet name their slots. Each follows the last unless told otherwise:
/// by a jump where most slots are sent, or by a gap before every record where few are.
struct Addressing {
    static constexpr unsigned max_order = 15;
    /// A longer unary gap gives way to a jump.
    static constexpr std::uint32_t max_quotient = 30;
    static constexpr std::size_t max_bits = 64;

    bool sparse = false;
    /// About the logarithm of a typical gap.
    unsigned order = 0;

    /// Writes what takes the reader from slot `next` to `slot`.
    template <typename Writer>
    void put_address(Writer& out, SlotIndex next, SlotIndex slot) const {
        const std::uint32_t gap = slot - next;
        if (sparse && slot >= next && gap >> order <= max_quotient) {
            const unsigned zeros = gap >> order;
            out.put(((gap & wire::low_bits(order)) << 1U | 1U) << zeros, zeros + 1 + order);
        } else if (!sparse && slot > next) {
            put_jump(out, std::uint64_t{gap} + 1);
        } else if (slot != next) {
            put_jump(out, 1);
            wire::put_sized(out, slot);
        }
    }

    template <typename Writer>
    void put_end(Writer& out) const {
        put_jump(out, 0);
    }

private:
    /// 0 ends the packet, 1 is followed by a slot, and more skips one slot fewer than it says.
    template <typename Writer>
    void put_jump(Writer& out, std::uint64_t distance) const {
        if (sparse) {
            out.put(1, 1 + order);
        }
        put_op(out, Op::jump);
        wire::put_count(out, distance, sparse ? 0 : order);
    }
};

/// Starts a list of records. An empty list is a single 0 instead.
template <typename Writer>
void put_opening(Writer& out, Addressing addressing) {
    out.flag(true);
    out.flag(addressing.sparse);
    wire::put_count(out, addressing.order, 1);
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
