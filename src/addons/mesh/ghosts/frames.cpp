#include "addons/mesh/ghosts/frames.hpp"

namespace entangle::mesh {
namespace {

constexpr unsigned slot_order = 10;
constexpr unsigned change_order = 3;
/// Of a count of 32 bits.
constexpr std::size_t max_count_bits = 65;

void put_key(wire::BitWriter& out, const std::optional<protocol::SpawnKey>& key) {
    out.flag(key.has_value());
    if (key) {
        wire::put_sized(out, static_cast<std::uint64_t>(key->tick));
        wire::put_sized(out, key->digest);
        wire::put_sized(out, key->delay);
    }
}

std::optional<protocol::SpawnKey> get_key(wire::BitReader& in) {
    if (!in.flag()) {
        return std::nullopt;
    }
    return protocol::SpawnKey{static_cast<Tick>(wire::get_sized<std::uint64_t>(in)),
                              wire::get_sized<std::uint32_t>(in),
                              wire::get_sized<std::uint32_t>(in)};
}

void get_extras(wire::BitReader& in, GhostState& state) {
    state.extras.resize(wire::get_count(in, in.remaining() / 8, 3));
    in.get_bytes(state.extras);
}

} // namespace

void put_op(wire::BitWriter& out, GhostOp op) {
    wire::put_count(out, to_number(op), 1);
}

void put_op(wire::BitWriter& out, GhostOp op, std::uint32_t slot) {
    put_op(out, op);
    wire::put_count(out, slot, slot_order);
}

void put_slots(wire::BitWriter& out, std::span<const std::uint32_t> slots) {
    wire::put_count(out, slots.size());
    wire::BitCursor cursor = out.borrow(slots.size() * max_count_bits);
    for (const std::uint32_t slot : slots) {
        wire::put_count(cursor, slot, slot_order);
    }
    out.give_back(cursor);
}

GhostOp get_op(wire::BitReader& in) {
    return static_cast<GhostOp>(wire::get_count(in, to_number(GhostOp::ended), 1));
}

std::uint32_t get_slot(wire::BitReader& in, std::size_t max) {
    return wire::get_count(in, max, slot_order);
}

void put_whole(wire::BitWriter& out, const server::SnapshotHistory& history,
               server::EntityIndex index, std::uint64_t origin, Bytes extras) {
    const server::Row& row = history.row(index);
    const server::EntityInfo& info = history.info(index);
    schema::put_ref(out, info.ref);
    wire::put_sized(out, origin);
    wire::put_count(out, row.layout->archetype->index);
    schema::put_selection(out, *row.layout, history.catalog(), true);
    wire::put_sized(out, to_number(info.meta.owner));
    put_key(out, info.meta.key);
    out.flag(info.teleported_in(history.newest()));
    for (std::uint32_t lane = 0; lane < row.width; ++lane) {
        wire::put_lane(out, row.lanes[lane], row.layout->lanes[lane]);
    }
    for (const server::StoredParcel& parcel : info.parcels) {
        schema::put_value(out, parcel.value());
    }
    wire::put_blob(out, extras);
}

GhostChange get_whole(wire::BitReader& in, const schema::Catalog& catalog, schema::Layouts& layouts,
                      schema::Codec& codec, GhostState& state) {
    client::Mirror& mirror = state.mirror;
    mirror.ref = schema::get_ref(in);
    state.origin = wire::get_sized<std::uint64_t>(in);
    const schema::Archetype& archetype =
        catalog.archetypes[wire::get_count(in, catalog.sent_archetypes - 1)];
    // Kept, so that a spawn near a border allocates nothing here.
    thread_local schema::Selection selection;
    schema::get_selection(in, archetype, catalog, true, selection);
    mirror.layout = &layouts.get(archetype, selection);
    mirror.meta.owner = ClientId{wire::get_sized<std::uint32_t>(in)};
    mirror.meta.key = get_key(in);
    const bool has_teleported = in.flag();
    mirror.lanes.clear();
    for (const wire::LaneFormat format : mirror.layout->lanes) {
        mirror.lanes.push_back(wire::get_lane(in, format));
    }
    mirror.parcels.resize(mirror.layout->parcels.size());
    for (std::size_t place = 0; place < mirror.parcels.size(); ++place) {
        codec.read(*mirror.layout->parcels[place].node, in, mirror.parcels[place]);
    }
    get_extras(in, state);
    if (!mirror.ref || to_number(mirror.ref.id) >> 63U != 0) {
        in.fail();
    }
    return {.state = &state, .is_whole = true, .has_teleported = has_teleported};
}

void put_delta(wire::BitWriter& out, const server::SnapshotHistory& history,
               server::EntityIndex index, const Buffer* new_extras) {
    const server::Row& row = history.row(index);
    const wire::Lane* before = history.lanes_at(row, history.newest() - 1);
    wire::BitCursor cursor = out.borrow(row.width * (1 + max_count_bits) + 1);
    for (std::uint32_t lane = 0; lane < row.width; ++lane) {
        const std::uint32_t change =
            wire::zigzag(wire::difference(row.lanes[lane], before[lane], row.layout->lanes[lane]));
        cursor.put(change != 0 ? 1U : 0U, 1);
        if (change != 0) {
            wire::put_count(cursor, change - 1, change_order);
        }
    }
    const bool has_new_parcels = row.parcel_change == history.newest();
    cursor.put(has_new_parcels || new_extras != nullptr ? 1U : 0U, 1);
    out.give_back(cursor);
    if (!has_new_parcels && new_extras == nullptr) {
        return;
    }
    for (const server::StoredParcel& parcel : history.info(index).parcels) {
        out.flag(parcel.changed() == history.newest());
        if (parcel.changed() == history.newest()) {
            schema::put_value(out, parcel.value());
        }
    }
    out.flag(new_extras != nullptr);
    if (new_extras != nullptr) {
        wire::put_blob(out, *new_extras);
    }
}

void get_delta(wire::BitReader& in, schema::Codec& codec, GhostChange& change) {
    client::Mirror& mirror = change.state->mirror;
    for (std::size_t lane = 0; lane < mirror.lanes.size(); ++lane) {
        if (in.flag()) {
            const std::uint32_t step = wire::get_count(in, UINT32_MAX - 1, change_order) + 1;
            mirror.lanes[lane] =
                wire::wrap(mirror.lanes[lane] + static_cast<wire::Lane>(wire::unzigzag(step)),
                           mirror.layout->lanes[lane]);
        }
    }
    if (!in.flag()) {
        return;
    }
    for (std::size_t place = 0; place < mirror.parcels.size(); ++place) {
        if (in.flag()) {
            codec.read(*mirror.layout->parcels[place].node, in, mirror.parcels[place]);
            change.has_new_parcels = true;
        }
    }
    change.has_new_extras = in.flag();
    if (change.has_new_extras) {
        get_extras(in, *change.state);
    }
}

} // namespace entangle::mesh
