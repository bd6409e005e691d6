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
inline constexpr std::array<OpCode, 12> op_codes{{{0b1, 1},
                                                  {0b10, 2},
                                                  {0b00000, 5},
                                                  {0b01000, 5},
                                                  {0b0011000, 7},
                                                  {0b0111000, 7},
                                                  {0b1011000, 7},
                                                  {0b11111000, 8},
                                                  {0b101111000, 9},
                                                  {0b100, 3},
                                                  {0b001111000, 9},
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
        return Op::delta;
    }
    const Op op = by_bits[static_cast<std::size_t>(word & wire::low_bits(max_op_bits))];
    in.skip(op_codes[static_cast<std::size_t>(op)].length);
    return op;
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
        put_marker(out, Op::end);
    }

private:
    /// Writes an op that is no record. In a sparse list it needs a gap of 0 before it.
    template <typename Writer>
    constexpr void put_marker(Writer& out, Op op) const {
        if (sparse) {
            out.put(1, 1 + order);
        }
        put_op(out, op);
    }
};

/// Starts a list that has records.
template <typename Writer>
void put_opening(Writer& out, Addressing addressing) {
    out.flag(true);
    out.flag(addressing.sparse);
    wire::put_count(out, addressing.order, 1);
}

inline void put_empty_list(wire::BitWriter& out) {
    out.flag(false);
}

/// Returns nothing for an empty list.
inline std::optional<Addressing> get_opening(wire::BitReader& in) {
    if (!in.flag()) {
        return std::nullopt;
    }
    return Addressing{in.flag(), wire::get_count(in, Addressing::max_order, 1)};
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
            wire::get_count(ahead, marker.order, 1) != marker.order) {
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
