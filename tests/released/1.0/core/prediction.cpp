// Input, prediction, interpolation and lag compensation.
#include "../support/game.hpp"

#include <entangle/statistics.hpp>

namespace released {
namespace {

/// One player with a pawn, at a round trip of 100 ms.
struct Drive {
    explicit Drive(ServerSettings server = {}, ClientSettings client = {})
        : game{std::move(server)},
          player{game.join(LinkFaults::symmetric(100ms), std::move(client))},
          pawn{game.server.spawn_now(Kind::pawn, Owner{player.client.id()}).value()} {
        game.systems = player.systems = move_pawns;
        game.run(180);
        own = game.copy(player, pawn);
    }

    void give(const Stick& stick) { CHECK(player.client.set_input(own, stick)); }
    [[nodiscard]] float on_server() const { return game.registry.get<Position>(pawn).value.x; }
    [[nodiscard]] float predicted() const { return player.registry.get<Position>(own).value.x; }
    [[nodiscard]] float drawn(entt::entity entity) const {
        return player.client.shown<Position>(game.copy(player, entity))->value.x;
    }
    [[nodiscard]] InputStatistics inputs() const {
        return game.server.statistics(player.client.id())->inputs;
    }
    [[nodiscard]] PredictionStatistics prediction() const {
        return player.client.statistics().prediction;
    }

    /// Spawns a pawn that the server drives along X, and runs until the player sees it move.
    entt::entity add_runner() {
        const entt::entity runner = game.server.spawn_now(Kind::pawn).value();
        game.after_update = [this, runner] { CHECK(game.server.set_input(runner, Stick{1})); };
        game.run(180);
        return runner;
    }

    Match game;
    Player& player;
    entt::entity pawn;
    entt::entity own = entt::null;
};

TEST(the_owner_runs_ahead_without_rolling_back) {
    Drive drive;
    drive.give({});
    drive.game.settle();
    const PredictionStatistics before = drive.prediction();
    drive.give({.push = 1});
    drive.game.run(60);
    const Client& client = drive.player.client;
    CHECK(about(drive.predicted(), pawn_speed, 0.5) && drive.predicted() > drive.on_server());
    CHECK(client.confirmed<Position>(drive.own).value().value.x < drive.on_server());
    CHECK(!client.confirmed<Target>(drive.own));
    CHECK(client.confirmed_tick(drive.own).value() <= client.server_tick());
    CHECK(client.server_tick() < drive.game.server.tick());
    CHECK(client.tick() > drive.game.server.tick());

    const PredictionStatistics after = drive.prediction();
    CHECK(after.rollbacks == before.rollbacks && after.ticks > before.ticks);
    CHECK(after.frames == before.frames + 60);
    const InputStatistics inputs = drive.inputs();
    CHECK(inputs.applied > 0 && inputs.not_owned == 0 && inputs.excess == 0);
    CHECK(inputs.out_of_window == 0);
}

TEST(a_press_is_seen_once) {
    Drive drive;
    int shots = 0;
    drive.game.systems = [&](Step& step) {
        step.view<Stick>().each([&](const Stick& stick) { shots += stick.fire ? 1 : 0; });
    };
    drive.give({});
    drive.game.settle();
    drive.give({.fire = true});
    drive.game.settle();
    CHECK(shots == 1);
}

TEST(missing_input_is_repeated_for_a_while) {
    Drive drive{{.input_repeat = 1s}};
    drive.give({.push = 1});
    CHECK(drive.player.client.set_input(drive.own, Horn{true}));
    drive.game.settle();
    float push = 0;
    bool blowing = false;
    drive.game.systems = [&](Step& step) {
        push = step.registry().get<Stick>(drive.pawn).push;
        blowing = step.registry().get<Horn>(drive.pawn).blowing;
    };
    drive.game.run();
    CHECK(push > 0 && blowing);
    drive.player.link.faults().outgoing.loss = 1;
    drive.game.run(45);
    CHECK(push > 0 && !blowing && drive.inputs().missing > 0);
    drive.game.run(60);
    CHECK(push == 0);
}

TEST(a_client_drives_only_its_own_and_only_so_many) {
    Drive drive{{.limits = {.max_driven_entities = 1}}};
    Match& game = drive.game;
    const entt::entity second =
        game.server.spawn_now(Kind::pawn, Owner{drive.player.client.id()}).value();
    const entt::entity stranger = game.server.spawn_now(Kind::pawn).value();
    drive.give({.push = 1});
    game.settle();
    CHECK(fails_with(drive.player.client.set_input(game.copy(drive.player, stranger), Stick{1}),
                     Cause::not_permitted));
    const Result<> set = drive.player.client.set_input(game.copy(drive.player, second), Stick{1});
    game.settle();
    CHECK(!set || drive.inputs().excess > 0);
    CHECK(drive.on_server() > 0 && game.registry.get<Position>(second).value.x == 0);

    // Input that is under way when the entity changes hands.
    game.registry.remove<Owner>(drive.pawn);
    game.settle();
    CHECK(drive.inputs().not_owned > 0);
}

TEST(a_misprediction_is_reported_replayed_and_blended) {
    std::vector<RollbackReport> reports;
    Drive drive{{},
                {.smoothing = {.correction_half_life = 1s},
                 .on_rollback = [&](const RollbackReport& report) { reports.push_back(report); }}};
    Player& player = drive.player;
    player.registry.emplace<Pedometer>(drive.own);
    std::int64_t fresh_steps = 0;
    player.systems = [&](Step& step) {
        CHECK(step.server() == nullptr);
        fresh_steps += step.replaying() ? 0 : 1;
        step.view<Pedometer>().each([](Pedometer& pedometer) { ++pedometer.steps; });
    };
    drive.game.settle();
    reports.clear();
    const PredictionStatistics before = drive.prediction();
    const Tick shoved = drive.game.server.tick();
    drive.game.registry.get<Position>(drive.pawn) = at(1);
    drive.game.run(30);

    const RollbackReport report = reports.at(0);
    CHECK(report.entity == drive.own && report.tick >= shoved);
    CHECK(mentions(report.field, "Position") && report.predicted != report.confirmed);
    CHECK(drive.prediction().rollbacks > before.rollbacks);
    CHECK(drive.prediction().ticks_replayed > before.ticks_replayed);
    CHECK(player.registry.get<Pedometer>(drive.own).steps == fresh_steps);
    CHECK(about(drive.predicted(), 1) && drive.drawn(drive.pawn) < 0.6F);
    drive.game.run(600);
    CHECK(about(drive.drawn(drive.pawn), 1));
}

TEST(a_predicted_spawn_is_confirmed_or_refused) {
    Drive drive;
    Player& player = drive.player;
    const Journal& journal = drive.game.journal_of(player);
    const auto shoot = [](Step& step) {
        for (auto [pawn, stick] : step.view<Stick>().each()) {
            if (stick.fire) {
                CHECK(step.spawn_for(pawn, Kind::rocket, at(2)));
            }
        }
    };
    drive.game.systems = player.systems = shoot;
    drive.give({});
    drive.game.settle();
    drive.give({.fire = true});
    const auto rockets = player.registry.view<Position>(entt::exclude<Health>);
    CHECK(drive.game.run_until([&] { return rockets.front() != entt::null; }));
    CHECK(drive.game.server.entities(Kind::rocket).empty());
    const entt::entity rocket = rockets.front();
    drive.game.settle();
    CHECK(journal.last(Event::Kind::spawn_confirmed).entity == rocket);
    CHECK(drive.game.server.resolve(player.client.ref(rocket)) != entt::null);

    drive.game.systems = {};
    drive.give({.fire = true});
    drive.game.settle();
    CHECK(journal.count(Event::Kind::spawn_refused) == 1);
    CHECK(player.client.entities(Kind::rocket).size() == 1);
}

TEST(a_client_predicts_a_ball_that_it_does_not_own) {
    Drive drive;
    const entt::entity ball = drive.game.server.spawn_now(Kind::ball).value();
    drive.game.settle();
    const entt::handle copy{drive.player.registry, drive.game.copy(drive.player, ball)};
    CHECK(drive.player.client.predict(copy.entity()));
    drive.game.run(5);
    CHECK(copy.all_of<AutonomousProxy, Active>());
    CHECK(drive.player.client.predict(copy.entity(), false));
    drive.game.run(5);
    CHECK(copy.all_of<SimulatedProxy>() && !copy.all_of<Active>());
}

TEST(others_are_drawn_smoothly_a_little_behind) {
    Drive drive;
    const entt::entity runner = drive.add_runner();
    Player& player = drive.player;
    const entt::entity copy = drive.game.copy(player, runner);
    const Presented<Position> shown = player.registry.get<Presented<Position>>(copy);
    CHECK(shown->value.x == drive.drawn(runner) && (*shown).value == shown.value.value);
    CHECK(shown->value.x < drive.game.registry.get<Position>(runner).value.x);
    const double behind =
        static_cast<double>(to_number(drive.game.server.tick())) - player.client.view_tick();
    CHECK(behind > 0 && behind < 30);

    // A frame between two ticks moves on by its share of a tick.
    player.client.present(player.now() + 8ms);
    CHECK(about(drive.drawn(runner) - shown->value.x, pawn_speed * 0.008));
}

TEST(smoothing_is_switched_off_in_play) {
    Drive drive;
    const entt::entity runner = drive.add_runner();
    Player& player = drive.player;
    const SmoothingSettings off{.prediction = false, .interpolation = false};
    player.client.set_smoothing(off);
    drive.give({.push = 1});
    drive.game.settle();
    const entt::entity copy = drive.game.copy(player, runner);
    CHECK(about(drive.drawn(runner), player.client.confirmed<Position>(copy).value().value.x));
    CHECK(drive.drawn(drive.pawn) > 0 && drive.drawn(drive.pawn) < drive.on_server());
}

TEST(extrapolation_is_bounded) {
    const auto overshoot = [](Duration limit) {
        Drive drive{{}, {.smoothing = {.max_extrapolation = limit}}};
        const entt::entity runner = drive.add_runner();
        const std::uint64_t starved = drive.prediction().starved_frames;
        drive.player.link.faults().incoming.loss = 1;
        float furthest = 0;
        for (int frame = 0; frame < 60; ++frame) {
            drive.game.run();
            furthest = std::max(furthest, drive.drawn(runner));
        }
        CHECK(drive.prediction().starved_frames > starved);
        const entt::entity copy = drive.game.copy(drive.player, runner);
        return furthest - drive.player.client.confirmed<Position>(copy).value().value.x;
    };
    CHECK(overshoot(0ms) < 0.02F);
    const float carried = overshoot(200ms);
    CHECK(carried > 0.1F && carried < pawn_speed * 0.21F);
}

TEST(the_added_delay_is_bounded) {
    const auto ticks_behind = [](Duration limit) {
        Match game;
        Player& player = game.join(LinkFaults::symmetric(300ms, 0.1, 140ms),
                                   {.smoothing = {.max_added_delay = limit}});
        game.run(900);
        return static_cast<double>(to_number(game.server.tick())) - player.client.view_tick();
    };
    CHECK(ticks_behind(0ms) + 1 < ticks_behind(500ms));
}

TEST(a_teleport_has_no_glide) {
    Drive drive{{.ticks_per_send = 4}};
    Match& game = drive.game;
    const entt::entity first = game.server.spawn_now(Kind::pawn).value();
    const entt::entity second = game.server.spawn_now(Kind::pawn).value();
    game.settle();
    game.registry.get<Position>(first) = at(10);
    game.server.teleport(first);
    game.systems = [&](Step& step) {
        step.registry().get<Position>(second) = at(10);
        step.teleport(second);
    };
    game.run();
    game.systems = {};
    for (int frame = 0; frame < 200; ++frame) {
        game.advance(5ms);
        for (const entt::entity entity : {first, second}) {
            CHECK(about(drive.drawn(entity), 0) || about(drive.drawn(entity), 10));
        }
    }
    CHECK(about(drive.drawn(first), 10) && about(drive.drawn(second), 10));
}

TEST(the_server_rewinds_to_what_the_shooter_saw) {
    struct Shot {
        float drawn = 0;
        float rewound = 0;
        float present = 0;
    };
    const auto shoot = [](Duration max_rewind) {
        Drive drive{{.max_rewind = max_rewind}};
        drive.give({});
        const entt::entity runner = drive.add_runner();
        Shot shot{.drawn = drive.drawn(runner)};
        drive.game.systems = [&](Step& step) {
            move_pawns(step);
            if (step.registry().get<Stick>(drive.pawn).fire) {
                shot.rewound = step.as_seen_by<Position>(drive.pawn, runner).value().value.x;
                shot.present = step.registry().get<Position>(runner).value.x;
                CHECK(!step.as_seen_by<Position>(drive.pawn, entt::null));
            }
        };
        drive.give({.fire = true});
        drive.game.settle();
        return shot;
    };
    const Shot fair = shoot(500ms);
    CHECK(about(fair.rewound, fair.drawn, 0.15) && fair.present > fair.rewound + 0.5F);
    const Shot capped = shoot(35ms);
    CHECK(capped.present > capped.drawn && about(capped.rewound, capped.present, 0.35));
}

} // namespace
} // namespace released
