// Parcels in every form, one after another, each read against the value that the last one left.
// The first byte picks the field.

#include "ends.hpp"
#include "report.hpp"
#include "schema/value/codec.hpp"
#include "server/history/stored_parcel.hpp"
#include "target.hpp"

namespace fuzz {
namespace {

using entangle::protocol::SnapshotNumber;
using entangle::schema::Node;
using entangle::schema::Value;

const std::vector<Node>& hoard_fields() {
    return std::ranges::find(entangle::detail::catalog_of(game_schema()).components, "Hoard",
                             &entangle::schema::Type::name)
        ->parcels;
}

entangle::NetRef ref_by_number(entt::entity entity) {
    return {entangle::NetId{entt::to_integral(entity) % 50 + 1}, entangle::Epoch::first};
}

bool read_parcels(Bytes input) {
    const Node& node = hoard_fields().at(take_byte(input) % hoard_fields().size());
    entangle::protocol::ParcelReader reader;
    entangle::schema::Codec codec;
    entangle::wire::BitReader in{input};
    Value held;
    for (SnapshotNumber now = 1; now < 32 && in.flag(); ++now) {
        const auto parcel = reader.check(node, entangle::protocol::get_form(in, node), in, now,
                                         {now > 1 ? &held : nullptr, now - 1});
        Value value;
        if (in.failed() || (parcel && !reader.make(*parcel, input, value))) {
            return false;
        }
        if (!parcel) {
            continue;
        }
        if (!codec.is_sound(node, value)) {
            sim::fail(sim::promise::hostile_peers, "a parcel passed its check, and is not sound");
        }
        // A value that is not the only encoding of its contents, as with a repeated key, comes
        // back as another.
        sim::Hoard hoard;
        std::uint32_t count = 0;
        codec.decode(node, value, &hoard,
                     [&](entangle::NetRef /*ref*/) { return entt::entity{count++}; });
        codec.encode(node, &hoard, held, [](entt::entity entity) {
            return entangle::NetRef{entangle::NetId{entt::to_integral(entity) + 1},
                                    entangle::Epoch::first};
        });
        held.refs = value.refs;
        if (held != value) {
            sim::fail(sim::promise::hostile_peers, "a parcel was accepted that no game can send");
        }
    }
    return in.finished();
}

std::vector<Input> parcel_seeds() {
    std::vector<Input> seeds;
    sim::Random random{1};
    for (std::size_t field = 0; field < hoard_fields().size(); ++field) {
        const Node& node = hoard_fields()[field];
        sim::Hoard hoard;
        Value value;
        entangle::server::StoredParcel stored;
        entangle::server::ValueDiffer differ;
        entangle::wire::BitWriter out;
        out.put(field, 8);
        for (SnapshotNumber now = 1; now < 12; ++now) {
            edit_hoard(hoard, entt::entity{now}, random);
            entangle::schema::Codec{}.encode(node, &hoard, value, ref_by_number);
            value == stored.value() ? stored.renew(now) : stored.change(node, value, now, differ);
            out.flag(true);
            stored.write(out, node, now % 5 == 0 ? 0 : now - std::min(now, 2U), now,
                         std::identity{});
        }
        out.flag(false);
        seeds.emplace_back(out.bytes().begin(), out.bytes().end());
    }
    return seeds;
}

const bool parcels_added = add_target("parcels", {read_parcels, parcel_seeds});

} // namespace
} // namespace fuzz
