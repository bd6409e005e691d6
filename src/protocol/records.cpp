#include "protocol/records.hpp"

namespace entangle::protocol {
namespace {

constexpr std::uint64_t any_count = wire::low_bits(32);

unsigned archetype_bits(const schema::Catalog& catalog) {
    return wire::bits_for(catalog.sent_archetypes - 1);
}

} // namespace

Op op_for(const Delta& delta) {
    if (wire::has_new_pivot(delta.layout->row_format, delta.row, delta.baselines)) {
        return Op::delta_with_pivots;
    }
    for (std::size_t lane = 0; const wire::LaneFormat format : delta.layout->lanes) {
        if (delta.row[lane] != delta.baselines[0][lane] &&
            wire::is_still(delta.baselines, lane, format)) {
            return Op::delta_with_mask;
        }
        ++lane;
    }
    return Op::delta;
}

void put_identity(wire::BitWriter& out, NetRef ref, const schema::Archetype& archetype,
                  const schema::Catalog& catalog, const Cadence& cadence) {
    wire::put_sized(out, to_number(ref.id) - to_number(cadence.first_id));
    wire::put_count(out, to_number(ref.epoch) - 1U);
    out.put(archetype.index, archetype_bits(catalog));
}

const schema::Archetype& get_identity(wire::BitReader& in, NetRef& ref,
                                      const schema::Catalog& catalog, const Cadence& cadence) {
    const std::uint64_t id = wire::get_sized<std::uint64_t>(in) + to_number(cadence.first_id);
    ref = {NetId{id}, Epoch{wire::get_count(in, any_count - 1) + 1}};
    const auto index = static_cast<std::size_t>(in.get(archetype_bits(catalog)));
    if (index >= catalog.sent_archetypes || id == 0 || id >> 63U != 0) {
        in.fail();
        return catalog.marked();
    }
    return catalog.archetypes[index];
}

void put_meta(wire::BitWriter& out, const EntityMeta& meta, bool to_owner, Tick now) {
    const bool plain = meta.reshapes == 0 && meta.owner == ClientId::none;
    out.flag(plain);
    if (plain) {
        return;
    }
    wire::put_count(out, meta.reshapes);
    wire::put_count(out, meta.teleports);
    wire::put_count(out, static_cast<std::uint32_t>(meta.owner), 2);
    out.flag(to_owner);
    if (to_owner) {
        // A key is of a later tick if the client's clock had run ahead.
        const std::int64_t age = meta.key ? now - meta.key->tick : 0;
        const bool keyed = meta.key && std::abs(age) <= std::numeric_limits<std::int32_t>::max();
        out.flag(keyed);
        if (keyed) {
            wire::put_count(out, wire::zigzag(static_cast<std::int32_t>(age)), 3);
            out.put(meta.key->digest, SpawnKey::digest_bits);
            wire::put_count(out, meta.key->delay);
        }
    }
}

bool get_meta(wire::BitReader& in, EntityMeta& meta, Tick now) {
    meta = {};
    if (in.flag()) {
        return false;
    }
    meta.reshapes = wire::get_count(in, any_count);
    meta.teleports = wire::get_count(in, any_count);
    meta.owner = ClientId{wire::get_count(in, any_count, 2)};
    const bool to_owner = in.flag();
    if (to_owner && in.flag()) {
        const Tick tick = now - wire::unzigzag(wire::get_count(in, any_count, 3));
        meta.key = SpawnKey{tick, static_cast<std::uint32_t>(in.get(SpawnKey::digest_bits)),
                            wire::get_count(in, any_count)};
    }
    return to_owner;
}

} // namespace entangle::protocol
