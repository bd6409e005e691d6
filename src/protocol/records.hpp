#pragma once

// What follows a record's op. The server's writers, the client's decoder and the traffic meter all
// go through `walk_record`, so the order of a record's sections is stated only here.

#include "protocol/baselines.hpp"
#include "protocol/record_list.hpp"
#include "schema/layout.hpp"
#include "wire/pivots.hpp"
#include "wire/residual.hpp"

namespace entangle::protocol {

using schema::Layout;
using wire::Lane;

constexpr bool is_removal(Op op) {
    return op == Op::leave || op == Op::despawn;
}

constexpr bool is_delta(Op op) {
    return op <= Op::delta_with_pivots;
}

/// Whether the record states the entity's owner and components.
constexpr bool has_shape(Op op) {
    return op == Op::spawn || op == Op::reshape;
}

/// What stands between the op `ending` and the sections of the last state.
struct EndingHeader {
    /// How many ticks before the snapshot the entity reached that state.
    std::uint32_t age = 0;
    Op op{};

    void write(wire::BitWriter& out) const {
        wire::put_count(out, age, 1);
        put_op(out, op);
    }

    static EndingHeader read(wire::BitReader& in) {
        const EndingHeader header{wire::get_count(in, wire::low_bits(32), 1), get_op(in)};
        if (is_removal(header.op) || header.op >= Op::ending) {
            in.fail();
        }
        return header;
    }
};

/// What stands between the op `paced` and the sections of the record.
struct PacedHeader {
    /// In snapshots.
    std::uint8_t interval = 1;
    Op op{};

    void write(wire::BitWriter& out) const {
        wire::put_count(out, interval - 1U);
        put_op(out, op);
    }

    static PacedHeader read(wire::BitReader& in) {
        const PacedHeader header{
            static_cast<std::uint8_t>(1 + wire::get_count(in, schema::max_interval - 1)),
            get_op(in)};
        if (is_removal(header.op) || header.op >= Op::ending) {
            in.fail();
        }
        return header;
    }
};

/// A client takes this many ticks to show an entity one tick further behind, or ahead, when its
/// interval changes. The server waits that long before it sends less often.
inline constexpr std::uint32_t lag_slew = 4;

/// How far behind an entity is shown, once its lag has moved toward `wanted` for some time.
inline double lag_after(double time, double from, double wanted) {
    const double moved = std::max(time, 0.0) / lag_slew;
    return std::clamp(wanted, from - moved, from + moved);
}

/// The sections of a record after its moving or absolute lanes.
template <typename Sections>
ENTANGLE_INLINE void walk_record_tail(Op op, Sections& sections) {
    if (op == Op::delta_with_mask || op == Op::delta_with_pivots) {
        sections.still_lanes(op);
    }
    for (std::uint32_t index = 0; op != Op::delta && index < sections.parcel_count(); ++index) {
        if (op == Op::spawn || sections.parcel_flag(index)) {
            sections.parcel(index);
        }
    }
}

/// All the sections of a delta.
template <typename Sections>
ENTANGLE_INLINE void walk_delta(Op op, Sections& sections) {
    if (op == Op::delta_with_pivots) [[unlikely]] {
        sections.pivots();
    }
    // A terse list could not hold a record of no bits, so that is a single 1.
    if (!sections.moving_lanes() && op == Op::delta) [[unlikely]] {
        sections.filler();
    }
    walk_record_tail(op, sections);
}

/// The grammar of a record. It calls the members of `sections` in wire order, and each writes or
/// reads its section. `shape()` returns false to give up, `moving_lanes()` whether there were any,
/// and `parcel_flag` whether the parcel follows.
template <typename Sections>
ENTANGLE_INLINE void walk_record(Op op, Sections&& sections) {
    if (is_delta(op)) {
        walk_delta(op, sections);
        return;
    }
    if (op == Op::spawn) {
        sections.identity();
    }
    if (!is_removal(op) && (!has_shape(op) || sections.shape())) {
        sections.absolute_lanes();
        walk_record_tail(op, sections);
    }
}

/// An entity's lanes as one client gets them, and the baselines to code them against.
struct Delta {
    const Layout* layout = nullptr;
    const Lane* row = nullptr;
    wire::Baselines baselines{};
    wire::Extrapolator extrapolator;
};

/// Needs no baselines in `delta`.
template <typename Writer>
ENTANGLE_INLINE void put_absolute_lanes(Writer& out, const Delta& delta) {
    for (std::size_t lane = 0; const wire::LaneFormat format : delta.layout->lanes) {
        wire::begin_lane(out, lane);
        wire::put_lane(out, delta.row[lane++], format);
    }
}

inline void get_absolute_lanes(wire::BitReader& in, const Layout& layout, Lane* row) {
    for (const wire::LaneFormat format : layout.lanes) {
        *row++ = wire::get_lane(in, format);
    }
}

/// The op that a delta needs, if a mask does not have to tell of parcels.
Op op_for(const Delta& delta);

/// Restates the delta's baselines.
template <typename Writer>
void put_pivots(Writer& out, Delta& delta, wire::RestatedBaselines& restated) {
    restated.restate(delta.layout->row_format, delta.baselines, [&](std::uint32_t lane) {
        wire::begin_lane(out, lane);
        out.put(delta.row[lane], wire::pivot_bits);
        return delta.row[lane];
    });
}

inline void get_pivots(wire::BitReader& in, const Layout& layout, wire::Baselines& baselines,
                       wire::RestatedBaselines& restated) {
    restated.restate(layout.row_format, baselines,
                     [&](std::uint32_t) { return static_cast<Lane>(in.get(wire::pivot_bits)); });
}

template <typename Writer>
ENTANGLE_INLINE void put_moving_lanes(Writer& out, const Delta& delta) {
    wire::put_moving_lanes(out, delta.layout->row_format, delta.row, delta.baselines,
                           delta.extrapolator);
}

/// In a layout with no parcels only a still lane can call for a mask, so the first needs no flag.
inline bool promises_still_lane(Op op, const Layout& layout) {
    return op == Op::delta_with_mask && layout.parcels.empty();
}

template <typename Writer>
void put_still_lanes(Writer& out, Op op, const Delta& delta) {
    wire::put_still_lanes(out, delta.layout->row_format, delta.row, delta.baselines,
                          promises_still_lane(op, *delta.layout));
}

inline void get_still_lanes(wire::BitReader& in, Op op, const Layout& layout, Lane* row,
                            const wire::Baselines& baselines) {
    wire::get_still_lanes(in, layout.row_format, row, baselines, promises_still_lane(op, layout));
}

/// Writes the sections of a record that hold lanes. A class that derives from it gives
/// `walk_record` the others.
class LaneWriter {
public:
    LaneWriter(wire::BitWriter& out, const Delta& delta, wire::RestatedBaselines& restated)
        : out_{&out}, delta_{delta}, restated_{&restated} {}

    void absolute_lanes() const {
        put([&](wire::BitCursor& out) { put_absolute_lanes(out, delta_); });
    }
    void pivots() { put_pivots(*out_, delta_, *restated_); }
    [[nodiscard]] bool moving_lanes() const {
        const std::size_t start = out_->size();
        put([&](wire::BitCursor& out) { put_moving_lanes(out, delta_); });
        return out_->size() > start;
    }
    void filler() const { out_->flag(true); }
    void still_lanes(Op op) const {
        put([&](wire::BitCursor& out) { put_still_lanes(out, op, delta_); });
    }

protected:
    [[nodiscard]] wire::BitWriter& out() const { return *out_; }
    [[nodiscard]] const Layout& layout() const { return *delta_.layout; }

private:
    void put(const auto& put_lanes) const {
        wire::BitCursor cursor = out_->borrow(wire::max_row_bits(delta_.layout->row_format));
        put_lanes(cursor);
        out_->give_back(cursor);
    }

    wire::BitWriter* out_;
    Delta delta_;
    wire::RestatedBaselines* restated_;
};

/// Names a predicted spawn among those of one owner and archetype, so that the client can match the
/// server's spawn to its own.
struct SpawnKey {
    /// Keys are compared only within one owner, archetype and tick, for which this is plenty.
    static constexpr unsigned digest_bits = 24;

    Tick tick{};
    /// Of the source, and of the order among its spawns.
    std::uint32_t digest = 0;

    /// By how many ticks a late press put the spawn off. The press may not have caused the spawn,
    /// in which case the client has that later tick in its key.
    std::uint32_t delay = 0;

    bool operator==(const SpawnKey&) const = default;
};

/// What a spawn or reshape says of an entity besides its components.
struct EntityMeta {
    /// Counts the entity's reshapes. Rows from under another count are no baselines.
    std::uint32_t reshapes = 0;
    std::uint32_t teleports = 0;
    ClientId owner{};
    /// Only the owner is told the key.
    std::optional<SpawnKey> key;
};

void put_identity(wire::BitWriter& out, NetRef ref, const schema::Archetype& archetype,
                  const schema::Catalog& catalog, const Cadence& cadence);
const schema::Archetype& get_identity(wire::BitReader& in, NetRef& ref,
                                      const schema::Catalog& catalog, const Cadence& cadence);

void put_meta(wire::BitWriter& out, const EntityMeta& meta, bool to_owner, Tick now);
/// Returns whether the reader is the owner.
bool get_meta(wire::BitReader& in, EntityMeta& meta, Tick now);

} // namespace entangle::protocol
