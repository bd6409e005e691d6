#include "addons/mesh/support.hpp"

#include <entangle/recording.hpp>

namespace entangle::test {
namespace {

/// Something happens at each tick in turn of a player's crossing from west to east.
class AtEachTick : public TwoServers, public ::testing::WithParamInterface<int> {
protected:
    AtEachTick() {
        steer(player, 0.5F);
        run(static_cast<std::size_t>(GetParam()));
    }

    void expect_kicked() {
        for (Node& node : servers) {
            node.after_update = [&node] {
                for (const Event& event : node.server.events()) {
                    if (event.kind == Event::Kind::disconnected) {
                        std::ranges::for_each(
                            node.server.owned_by(event.client),
                            [&](entt::entity owned) { node.server.despawn(owned); });
                    }
                }
            };
        }
        run_for(2s);
        EXPECT_EQ(player.client.disconnect_reason().message, "out");
        EXPECT_EQ(count(Event::Kind::disconnected), 1);
        EXPECT_EQ(server_of(ref), nullptr);
    }

    Player& player = join(west, 101);
    const NetRef ref = pawn_of(player);
    const ClientId id = player.client.id();
};

INSTANTIATE_TEST_SUITE_P(, AtEachTick, ::testing::Range(0, 64));

TEST_P(AtEachTick, TheFormerServerKicks) {
    ASSERT_TRUE(west.server.kick(id, "out"));
    expect_kicked();
}

TEST_P(AtEachTick, TheNextServerKicksWithPatience) {
    ASSERT_TRUE(east.server.kick(id, "out", 1s));
    expect_kicked();
}

TEST_P(AtEachTick, TheDownlinkFails) {
    player.link.faults().incoming.loss = 1;
    run_for(1500ms);
    player.link.faults().incoming.loss = 0;
    run_for(8s);
    EXPECT_EQ(server_of(id), &east);
    EXPECT_TRUE(testing::compare(east.server, player.client));
    EXPECT_EQ(count(Event::Kind::disconnected), 0);
}

TEST_P(AtEachTick, TheNextServerStops) {
    east.server.stop();
    run_for(1s);
    // Only a hand-off that was already under way may still come.
    EXPECT_TRUE(east.server.clients().empty() || west.mesh.status().clients_out == 1);
}

TEST_P(AtEachTick, OnlyTheClientsOwnServerTakesCallsForIt) {
    for (Node& node : servers) {
        EXPECT_EQ(static_cast<bool>(node.server.join_room(id, RoomId{5})), server_of(id) == &node);
    }
}

using Crossing = TwoServers;

TEST_F(Crossing, ComesBeforeALevelIsSynced) {
    const Player& player = join(west, 50);
    const NetRef monster = drifter_on(east, 190);
    on(west, pawn_of(player)).get<Position>().value.x = 190;
    west.server.start_level(player.client.id()).value();
    ASSERT_TRUE(
        run_until([&] { return std::ranges::count(client_events, Event::Kind::synced) > 0; }));
    EXPECT_TRUE(player.client.resolve(monster) != entt::null);
}

TEST_F(Crossing, LeavesARecorderRunning) {
    Player& player = join(west, 95);
    const Recorder recorder = Recorder::start_in_memory(player.client, 60s);
    const Tick first = player.client.server_tick();
    const NetRef ref = drifter_on(east, 105, 0, 7);
    for (const float direction : {0.4F, -0.6F, 0.6F}) {
        steer(player, direction);
        run_for(2s);
        ++on(east, ref).get<Purse>().coins;
    }
    steer(player, 0);
    run_for(1s);
    ASSERT_EQ(count(Event::Kind::arrived), 3);
    const auto clip = Playback::from_memory(recorder.clip().value(), make_schema());
    EXPECT_LE((*clip)->first_tick(), first + 1);
    entt::registry registry;
    Client viewer{registry, make_schema(), **clip};
    for (Time time{}; time < Time{10s}; time += 10ms) {
        viewer.update((*clip)->clock(time));
    }
    EXPECT_EQ(registry.get<Purse>(viewer.resolve(ref)).coins, 10);
}

TEST_F(Crossing, BringsAnOwnerWhatIsSpawnedForItElsewhere) {
    const Player& player = join(west, 10);
    const Owner owner{player.client.id()};
    const NetRef orders = east.server.spawn(trinket, owner, OwnerOnly{}).value();
    const NetRef house = east.server.spawn(trinket, owner, Rooms{{dungeon}}).value();
    run_for(2s);
    EXPECT_TRUE(has(west, orders) && has(east, house));
    EXPECT_TRUE(player.client.resolve(orders) != entt::null);
    EXPECT_TRUE(player.client.resolve(house) != entt::null);
}

TEST_F(Crossing, DoesNotRenewASilentClientsGrace) {
    Player& player = join(west, 50);
    const NetRef ref = pawn_of(player);
    on(west, ref).emplace<Heading>(glm::vec2{20, 0});
    player.frozen = true;
    run_for(21s);
    EXPECT_EQ(count(Event::Kind::disconnected), 1);
}

constexpr ArchetypeId bolt{5};

/// The parameter is the servers' `ticks_per_send`.
struct Shots : ::testing::WithParamInterface<std::uint32_t>, TwoServers {
    Shots() : TwoServers{make_schema(60, add_bolt), {.ticks_per_send = GetParam()}, shoot} {}

    static void add_bolt(SchemaBuilder& types) {
        types.archetype(bolt, "Bolt", {.lifetime = 40}).updates<Position, Heading, Purse>();
    }

    static void shoot(Step& step) {
        sim::realm::move(step);
        // A bolt's purse counts its steps, and one that flies upwards ends early.
        for (auto [each, heading, age] : step.view<const Heading, Purse>().each()) {
            if (step.server() != nullptr && ++age.coins == 25 && heading.value.y > 0) {
                step.despawn(each);
            }
        }
        for (auto [shooter, position, steer] : step.view<const Position, const Steer>().each()) {
            if (steer.press) {
                step.spawn_for(shooter, bolt, position,
                               Heading{{10, static_cast<std::int64_t>(step.tick()) % 2}})
                    .value();
            }
        }
    }
};

INSTANTIATE_TEST_SUITE_P(, Shots, ::testing::Values(1U, 2U, 3U, 4U));

TEST_P(Shots, LiveAsOnOneServerWhileTheirShooterCrosses) {
    Player& player = join(west, 100);
    const entt::entity own = player.client.find_own<Presses>();
    std::set<int> last_ages;
    player.after_update = [&, note_events = player.after_update] {
        note_events();
        for (const Event& event : player.client.events()) {
            if (event.kind == Event::Kind::despawned) {
                last_ages.insert(player.registry.get<Purse>(event.entity).coins);
            }
        }
    };
    const std::uint64_t rollbacks = player.client.statistics().prediction.rollbacks;
    for (int tick = 0; tick < 4 * 120; ++tick) {
        const float direction = (tick + 60) / 120 % 2 == 0 ? 0.4F : -0.4F;
        player.client.set_input(own, Steer{{direction, 0}, tick % 20 != 0}).value();
        run();
    }
    steer(player, 0);
    run_for(2s);
    const int shots = player.registry.get<Presses>(own).count;
    EXPECT_GE(west.mesh.status().clients_out + east.mesh.status().clients_out, 4U);
    EXPECT_GT(shots, 400);
    EXPECT_EQ(std::ranges::count(client_events, Event::Kind::spawn_confirmed), shots);
    EXPECT_EQ(std::ranges::count(client_events, Event::Kind::spawned), shots);
    EXPECT_EQ(std::ranges::count(client_events, Event::Kind::despawned), shots);
    EXPECT_THAT(last_ages, ElementsAre(25, 40));
    EXPECT_EQ(player.client.statistics().prediction.rollbacks, rollbacks);
}

struct FewJoins : TwoServers {
    FewJoins() : TwoServers{make_schema(), {.limits = {.max_pending_joins = 2}}} {}
};

TEST_F(FewJoins, StillLetAGroupCross) {
    for (int count = 0; count < 4; ++count) {
        join(west, 90);
    }
    for (Player& player : players) {
        steer(player, 1);
    }
    EXPECT_TRUE(run_until([&] { return east.server.clients().size() == 4; }, 900));
}

struct Fog : TwoServers {
    Fog()
        : TwoServers{make_schema(),
                     {.interest = {.predicate =
                                       [](ClientId, entt::const_handle entity) {
                                           return !entity.all_of<Mood>();
                                       },
                                   .remember_answers = true}}} {}
};

TEST_F(Fog, IsReconsideredOnEveryServer) {
    const Player& player = join(west, 90);
    const NetRef ref = drifter_on(east, 105);
    run_for(1s);
    ASSERT_TRUE(player.client.resolve(ref) != entt::null);
    on(east, ref).emplace<Mood>();
    east.server.reconsider(on(east, ref));
    run_for(1s);
    EXPECT_TRUE(player.client.resolve(ref) == entt::null);
}

} // namespace
} // namespace entangle::test
