#include "game/client.hpp"
#include "game/kill_cam.hpp"
#include "game/level.hpp"
#include "game/server.hpp"

#include <entangle/link.hpp>
#include <entangle/recording.hpp>

#include <gtest/gtest.h>

#include <set>

namespace arena {
namespace {

/// Two opposed players, each 200 ms from the server, in virtual time.
class Arena : public ::testing::Test {
protected:
    struct TestPlayer {
        explicit TestPlayer(entangle::MemoryNetwork& network) : end{network.client()} {}

        std::unique_ptr<entangle::Transport> end;
        entangle::FaultyTransport link{
            *end, entangle::LinkFaults::symmetric(std::chrono::milliseconds{200})};
        GameClient game{link};
    };

    void SetUp() override {
        run(240);
        ASSERT_TRUE(shooter.fighter() != entt::null && target.fighter() != entt::null);
        on_server<kit::Transform>(shooter).position = {28, 0.9F, -2};
        on_server<kit::Transform>(target).position = {15, 0.9F, -2};
        run(90);
    }

    void run(int ticks) {
        for (int i = 0; i < ticks; ++i) {
            now += Duration{std::chrono::seconds{1}} / tick_rate;
            server.update(now);
            shooter.update(now);
            target.update(now);
        }
    }

    template <typename Component>
    Component& on_server(GameClient& client) {
        const entangle::NetRef ref = client.network().ref(client.fighter());
        return server.network().registry().get<Component>(server.network().resolve(ref));
    }

    entt::entity target_for_shooter() {
        return shooter.network().resolve(target.network().ref(target.fighter()));
    }

    void fire_at(glm::vec3 point, Trigger trigger) {
        Orders orders{.trigger = trigger};
        orders.aim_along(point - muzzle_of(*shooter.shown(shooter.fighter())));
        shooter.give(orders);
        run(2);
        shooter.give({});
    }

    void rail_the_target() {
        fire_at(shooter.shown(target_for_shooter())->position, {.rail = true});
    }

    entangle::MemoryNetwork network;
    GameServer server{network.server(), {.bots = 0}};
    TestPlayer first{network};
    TestPlayer second{network};
    GameClient& shooter = first.game;
    GameClient& target = second.game;
    Time now{};
};

TEST_F(Arena, TheRailGunHitsARunnerWhereTheShooterSawIt) {
    target.give({.controls = {.move = {0, 1}}});
    run(35);
    const glm::vec3 seen = shooter.shown(target_for_shooter())->position;
    ASSERT_GT(distance(seen, on_server<kit::Transform>(target).position), 0.6);
    rail_the_target();
    run(30);
    EXPECT_LT(on_server<kit::Health>(target).points, 100);
}

TEST_F(Arena, DecalsAreMadeAtOnceAndOnlyOnClients) {
    fire_at({20, 2, 8}, {.rail = true});
    run(1);
    EXPECT_EQ(shooter.registry().view<Decal>().size(), 1U);
    on_server<kit::Transform>(shooter).position.x += 1; // The replay must not make another.
    run(60);
    EXPECT_EQ(shooter.registry().view<Decal>().size(), 1U);
    EXPECT_EQ(target.registry().view<Decal>().size(), 1U);
    EXPECT_EQ(server.network().registry().view<Decal>().size(), 0U);
}

TEST_F(Arena, ARocketExistsAtOnceIsConfirmedAndIsTrackedByTheTurret) {
    const std::uint64_t rollbacks = shooter.network().statistics().prediction.rollbacks;
    fire_at({0, 8, 3}, {.rocket = true});
    const entt::entity rocket = shooter.registry().view<Rocket>().front();
    ASSERT_TRUE(rocket != entt::null);
    EXPECT_EQ(server.network().entities(Kind::rocket).size(), 0U);
    run(60);
    EXPECT_TRUE(server.network().resolve(shooter.network().ref(rocket)) != entt::null);
    const auto turrets = shooter.registry().view<Turret>();
    EXPECT_EQ(turrets.get<Turret>(turrets.front()).target, rocket);
    run(120);
    EXPECT_EQ(shooter.registry().view<Rocket>().size(), 0U);
    EXPECT_EQ(shooter.network().statistics().prediction.rollbacks, rollbacks);
}

TEST_F(Arena, ABlastThrowsCrates) {
    fire_at({12, 1, 12}, {.rocket = true});
    float fastest = 0;
    for (int i = 0; i < 90; ++i) {
        run(1);
        for (const auto [entity, body, motion] :
             server.network().registry().view<kit::RigidBody, kit::Motion>().each()) {
            fastest = std::max(fastest, length(motion.linear));
        }
    }
    EXPECT_GT(fastest, 4);
}

TEST_F(Arena, TheFirstToBoardDrivesTheSecondRidesAndTheCarOutlastsThem) {
    for (GameClient* client : {&shooter, &target}) {
        on_server<kit::Transform>(*client).position = car_positions[0] + glm::vec3{-2, 0.3F, 0};
        client->give({.trigger = {.board = true}});
        run(40);
    }
    const entt::entity car = shooter.network().find_own<kit::Vehicle>();
    ASSERT_TRUE(car != entt::null);
    EXPECT_TRUE(target.network().find_own<kit::Vehicle>() == entt::null);
    shooter.give({.driving = {.throttle = 1}});
    run(60);
    const kit::Transform drawn = *shooter.shown(car);
    EXPECT_LT(drawn.position.z, car_positions[0].z - 3);
    EXPECT_LT(distance(shooter.shown(target_for_shooter())->position,
                       drawn.position + drawn.rotation * kit::Vehicle{}.seats[1]),
              0.001);

    shooter.network().disconnect();
    target.give({.trigger = {.board = true}});
    run(60);
    EXPECT_FALSE(target.registry().all_of<kit::Seated>(target.fighter()));
    EXPECT_EQ(server.network().entities(kit::vehicle).size(), car_positions.size());
}

TEST(ArenaBots, UseTheCarsTheBallTheLiftsAndTheHills) {
    entangle::MemoryNetwork network;
    GameServer server{network.server(), {.bots = 12}};
    const entt::registry& registry = server.network().registry();
    std::set<std::string> seen;
    for (int tick = 0; tick < 120 * 60 && seen.size() < 5; ++tick) {
        server.update(Time{tick * Duration{std::chrono::seconds{1}} / tick_rate});
        for (const auto [bot, fighter, pose, motion] :
             registry.view<Fighter, kit::Transform, kit::Motion>().each()) {
            const auto [seated, on] = registry.try_get<kit::Seated, kit::Attachment>(bot);
            const auto is_on_hill = [&, place = pose.position](glm::vec3 hill) {
                return distance(place, hill) < 2.5F && place.y > 1.5F;
            };
            if (seated != nullptr && length(motion.linear) > 4) {
                seen.insert(seated->seat == 0 ? "driver" : "passenger");
            } else if (seated == nullptr && on != nullptr && pose.position.y > 3) {
                seen.insert("lift");
            } else if (std::ranges::any_of(hill_positions, is_on_hill)) {
                seen.insert("hill");
            }
        }
        for (const auto [body, material, pose] :
             registry.view<kit::Material, kit::Transform>().each()) {
            if (material.bounce > 0 && distance(pose.position, ball_position) > 5) {
                seen.insert("ball");
            }
        }
    }
    EXPECT_EQ(seen, (std::set<std::string>{"ball", "driver", "hill", "lift", "passenger"}));
}

TEST_F(Arena, OnlyTheOwnerKnowsItsAmmunition) {
    EXPECT_EQ(shooter.registry().view<Fighter>().size(), 2U);
    EXPECT_FALSE(shooter.registry().all_of<Ammunition>(target_for_shooter()));
    EXPECT_TRUE(shooter.registry().all_of<Ammunition>(shooter.fighter()));
}

TEST_F(Arena, AKillScoresAndTheVictimRespawns) {
    for (int shot = 0; shot < 3; ++shot) {
        rail_the_target();
        run(40);
    }
    EXPECT_TRUE(is_down(target.registry(), target.fighter()));
    const Score score = *target.network().singleton<Score>();
    EXPECT_EQ(score.red + score.blue, 1U);
    run(150);
    EXPECT_FALSE(is_down(target.registry(), target.fighter()));
    EXPECT_GT(std::abs(target.shown(target.fighter())->position.x), 22);
}

TEST_F(Arena, TheKillCamShowsTheVictimAliveAndThenHitUntilItRespawns) {
    KillCam camera{target};
    std::vector<bool> shown_down;
    for (int tick = 0; tick < 300; ++tick) {
        tick % 40 == 0 && tick < 120 ? rail_the_target() : run(1);
        camera.update(now);
        if (const GameClient* replay = camera.replay()) {
            ASSERT_TRUE(is_down(target.registry(), target.fighter()));
            shown_down.push_back(is_down(replay->registry(), camera.victim()));
        }
    }
    EXPECT_TRUE(std::ranges::is_sorted(shown_down));
    EXPECT_GT(std::ranges::count(shown_down, false), 60);
    EXPECT_GT(std::ranges::count(shown_down, true), 10);
    EXPECT_EQ(camera.replay(), nullptr);
}

TEST_F(Arena, ANewServerCarriesOnWithTheScoreTheCratesAndTheBots) {
    const std::string path = ::testing::TempDir() + "arena-world-" + std::to_string(getpid());
    entangle::SaveFile file{path};
    server.network().singleton<Score>()->red = 7;
    const auto restart = [&](GameServer& old, entangle::MemoryNetwork& wires) {
        file.write(require(old.network().save()));
        require(file.finish());
        auto next = std::make_unique<GameServer>(wires.server(), MatchSettings{.bots = 3}, &file);
        EXPECT_EQ(next->network().tick(), old.network().tick());
        next->update(now);
        next->update(now + std::chrono::milliseconds{100});
        return next;
    };
    std::array<entangle::MemoryNetwork, 2> wires;
    const auto with_bots = restart(server, wires[0]);
    const auto last = restart(*with_bots, wires[1]);
    std::filesystem::remove(path);

    entangle::Server& world = last->network();
    EXPECT_EQ(world.singleton<Score>()->red, 7U);
    EXPECT_EQ(world.entities(kit::body).size(), crate_positions().size() + 1);
    EXPECT_EQ(world.entities(kit::vehicle).size(), car_positions.size());
    ASSERT_EQ(world.entities(kit::character).size(), 3U);
    for (const entt::entity fighter : world.entities(kit::character)) {
        EXPECT_TRUE(with_bots->network().resolve(world.ref(fighter)) != entt::null);
    }
}

TEST_F(Arena, TheServerGrantsABudgetAndRemovesAFighterThatLeaves) {
    require(shooter.network().send(BudgetRequest{128}));
    target.network().disconnect();
    run(60);
    EXPECT_EQ(server.network().statistics(shooter.network().id())->connection.budget,
              budget_of(128));
    EXPECT_EQ(shooter.registry().view<Fighter>().size(), 1U);
}

TEST_F(Arena, TheOrdinaryClientWatchesARecordingWithNoFighterOfItsOwn) {
    const std::string file = ::testing::TempDir() + "arena-" + std::to_string(getpid());
    auto recorder = require(entangle::Recorder::start(server.network(), file));
    rail_the_target();
    run(60);
    require(recorder.finish());
    const auto playback = require(entangle::Playback::open(file, require(shared_types().build())));
    std::filesystem::remove(file);

    GameClient watcher{*playback};
    for (int frame = 0; frame < 200; ++frame) {
        watcher.update(
            playback->clock(Time{frame * Duration{std::chrono::seconds{1}} / tick_rate}));
    }
    const entt::entity victim = watcher.network().resolve(target.network().ref(target.fighter()));
    EXPECT_LT(watcher.registry().get<kit::Health>(victim).points, kit::Health{}.points);
    EXPECT_TRUE(watcher.registry().all_of<Ammunition>(victim));
    EXPECT_TRUE(watcher.fighter() == entt::null);
}

} // namespace
} // namespace arena
