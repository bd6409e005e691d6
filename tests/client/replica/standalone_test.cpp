#include "client/replica/replica.hpp"
#include "support/game.hpp"

#include <gtest/gtest.h>

namespace entangle::test {
namespace {

/// A replica with no session, timeline or prediction.
class LoneReplica : public ::testing::Test, protected client::Replica::Listener {
protected:
    LoneReplica() { replica.start({}); }

    /// Applies a transfer with one record, for slot 0.
    void apply(protocol::SnapshotNumber snapshot, protocol::Op op,
               const wire::BitWriter& body = {}) {
        wire::BitWriter out;
        put_opening(out, protocol::Addressing{});
        put_op(out, op);
        out.append(body.bytes(), 0, body.size());
        protocol::Addressing{}.put_end(out);
        wire::BitReader in{out.bytes()};
        ASSERT_EQ(replica.parse(in, {.snapshot = snapshot, .transfer = true}),
                  client::Decoder::Parsed::sound);
        ASSERT_TRUE(replica.apply({}));
        replica.validate();
    }

    entt::entity match_predicted_spawn(const schema::Archetype& /*archetype*/,
                                       protocol::SpawnKey /*key*/) override {
        return entt::null;
    }
    void mirror_reshaped(client::Mirror& /*mirror*/, client::Motion /*motion*/) override {}
    void state_received(const client::Mirror& /*mirror*/, protocol::SnapshotNumber /*snapshot*/,
                        const wire::Lane* /*lanes*/) override {}
    bool postpone_end(entt::entity /*entity*/, Tick /*tick*/, Event::Kind /*event*/) override {
        return false;
    }

    entt::registry registry;
    world::Warnings warnings{nullptr};
    world::EntityTable entities{registry, game_schema(), warnings};
    world::EventLog events{entities.directory(), false};
    client::ClientLifecycle lifecycle{entities, events, warnings};
    client::Replica replica{entities, lifecycle, events, warnings, {}, *this};
};

TEST_F(LoneReplica, SpawnsAndDespawnsAnEntity) {
    const schema::Catalog& catalog = entities.catalog();
    const schema::Archetype& crate = *catalog.find(Kind::crate);
    schema::Layouts layouts{catalog};
    const schema::Layout& layout = layouts.get(crate, {0});
    const Health health{42};
    std::vector<wire::Lane> lanes(layout.lanes.size());
    layout.parts[0].type->quantise(reinterpret_cast<const std::byte*>(&health), lanes.data(),
                                   [](const schema::Leaf&) {});

    constexpr NetRef ref{NetId{7}, Epoch::first};
    wire::BitWriter spawn;
    protocol::put_identity(spawn, ref, crate, catalog, {});
    protocol::put_meta(spawn, {}, false, {});
    schema::put_selection(spawn, layout, catalog, false);
    protocol::put_absolute_lanes(spawn, {&layout, lanes.data()});
    apply(1, protocol::Op::spawn, spawn);
    const entt::entity copy = entities.directory().resolve(ref);
    ASSERT_TRUE(registry.valid(copy));
    EXPECT_EQ(registry.get<Health>(copy).points, 42);

    apply(2, protocol::Op::despawn);
    EXPECT_FALSE(registry.valid(entities.directory().resolve(ref)));
}

} // namespace
} // namespace entangle::test
