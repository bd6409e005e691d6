#include "replication/format.hpp"

namespace entangle::replication {
namespace {

constexpr std::uint64_t any_count = wire::low_bits(32);

unsigned archetype_bits(const schema::Catalog& catalog) {
    return wire::bits_for(catalog.sent_archetypes - 1);
}

} // namespace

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
    const std::uint64_t index = in.get(archetype_bits(catalog));
    if (index >= catalog.sent_archetypes || id == 0 || id >> 63U != 0) {
        in.fail();
        return catalog.marked();
    }
    return catalog.archetypes[index];
}

void put_profile(wire::BitWriter& out, const Profile& profile, bool to_owner, Tick now) {
    const bool plain = profile.serial == 0 && profile.owner == ClientId::none;
    out.flag(plain);
    if (plain) {
        return;
    }
    wire::put_count(out, profile.serial);
    wire::put_count(out, profile.jumps);
    wire::put_count(out, static_cast<std::uint32_t>(profile.owner), 2);
    out.flag(to_owner);
    if (to_owner) {
        const bool keyed =
            profile.key && static_cast<std::uint64_t>(now - profile.key->tick) <= any_count;
        out.flag(keyed);
        if (keyed) {
            wire::put_count(out, static_cast<std::uint64_t>(now - profile.key->tick), 2);
            wire::put_count(out, profile.key->order);
        }
    }
}

bool get_profile(wire::BitReader& in, Profile& profile, Tick now) {
    profile = {};
    if (in.flag()) {
        return false;
    }
    profile.serial = wire::get_count(in, any_count);
    profile.jumps = wire::get_count(in, any_count);
    profile.owner = ClientId{wire::get_count(in, any_count, 2)};
    const bool to_owner = in.flag();
    if (to_owner && in.flag()) {
        const Tick tick = now - wire::get_count(in, any_count, 2);
        profile.key = SpawnKey{tick, wire::get_count(in, any_count)};
    }
    return to_owner;
}

} // namespace entangle::replication
