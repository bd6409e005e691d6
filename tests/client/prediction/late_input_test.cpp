#include "protocol/spawn_counter.hpp"
#include "support/shooter.hpp"

#include <map>
#include <numeric>

namespace entangle::test {
namespace {

/// Presses once every `every` frames, numbering the presses from 0 in `aim`.
void press_often(Shooter& game, int count, int every, Duration frame) {
    for (int index = 0; index < count * every; ++index) {
        game.give({.aim = index / every, .fire = index % every == 0});
        game.frame(frame);
    }
    game.give({});
}

std::vector<int> first_numbers(int count) {
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

TEST(SlowFrames, LoseNoPressAndNoHeldInput) {
    for (const auto& [hertz, frames] :
         {std::pair{60U, 20}, {60U, 15}, {60U, 10}, {128U, 30}, {128U, 10}, {500U, 10}}) {
        SCOPED_TRACE(::testing::Message{} << hertz << " Hz, " << frames << " frames a second");
        const Duration frame = Duration{1s} / frames;
        Shooter game{hertz, {}};
        game.play_for(2s, frame);
        const InputStatistics inputs = game.match.statistics(game.guest).inputs;
        const PredictionStatistics prediction = game.guest.client.statistics().prediction;
        press_often(game, 5, 2, frame);
        game.give({.run = 1});
        game.play_for(1s, frame);
        EXPECT_EQ(game.shots, first_numbers(5));
        EXPECT_EQ(game.guest.events.count(On::spawn_confirmed), 5U);
        EXPECT_GT(game.match.x(game.pawn), 0.005F * static_cast<float>(hertz));
        EXPECT_EQ(game.match.statistics(game.guest).inputs.missing, inputs.missing);
        EXPECT_EQ(game.guest.rollbacks(), prediction.rollbacks);
        EXPECT_EQ(game.guest.client.statistics().prediction.resynchronisations,
                  prediction.resynchronisations);
    }
}

TEST(FewerSends, LoseNoPressAndNoHeldInput) {
    struct Case {
        std::uint32_t setting;
        int frames;
        double datagrams;
    };
    for (const auto [setting, frames, datagrams] :
         {Case{0, 144, 60}, {2, 144, 30}, {3, 60, 20}, {3, 30, 30}, {1000, 60, 10}, {6, 12, 12}}) {
        SCOPED_TRACE(::testing::Message{} << setting << " ticks, " << frames << " frames a second");
        const Duration frame = Duration{1s} / frames;
        Shooter game{60, {}, {.ticks_per_send = setting}};
        game.play_for(3s, frame);
        const SessionStatistics before = game.match.statistics(game.guest);
        const std::uint64_t rollbacks = game.guest.rollbacks();
        press_often(game, 4, frames / 4, frame);
        game.give({.run = 1});
        game.play_for(1s, frame);
        const SessionStatistics after = game.match.statistics(game.guest);
        EXPECT_EQ(game.shots, first_numbers(4));
        EXPECT_EQ(after.inputs.missing, before.inputs.missing);
        EXPECT_EQ(game.guest.rollbacks(), rollbacks);
        EXPECT_NEAR(static_cast<double>(after.connection.datagrams_received -
                                        before.connection.datagrams_received),
                    2 * datagrams, 4);
    }
}

TEST(FewerSends, ComeSoonerIfTheInputsWouldNotFit) {
    struct Wide {
        std::array<double, 12> values{};
    };
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.tick_rate(128);
                    types.input<Wide>(100, "Wide").field("values", &Wide::values);
                })};
    const Guest& guest = match.join(LinkFaults::symmetric(50ms), {.ticks_per_send = 12});
    const entt::entity pawn = match.pawn(guest);
    std::uint64_t missing = 0;
    for (int tick = 0; tick < 1200; ++tick) {
        // The player rests and moves by turns.
        Wide wide;
        std::iota(wide.values.begin(), wide.values.end(), tick / 300 % 2 * tick / 7.0);
        ASSERT_TRUE(guest.client.set_input(guest.copy_of(pawn), wide));
        match.run();
        missing = tick < 300 ? match.statistics(guest).inputs.missing : missing;
    }
    EXPECT_EQ(match.statistics(guest).inputs.missing, missing);
}

TEST(FewerSends, AlsoSpaceTheAcknowledgementsOfAClientWithNoInput) {
    Match match;
    const Guest& guest = match.join({}, {.ticks_per_send = 3});
    match.set_speed(match.place(0, Kind::ball), 1);
    for (const auto& [ticks_per_frame, datagrams] : {std::pair{1, 40}, {2, 60}}) {
        guest.player.frame_length = [length = tick_length * ticks_per_frame] { return length; };
        const std::uint64_t before = match.statistics(guest).connection.datagrams_received;
        match.run(120);
        const std::uint64_t after = match.statistics(guest).connection.datagrams_received;
        EXPECT_NEAR(static_cast<double>(after - before), datagrams, 1);
    }
}

TEST(SlowFrames, BeyondMaxCatchUpStillDriveAndAreWarnedOf) {
    std::vector<std::string> warnings;
    Shooter game{60, {}, {.max_catch_up = 2, .on_warning = [&](std::string_view text) {
                              warnings.emplace_back(text);
                          }}};
    game.play_for(2s, 100ms);
    const std::uint64_t missing = game.match.statistics(game.guest).inputs.missing;
    press_often(game, 10, 2, 100ms);
    game.play_for(1s, 100ms);
    EXPECT_EQ(game.shots, first_numbers(10));
    EXPECT_EQ(game.guest.events.count(On::spawn_confirmed), 10U);
    EXPECT_EQ(game.match.statistics(game.guest).inputs.missing, missing);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("max_catch_up")));
}

TEST(SlowFrames, RunAtMostTheTicksThatMaxCatchUpAllows) {
    const std::uint32_t usual = ClientSettings{}.max_catch_up;
    for (const auto& [setting, most] :
         {std::pair{0U, 1U}, {usual, 67U}, {usual + 4, 12U}, {2 * usual, 16U}}) {
        Shooter game{500, {}, {.max_catch_up = setting, .on_warning = {}}};
        std::uint64_t longest = 0;
        for (std::uint32_t ticks = std::max(most, 3U) - 2; ticks <= most + 2; ++ticks) {
            game.play_for(500ms, 2ms);
            const std::uint64_t before = game.guest.client.statistics().prediction.ticks;
            game.frame(ticks * 2ms);
            longest = std::max(longest, game.guest.client.statistics().prediction.ticks - before);
        }
        EXPECT_EQ(longest, most) << setting;
    }
}

TEST(FastFrames, KeepTwoPressesThatFallInOneTick) {
    Shooter game{10, {}};
    press_often(game, 3, 2, 5ms);
    game.play_for(1s, 20ms);
    EXPECT_EQ(game.shots.size(), 3U);
}

TEST(LatePress, CountsOnceWithItsOwnInputWhateverIsLost) {
    for (const double loss : {0.2, 0.7}) {
        Shooter game;
        game.guest.uplink().loss = loss;
        game.guest.uplink().burst = 0.02;
        game.guest.uplink().duplication = game.guest.uplink().reordering = 0.2;
        press_often(game, 60, 7, tick_length);
        game.match.run(120);
        EXPECT_EQ(game.shots, first_numbers(60)) << loss;
    }
}

TEST(LatePress, OutlastsAnOutageAndAResume) {
    Shooter game;
    game.guest.set_loss(1);
    press_often(game, 40, 10, tick_length);
    game.guest.set_loss(0);
    game.match.run(500);
    EXPECT_EQ(game.guest.events.count(On::resumed), 1U);
    EXPECT_EQ(game.shots, first_numbers(40));
}

TEST(LatePress, OutlastsAHitchOfTheServerAfterWhichInputIsFreshAtOnce) {
    Shooter game;
    const Time pause = game.guest.player.now();
    // The harness cannot stop its server, so the client runs on by itself.
    for (int tick = 1; tick <= 100; ++tick) {
        game.give({.run = 1, .aim = tick / 20, .fire = tick % 20 == 1});
        game.guest.client.update(pause + tick * tick_length, game.guest.player.systems);
    }
    game.give({});
    const std::uint64_t jumps = game.guest.client.statistics().prediction.resynchronisations;
    game.match.advance(101 * tick_length);
    ASSERT_TRUE(game.match.run_until(
        [&] { return game.guest.client.statistics().prediction.resynchronisations > jumps; }));
    game.match.run(15);
    EXPECT_EQ(game.shots, first_numbers(5));
    EXPECT_EQ(game.match.registry.get<Trigger>(game.pawn).run, 0);
    EXPECT_LT(game.match.x(game.pawn), 0.5F);
}

TEST(LatePress, AtEveryTickKeepsUpOnALongTrip) {
    Shooter game{60, LinkFaults::symmetric(2s, 0.1)};
    game.match.systems = [&](Step& step) {
        step.view<Trigger>().each([&](Trigger trigger) {
            game.shots.resize(game.shots.size() + (trigger.fire ? 1 : 0));
        });
    };
    game.guest.player.systems = [](Step&) {};
    game.match.run(200);
    const Tick start = game.guest.client.tick();
    int given = 0;
    for (; given < 400; ++given) {
        game.give({.fire = true});
        for (const Tick before = game.guest.client.tick(); game.guest.client.tick() == before;) {
            game.match.advance(tick_length / 2);
        }
    }
    ASSERT_TRUE(game.match.run_until([&] { return game.match.server.tick() > start + 430; }));
    EXPECT_EQ(game.shots.size(), 400U);
}

TEST(LatePress, OfAHeldKeyDoesNotDelayTheRestOfTheInput) {
    Shooter game{60, LinkFaults::symmetric(100ms), {.on_warning = {}}};
    game.match.systems = game.guest.player.systems = [](Step&) {};
    for (int tick = 0; tick < 200; ++tick) {
        game.guest.uplink().loss = tick >= 30 && tick < 90 ? 1 : 0;
        game.give({.aim = tick, .fire = true});
        game.match.run();
    }
    EXPECT_TRUE(game.match.registry.get<Trigger>(game.pawn).fire);
    EXPECT_GT(game.match.registry.get<Trigger>(game.pawn).aim, 190);
}

TEST(LatePress, LeavesTheOwnersOtherSpawnsTheirKeys) {
    Shooter game;
    const entt::entity drone = make(game.match.server, Kind::pawn, Owner{game.guest.id()});
    game.match.run(100);
    const Tick first = game.guest.client.tick() + 1;
    const auto spawner = [first](entt::entity source, const std::function<void(Step&)>& rest) {
        return [=](Step& step) {
            if (step.tick() >= first && step.tick() < first + 20) {
                step.spawn_for(source, Kind::rocket).value();
            }
            rest(step);
        };
    };
    game.guest.player.systems = spawner(game.guest.copy_of(drone), game.match.systems);
    game.match.systems = spawner(drone, game.match.systems);
    game.guest.uplink().delay += 60ms;
    game.give({.fire = true});
    game.match.run(60);
    EXPECT_EQ(game.guest.events.count(On::spawn_refused), 0U);
    EXPECT_EQ(game.guest.events.count(On::spawn_confirmed), 21U);
}

TEST(LatePress, ThatIsTheFirstInputOfItsTypeIsSeenOnce) {
    Shooter game;
    const entt::entity second = make(game.match.server, Kind::pawn, Owner{game.guest.id()});
    game.match.run(30);
    // Of all the packets that have this input, only one arrives, and far too late for its ticks.
    game.guest.uplink().delay = 1500ms;
    game.guest.client.set_input(game.guest.copy_of(second), Trigger{.fire = true}).value();
    game.match.run(1);
    game.guest.uplink().loss = 1;
    game.match.run(120);
    EXPECT_EQ(game.shots.size(), 1U);
}

TEST(LatePress, FiresOneBulletThatMatchesThePredictedOne) {
    for (const Duration slower : {50ms, 400ms}) {
        Shooter game;
        game.match.run(200);
        game.guest.uplink().delay += slower;
        const entt::entity bullet = game.shoot();
        game.match.run(90);
        EXPECT_EQ(game.match.server.entities(Kind::extra).size(), 1U);
        EXPECT_EQ(game.guest.count(Kind::extra), 1U);
        EXPECT_EQ(game.guest.events.only(On::spawn_confirmed).entity, bullet);
    }
}

TEST(LatePress, ThatTheServerIgnoresHasItsBulletRefused) {
    Shooter game;
    game.match.systems = {};
    game.guest.uplink().delay += 100ms;
    const entt::entity bullet = game.shoot();
    game.match.run(40);
    EXPECT_EQ(game.guest.events.only(On::spawn_refused).entity, bullet);
}

TEST(LatePress, ThatWasNotPredictedLeavesALaterPressItsBullet) {
    Shooter game;
    game.match.run(200);
    game.guest.player.systems = [](Step&) {};
    game.guest.uplink().delay += 100ms;
    game.give({.fire = true});
    game.match.run();
    game.guest.player.systems = game.match.systems;
    entt::entity first = nobody;
    for (int tick = 0; tick < 20; ++tick) {
        game.give({.fire = true});
        game.match.run();
        const entt::sparse_set& bullets = game.match.server.entities(Kind::extra);
        first = bullets.size() == 1 ? *bullets.begin() : first;
    }
    game.give({});
    game.match.run(90);
    ASSERT_TRUE(game.guest.has(first));
    for (const auto& confirmed : game.guest.events.all(On::spawn_confirmed)) {
        EXPECT_NE(confirmed.entity, game.guest.copy_of(first));
    }
}

TEST(Hitch, KeepsThePendingSpawnsThatTheServerMade) {
    for (const Duration hitch : {200ms, 2000ms}) {
        Shooter game{60, LinkFaults::symmetric(600ms)};
        game.match.run(100);
        const entt::entity bullet = game.shoot();
        game.frame(hitch);
        game.match.run(120);
        EXPECT_EQ(game.guest.events.count(On::spawn_refused), 0U);
        EXPECT_EQ(game.guest.events.only(On::spawn_confirmed).entity, bullet);
    }
}

TEST(SpawnKeys, TellAnUnpredictedTurretsBulletFromThePlayers) {
    Shooter game;
    const entt::entity turret = make(game.match.server, Kind::crate, Owner{game.guest.id()});
    game.match.systems = [&, rest = game.match.systems](Step& step) {
        if (const auto* trigger = step.registry().try_get<Trigger>(game.pawn);
            trigger && trigger->fire) {
            step.spawn_for(turret, Kind::extra, Position{{70, 0, 0}}).value();
        }
        rest(step);
    };
    const entt::entity bullet = game.shoot();
    game.match.run(40);
    EXPECT_EQ(game.guest.count(Kind::extra), 2U);
    EXPECT_EQ(game.guest.events.only(On::spawn_confirmed).entity, bullet);
    EXPECT_EQ(game.guest.registry.get<Position>(bullet).value.x, 0);
}

TEST(SpawnKeys, MatchWhatAnUnconfirmedSpawnSpawns) {
    Shooter game{60, LinkFaults::symmetric(300ms)};
    game.match.systems = game.guest.player.systems = [rest = game.match.systems](Step& step) {
        for (auto [entity, position] : step.view<Position>(entt::exclude<Health>).each()) {
            // Once before the bullet is confirmed, and once after.
            if (const long metres = std::lround(position.value.y * 100);
                metres == 66 || metres == 33 * 40) {
                step.spawn_for(entity, Kind::rocket).value();
            }
        }
        rest(step);
    };
    game.shoot();
    game.match.run(100);
    EXPECT_EQ(game.guest.events.count(On::spawn_confirmed), 3U);
    EXPECT_EQ(game.guest.events.count(On::spawn_refused), 0U);
}

TEST(SpawnKeys, TellPressesApartThatAJumpBackGivesForOneTick) {
    Shooter game{60, LinkFaults::symmetric(300ms)};
    game.match.run(100);
    std::map<Tick, int> presses;
    game.guest.player.systems = [&, rest = game.match.systems](Step& step) {
        step.view<Trigger>().each([&](Trigger trigger) {
            presses[step.tick()] += trigger.fire && !step.replaying() ? 1 : 0;
        });
        rest(step);
    };
    const std::uint64_t jumps = game.guest.client.statistics().prediction.resynchronisations;
    game.match.server_frozen = true;
    press_often(game, 20, 3, tick_length);
    game.match.server_frozen = false;
    press_often(game, 30, 2, tick_length);
    game.match.run(120);
    ASSERT_GT(game.guest.client.statistics().prediction.resynchronisations, jumps);
    EXPECT_EQ(game.shots.size(), 50U);
    EXPECT_THAT(presses, Each(::testing::Pair(::testing::_, ::testing::Le(1))));
}

TEST(LatePress, AtEveryTickOfAHitchAndOfTheJumpBackAllCount) {
    Shooter game{60, LinkFaults::symmetric(300ms), {.on_warning = {}}};
    game.match.run(100);
    const std::uint64_t jumps = game.guest.client.statistics().prediction.resynchronisations;
    for (int press = 0; press < 150; ++press) {
        game.match.server_frozen = press < 50;
        game.give({.fire = true});
        for (const std::uint64_t ticks = game.guest.client.statistics().prediction.ticks;
             game.guest.client.statistics().prediction.ticks == ticks;) {
            game.match.advance(tick_length / 2);
        }
    }
    game.give({});
    game.match.run(150);
    ASSERT_GT(game.guest.client.statistics().prediction.resynchronisations, jumps);
    EXPECT_EQ(game.shots.size(), 150U);
}

/// The parameter is whether the bullets come from a gun that has no input of its own.
class CrowdedPresses : public ::testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(FromAnySource, CrowdedPresses, ::testing::Bool());

TEST_P(CrowdedPresses, AreToldApartThoughTooManyToWaitForAFreeTick) {
    constexpr int before_jump = 50;
    Shooter game{60, LinkFaults::symmetric(300ms), {.on_warning = {}}};
    struct Gun {};
    const entt::entity original =
        make(game.match.server, Kind::ball, Owner{game.guest.id()}, Gun{});
    game.match.run(100);
    game.guest.registry.emplace<Gun>(game.guest.copy_of(original));
    // Each bullet bears its press's number. The server makes none of those from before the jump.
    game.match.systems = game.guest.player.systems = [](Step& step) {
        for (auto [entity, trigger] : step.view<Trigger>().each()) {
            if (trigger.fire && (step.server() == nullptr || trigger.aim >= before_jump)) {
                const Position number{{static_cast<float>(trigger.aim), 0, 0}};
                const entt::entity gun = step.view<Gun>().front();
                step.spawn_for(GetParam() ? gun : entity, Kind::extra, number).value();
            }
        }
    };
    std::map<entt::entity, float> predicted;
    int confirmed = 0;
    game.guest.watch = [&] {
        for (const Event& event : game.guest.client.events()) {
            if (event.kind == On::spawned) {
                predicted[event.entity] = game.guest.registry.get<Position>(event.entity).value.x;
            } else if (event.kind == On::spawn_confirmed) {
                EXPECT_GE(predicted.at(event.entity), before_jump);
                ++confirmed;
            }
        }
    };
    for (int press = 0; press < 150; ++press) {
        game.match.server_frozen = press < before_jump;
        // The pauses keep the key from counting as held.
        game.give({.aim = press, .fire = press % 5 != 0});
        for (const std::uint64_t ticks = game.guest.client.statistics().prediction.ticks;
             game.guest.client.statistics().prediction.ticks == ticks;) {
            game.match.advance(tick_length / 2);
        }
    }
    game.give({});
    game.match.run(150);
    EXPECT_GT(confirmed, 50);
}

TEST(SpawnKeys, DifferBetweenTheLivesOfAPooledSource) {
    const NetRef first{NetId{7}, Epoch{1}};
    const NetRef second{NetId{7}, Epoch{2}};
    EXPECT_NE(protocol::SpawnCounter::name_of(first, {}),
              protocol::SpawnCounter::name_of(second, {}));
}

TEST(LeftInput, NeverGoesBackToWhatAJumpBackReplaced) {
    Shooter game;
    game.match.run(100);
    const std::uint64_t jumps = game.guest.client.statistics().prediction.resynchronisations;
    int aim = 0;
    int applied = 0;
    game.match.systems = [&](Step& step) {
        if (const int now = step.registry().get<Trigger>(game.pawn).aim; now != 0) {
            EXPECT_GE(now, std::exchange(applied, now));
        }
    };
    const auto steer = [&] {
        game.give({.aim = ++aim});
        game.match.run();
    };
    game.match.server_frozen = true;
    while (aim < 40) {
        steer();
    }
    game.match.server_frozen = false;
    while (game.guest.client.statistics().prediction.resynchronisations == jumps && aim < 200) {
        steer();
    }
    steer();
    game.guest.client.disconnect();
    game.match.run(60);
    EXPECT_THAT(applied, ::testing::AllOf(::testing::Gt(40), ::testing::Lt(200)));
}

TEST(ShortOutages, ThatRecurAreRiddenOut) {
    Shooter game{60, LinkFaults::symmetric(50ms)};
    game.guest.uplink().script = game.guest.downlink().script = [](Time now, Bytes) {
        return now.time_since_epoch() % 4s < 90ms ? std::nullopt : std::optional<Duration>{0};
    };
    game.match.run(60 * 23);
    const InputStatistics inputs = game.match.statistics(game.guest).inputs;
    const PredictionStatistics frames = game.guest.client.statistics().prediction;
    game.match.run(60 * 21);
    EXPECT_LE(game.match.statistics(game.guest).inputs.missing - inputs.missing, 3U);
    EXPECT_LE(game.guest.client.statistics().prediction.starved_frames - frames.starved_frames, 3U);
}

} // namespace
} // namespace entangle::test
