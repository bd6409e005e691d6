#include "addons/mesh/support.hpp"

namespace entangle::test {
namespace {

struct Novelty {
    int value = 0;
};

class Cluster : public TwoServers {
protected:
    /// The words with which a third server is refused.
    std::string refusal(MeshSettings settings, ServerSettings of_server = {},
                        const std::optional<Schema>& schema = {}) {
        Node& node = start(std::move(settings), std::move(of_server), schema);
        EXPECT_TRUE(run_until([&] { return node.mesh.state() != MeshState::joining; }));
        EXPECT_EQ(node.mesh.state(), MeshState::ended);
        run_for(500ms);
        EXPECT_EQ(west.mesh.status().members.size(), 2U);
        return node.mesh.error().message;
    }

    void cut_nats(bool is_cut) {
        for (Node& node : servers) {
            node.coordinator = {{}, is_cut, is_cut};
        }
    }
};

TEST_F(Cluster, RefusesAnotherSchema) {
    EXPECT_EQ(refusal(settings_of("new"), {}, make_schema(30)),
              "server 'new': its schema differs from the world's");
}

TEST_F(Cluster, RefusesOtherSavedComponentsOrLocalArchetypes) {
    const auto with = [](const auto& more) { return make_schema(60, more); };
    EXPECT_THAT(refusal(settings_of("new"), {}, with([](SchemaBuilder& types) {
                            types.saved<Novelty>(20, "Novelty").field("value", &Novelty::value);
                        })),
                HasSubstr("schema differs"));
    EXPECT_THAT(refusal(settings_of("newer"), {}, with([](SchemaBuilder& types) {
                            types.local_archetype(ArchetypeId{20}, "Novelty");
                        })),
                HasSubstr("schema differs"));
}

TEST_F(Cluster, RefusesAWrongSecret) {
    MeshSettings settings = settings_of("stranger");
    settings.secret = "not the secret of the harness";
    EXPECT_THAT(refusal(settings),
                AllOf(HasSubstr("'stranger'"), HasSubstr("MeshSettings::secret")));
}

TEST_F(Cluster, RefusesARepeatedName) {
    EXPECT_EQ(refusal(settings_of("east")), "server 'east': a server of that name is running");
}

TEST_F(Cluster, RefusesIdsThatOverlap) {
    EXPECT_THAT(
        refusal(settings_of("new"), {.first_id = NetId{1'000'000}, .last_id = NetId{2'000'000}}),
        AllOf(HasSubstr("'new'"), HasSubstr("overlap those of server")));
}

TEST_F(Cluster, RefusesAnotherGridOrOneThatMakesNoSense) {
    MeshSettings settings = settings_of("new");
    settings.grid.cell_size = 50;
    EXPECT_THAT(refusal(settings), HasSubstr("MeshSettings::grid differs"));
    settings.grid.columns = 0;
    EXPECT_THAT(refusal(settings), HasSubstr("MeshSettings::grid must"));
}

TEST_F(Cluster, WithoutNatsGoesOnForALeaseAndSaysSo) {
    const NetRef ref = drifter_on(west, 10, 1);
    run_for(500ms);
    cut_nats(true);
    run_for(1500ms);
    EXPECT_EQ(west.mesh.state(), MeshState::active);
    EXPECT_THAT(warnings, Contains(HasSubstr("'west' cannot write its checkpoint")));

    run_for(600ms);
    EXPECT_EQ(west.mesh.state(), MeshState::suspended);
    EXPECT_THAT(warnings, Contains(HasSubstr("'west' has stopped stepping")));
    const float x = on(west, ref).get<Position>().value.x;
    run_for(10s);
    EXPECT_EQ(on(west, ref).get<Position>().value.x, x);

    cut_nats(false);
    run_for(5s);
    EXPECT_TRUE(has(west, ref));
    EXPECT_GT(on(west, ref).get<Position>().value.x, x);
    EXPECT_EQ(west.mesh.status().recoveries + east.mesh.status().recoveries, 0U);
}

TEST_F(Cluster, StopsAServerThatIsCutOffBeforeAnotherTakesItsCells) {
    west.coordinator = {{}, true, true};
    ASSERT_TRUE(run_until([&] { return east.mesh.owns({50, 50}) || !west.mesh.owns({50, 50}); }));
    EXPECT_FALSE(east.mesh.owns({50, 50}));
    EXPECT_TRUE(run_until([&] { return east.mesh.owns({50, 50}); }));
}

TEST_F(Cluster, FencesOutAServerThatWasFrozen) {
    const NetRef ref = drifter_on(west, 50, 0, 7);
    run_for(500ms);
    west.frozen = true;
    ASSERT_TRUE(run_until([&] { return has(east, ref); }));
    on(west, ref).get<Purse>().coins = 99;
    give(west, ref, 1);
    west.frozen = false;
    run_for(1s);
    EXPECT_EQ(west.mesh.state(), MeshState::ended);
    EXPECT_THAT(west.mesh.error().message, HasSubstr("has taken its place"));
    EXPECT_EQ(on(east, ref).get<Purse>().coins, 7);
    EXPECT_THAT(gifts(), IsEmpty());
}

TEST_F(Cluster, KeepsTheWorldWhileNoServerRunsAndOpensItInAPatch) {
    const NetRef ref = drifter_on(west, 50, 0, 7);
    // This one is admitted, and dies before its first checkpoint.
    Node& stillborn = start(settings_of("stillborn"));
    run();
    stillborn.coordinator.loses_replies = true;
    run();
    kill(stillborn);
    west.mesh.drain();
    ASSERT_TRUE(run_until([&] { return west.mesh.state() == MeshState::ended; }));
    east.mesh.drain();
    ASSERT_TRUE(run_until([&] { return east.mesh.state() == MeshState::ended; }));

    Node& next = start(settings_of("next"), {}, make_schema(60, [](SchemaBuilder& types) {
                           types.component<Novelty>(20, "Novelty").field("value", &Novelty::value);
                       }));
    ASSERT_TRUE(run_until([&] { return has(next, ref); }));
    EXPECT_EQ(on(next, ref).get<Purse>().coins, 7);
}

TEST(Balance, MovesCellsToEvenTheLoad) {
    testing::MeshHarness harness{make_schema()};
    for (const char* name : {"a", "b", "c", "d"}) {
        harness.add_server(
            {.name = name,
             .grid = {.cell_size = side / 8},
             .ghost_distance = 10,
             .populate = [](Server& server) {
                 for (int index = 0; index < 400; ++index) {
                     // All are in the west half.
                     server
                         .spawn(drifter,
                                Position{glm::vec2{index % 20 * 5, index / 20 * 10} + 2.5F})
                         .value();
                 }
             }});
    }
    harness.run(60 * std::size_t{15});
    std::uint64_t handoffs = 0;
    for (const Node& node : harness.servers) {
        EXPECT_NEAR(static_cast<double>(node.mesh.status().entities), 100, 35) << node.name;
        handoffs += node.mesh.status().handoffs_out;
    }
    harness.run(60 * std::size_t{5});
    for (const Node& node : harness.servers) {
        handoffs -= node.mesh.status().handoffs_out;
    }
    EXPECT_EQ(handoffs, 0U);
}

} // namespace
} // namespace entangle::test
