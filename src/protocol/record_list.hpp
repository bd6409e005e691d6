#pragma once

// A list of records: its opening, and each record's address and op. records.hpp has what follows an
// op, and docs/protocol.md describes both.

#include "base/simd.hpp"
#include "protocol/cadence.hpp"
#include "wire/codes.hpp"

#include <array>

namespace entangle::protocol {

/// A connection's short name for an entity.
using SlotIndex = std::uint32_t;

enum class Op : std::uint8_t {
    /// The moving lanes against baselines. Still lanes and parcels are unchanged.
    delta,
    /// A delta that also says which still lanes and parcels changed.
    delta_with_mask,
    /// A delta with a mask that first states the pivot of each rotation, since one has changed.
    delta_with_pivots,
    spawn,
    leave,
    despawn,
    /// The whole state, after a change of components or owner, or a teleport.
    reshape,
    /// All lanes without baselines, when the newest baseline has left the server's history.
    absolute,
    /// A despawn with the entity's last state, which follows as a record with an op of its own.
    ending,
    /// The entity's interval between sends, and then a record with an op of its own.
    paced,
    /// Not records: these move on by some slots, move to a stated one, and end the list.
    skip,
    seek,
    end,
};

/// A prefix code, lowest bit first.
struct OpCode {
    std::uint16_t bits;
    std::uint8_t length;
};

inline constexpr unsigned max_op_bits = 9;
/// By `Op`.
inline constexpr std::array<OpCode, 13> op_codes{{{0b0, 1},
                                                  {0b11, 2},
                                                  {0b00110001, 8},
                                                  {0b01001, 5},
                                                  {0b11001, 5},
                                                  {0b0010001, 7},
                                                  {0b10110001, 8},
                                                  {0b011110001, 9},
                                                  {0b1010001, 7},
                                                  {0b01110001, 8},
                                                  {0b101, 3},
                                                  {0b111110001, 9},
                                                  {0b00001, 5}}};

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
    if ((word & 1U) == 0) [[likely]] {
        in.skip(1);
        return Op::delta;
    }
    const Op op = by_bits[static_cast<std::size_t>(word & wire::low_bits(max_op_bits))];
    in.skip(op_codes[static_cast<std::size_t>(op)].length);
    return op;
}

// In a *terse* list, a plain delta goes without its op, and any other op follows three zeros. A
// delta that itself starts with three zeros keeps its op, which makes a fourth. So either form of a
// record is the other with a few zeros more or less in front.

inline constexpr unsigned terse_escape_bits = 3;

/// How many more zeros the full form of a record has in front than its terse form, which starts
/// with these bits.
constexpr int zeros_to_full_form(std::uint64_t terse) {
    if ((terse & wire::low_bits(terse_escape_bits)) != 0) {
        return 1;
    }
    return (terse >> terse_escape_bits & 1U) != 0 ? -int{terse_escape_bits} : 0;
}

/// The same the other way.
constexpr int zeros_to_terse_form(std::uint64_t full) {
    if ((full & 1U) != 0) {
        return terse_escape_bits;
    }
    return (full >> 1U & wire::low_bits(terse_escape_bits)) != 0 ? -1 : 0;
}

/// How the records of a list name their slots. Where most slots are sent, a record is for the slot
/// after the last unless a skip comes first. Where few are (`sparse`), a gap precedes every record.
struct Addressing {
    static constexpr unsigned max_order = 15;
    /// A gap whose unary part would be longer than this is written as a seek.
    static constexpr std::uint32_t max_quotient = 30;
    /// The longest address.
    static constexpr std::size_t max_bits = 72;

    bool sparse = false;
    /// The low bits of a gap that are written plainly: about the logarithm of a typical one.
    unsigned order = 0;
    /// Most records are plain deltas, which then need no op.
    bool terse = false;

    bool operator==(const Addressing&) const = default;

    /// Writes what takes the reader from slot `next` to `slot`.
    template <typename Writer>
    ENTANGLE_INLINE constexpr void put_address(Writer& out, SlotIndex next, SlotIndex slot) const {
        const std::uint32_t gap = slot - next;
        if (sparse && slot >= next && gap >> order <= max_quotient) {
            const unsigned zeros = gap >> order;
            out.put(((gap & wire::low_bits(order)) << 1U | 1U) << zeros, zeros + 1 + order);
        } else if (!sparse && slot > next) {
            put_listed_op(out, Op::skip);
            wire::put_count(out, gap - 1, order);
        } else if (slot != next) {
            put_marker(out, Op::seek);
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
        Op op = get_listed_op(in);
        if (op == Op::seek) {
            slot = wire::get_sized<SlotIndex>(in);
        } else if (op == Op::skip) {
            gap += 1 + wire::get_count(in, wire::low_bits(31), order);
        }
        if (op == Op::seek || op == Op::skip) {
            op = get_listed_op(in);
        }
        slot = static_cast<SlotIndex>(std::min(slot + gap, wire::low_bits(32)));
        return op;
    }

    template <typename Writer>
    void put_end(Writer& out) const {
        put_marker(out, Op::end);
    }

    /// The bits that a record's op has taken, leaving out one that a terse delta may have kept.
    [[nodiscard]] unsigned op_bits(Op op) const {
        const unsigned full = op_codes[static_cast<std::size_t>(op)].length;
        return !terse ? full : op == Op::delta ? 0 : terse_escape_bits + full;
    }

private:
    /// Not for a plain delta.
    template <typename Writer>
    constexpr void put_listed_op(Writer& out, Op op) const {
        out.put(0, terse ? terse_escape_bits : 0);
        put_op(out, op);
    }

    ENTANGLE_INLINE Op get_listed_op(wire::BitReader& in) const {
        if (terse) {
            const int zeros = zeros_to_full_form(in.peek());
            if (zeros > 0) [[likely]] {
                return Op::delta;
            }
            in.skip(static_cast<std::size_t>(-zeros));
        }
        return get_op(in);
    }

    /// Writes an op that is no record. In a sparse list it needs a gap of 0 before it.
    template <typename Writer>
    constexpr void put_marker(Writer& out, Op op) const {
        if (sparse) {
            out.put(1, 1 + order);
        }
        put_listed_op(out, op);
    }
};

/// Starts a list that has records.
template <typename Writer>
void put_opening(Writer& out, Addressing addressing) {
    out.flag(true);
    out.flag(addressing.sparse);
    wire::put_count(out, addressing.order, 1);
    out.flag(addressing.terse);
}

inline void put_empty_list(wire::BitWriter& out) {
    out.flag(false);
}

/// Returns nothing for an empty list.
inline std::optional<Addressing> get_opening(wire::BitReader& in) {
    if (!in.flag()) {
        return std::nullopt;
    }
    return Addressing{in.flag(), wire::get_count(in, Addressing::max_order, 1), in.flag()};
}

/// Reads the rest of a list. `read_body(slot, op)` reads each record, and returns whether to go on.
template <typename ReadBody>
ENTANGLE_INLINE void get_records(wire::BitReader& in, Addressing addressing,
                                 const ReadBody& read_body) {
    Op op{};
    for (SlotIndex slot = 0; (op = addressing.get_address(in, slot)) != Op::end; ++slot) {
        if (in.failed() || op >= Op::skip) {
            in.fail();
            return;
        }
        if (!read_body(slot, op)) {
            return;
        }
    }
}

/// Stands in a packet in place of a list, before some bits of a list that is too long for one
/// packet. The pieces of a list are in consecutive packets of one snapshot.
struct PieceHeader {
    static constexpr std::uint32_t max_pieces = 256;
    static constexpr std::uint32_t max_size = 0xF'FFFF;

    std::uint32_t index = 0;
    bool last = false;
    /// How many bits of the list follow.
    std::uint32_t size = 0;

    template <typename Writer>
    void write(Writer& out) const {
        put_opening(out, marker);
        wire::put_count(out, index, 1);
        out.flag(last);
        wire::put_count(out, size, size_order);
    }

    /// Returns nothing, and reads nothing, if the reader is at a whole list.
    static std::optional<PieceHeader> read(wire::BitReader& in) {
        wire::BitReader ahead = in;
        if (!ahead.flag() || ahead.flag() ||
            wire::get_count(ahead, marker.order, 1) != marker.order || ahead.flag()) {
            return std::nullopt;
        }
        in = ahead;
        return PieceHeader{wire::get_count(in, max_pieces - 1, 1), in.flag(),
                           wire::get_count(in, max_size, size_order)};
    }

private:
    /// An opening that no list has.
    static constexpr Addressing marker{false, Addressing::max_order + 1};
    static constexpr unsigned size_order = 10;
};

/// A transfer is a message of the bulk channel: this header, then a list of records.
struct TransferHeader {
    SnapshotNumber snapshot = 0;
    /// The snapshot and the number of the packet at the horizon that gives the baselines.
    SnapshotNumber horizon_snapshot = 0;
    std::uint32_t horizon_sequence = 0;

    void write(wire::BitWriter& out) const {
        wire::put_sized(out, snapshot);
        wire::put_sized(out, snapshot - horizon_snapshot);
        wire::put_sized(out, horizon_sequence);
    }

    static TransferHeader read(wire::BitReader& in) {
        const auto snapshot = wire::get_sized<SnapshotNumber>(in);
        const auto age = wire::get_sized<SnapshotNumber>(in);
        if (age == 0 || age > snapshot) {
            in.fail();
        }
        return {snapshot, snapshot - age, wire::get_sized<std::uint32_t>(in)};
    }
};

} // namespace entangle::protocol
