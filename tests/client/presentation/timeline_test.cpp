#include "support/match.hpp"

#include <map>

namespace entangle::test {
namespace {

struct Banner {
    float height = 0;
    std::string text;
    entt::entity about = entt::null;
};

/// A shooter that watches a flag, which has an interpolated `Banner`.
struct Timeline : ::testing::TestWithParam<std::uint32_t> {
    Timeline() { match.run(60); }

    /// Draws frames for a while, and calls `check` after each.
    void film(const std::function<void()>& check, int frames = 80) {
        for (; frames > 0 && !HasFailure(); --frames) {
            match.advance(Duration{1s} / 144);
            check();
        }
    }

    /// The tick of the snapshot that will hold a change made now.
    [[nodiscard]] double next_send() const {
        const std::int64_t every = GetParam();
        const std::int64_t sends = to_number(match.server.tick()) / every + 1;
        return static_cast<double>(sends * every);
    }

    [[nodiscard]] bool has_reached(double tick) const { return guest.client.view_tick() >= tick; }
    [[nodiscard]] const Banner* banner() const {
        return guest.client.shown<Banner>(guest.copy_of(flag));
    }

    Match match{{.ticks_per_send = GetParam()}, game_schema([](SchemaBuilder& types) {
                    types.component<Banner>(100, "Banner")
                        .field("height", &Banner::height, precision(0.01F))
                        .field("text", &Banner::text, max_length(20))
                        .field("about", &Banner::about)
                        .interpolated();
                    types.archetype(Kind::extra, "Flag").updates<Position>().may_have<Banner>();
                })};
    Guest& guest = match.join(LinkFaults::symmetric(100ms));
    entt::entity pawn = match.pawn(guest);
    entt::entity flag = make(match.server, Kind::extra, Banner{.text = "old"});
};

TEST_P(Timeline, DrawsAStringAndAReferenceAtTheirTick) {
    match.registry.get<Banner>(flag) = {.text = "new", .about = pawn};
    const double due = next_send();
    film([&] {
        EXPECT_EQ(banner()->text, has_reached(due) ? "new" : "old");
        EXPECT_EQ(banner()->about, has_reached(due) ? guest.copy_of(pawn) : nobody);
    });
}

TEST_P(Timeline, DrawsAComponentForJustTheTicksThatItWasThere) {
    match.registry.remove<Banner>(flag);
    const double gone = next_send();
    match.run(GetParam());
    match.registry.emplace<Banner>(flag, 9.0F, "back");
    const double back = next_send();
    film([&] {
        ASSERT_EQ(banner() != nullptr, !has_reached(gone) || has_reached(back));
        if (banner() != nullptr) {
            EXPECT_EQ(banner()->text, has_reached(back) ? "back" : "old");
            EXPECT_EQ(banner()->height, has_reached(back) ? 9 : 0);
        }
    });
}

TEST_P(Timeline, DrawsAComponentThatComesBackWithoutTheCorrectionThatWasFading) {
    guest.drive(pawn, {.run = 1});
    match.run(60);
    // The end of prediction moves the pawn back, which is smoothed.
    match.registry.remove<Owner>(pawn);
    match.run(GetParam());
    match.registry.remove<Position>(pawn);
    match.set_speed(pawn, 0);
    match.run(120);
    ASSERT_FALSE(guest.shown_x(pawn));
    match.registry.emplace<Position>(pawn);
    film([&] { EXPECT_EQ(guest.shown_x(pawn).value_or(0), 0); });
    EXPECT_TRUE(guest.shown_x(pawn));
}

TEST_P(Timeline, ChangesARidersParentInTheFrameOfItsPosition) {
    const entt::entity ferry = match.place(100);
    for (const entt::entity rider : {match.place(100), pawn}) {
        match.x(rider) = 100;
        match.server.teleport(rider);
        match.run(60);
        const auto is_on_the_quay = [&] {
            const auto* parent = guest.client.shown<Parent>(guest.copy_of(rider));
            EXPECT_EQ(*guest.shown_x(rider) + (parent != nullptr ? 100 : 0), 100);
        };
        match.registry.emplace<Parent>(rider, ferry);
        match.x(rider) = 0;
        match.server.teleport(rider);
        film(is_on_the_quay);
        EXPECT_EQ(guest.client.shown<Parent>(guest.copy_of(rider))->entity, guest.copy_of(ferry));
        match.registry.remove<Parent>(rider);
        match.x(rider) = 100;
        match.server.teleport(rider);
        film(is_on_the_quay);
    }
}

TEST_P(Timeline, LetsADrawnValueNameACopyThatHasEndedButIsStillDrawn) {
    const entt::entity victim = match.place(0);
    match.registry.get<Banner>(flag).about = victim;
    match.run(60);
    const entt::entity copy = guest.copy_of(victim);
    match.server.despawn(victim);
    film([&] {
        EXPECT_EQ(banner()->about, guest.client.shown<Position>(copy) != nullptr ? copy : nobody);
    });
    EXPECT_FALSE(guest.registry.valid(copy));
}

TEST_P(Timeline, ClearsAReferenceThatOnlyTheLastStateClears) {
    match.registry.get<Banner>(flag).about = match.place(0);
    match.run(60);
    const entt::entity copy = guest.copy_of(flag);
    match.registry.get<Banner>(flag).about = nobody;
    match.registry.get<Banner>(flag).height = 9;
    guest.downlink().loss = 1;
    match.run(GetParam() * 2);
    guest.downlink().loss = 0;
    match.server.despawn(flag);
    film([&] {
        if (const auto* shown = guest.client.shown<Banner>(copy)) {
            EXPECT_EQ(shown->about == nobody, shown->height == 9);
        }
    });
}

TEST_P(Timeline, DrawsTheReferenceOfALastStateThoughItsOldAndNewTargetsEndToo) {
    for (const bool is_cleared : {true, false}) {
        const entt::entity first = match.place(0);
        const entt::entity second = match.place(0);
        flag = make(match.server, Kind::extra, Banner{.about = first});
        match.run(60);
        const entt::entity copy = guest.copy_of(flag);
        const entt::entity expected = is_cleared ? nobody : guest.copy_of(second);
        match.registry.get<Banner>(flag) = {.height = 9, .about = is_cleared ? nobody : second};
        guest.downlink().loss = 1;
        match.run(GetParam() * 2);
        guest.downlink().loss = 0;
        for (const entt::entity entity : {first, flag, second}) {
            match.server.despawn(entity);
        }
        int last_frames = 0;
        film([&] {
            if (const auto* shown = guest.client.shown<Banner>(copy); shown && shown->height == 9) {
                EXPECT_EQ(shown->about, expected);
                ++last_frames;
            }
        });
        EXPECT_GT(last_frames, 0);
    }
}

TEST_P(Timeline, LeavesOutOfALastStateATargetThatHasJustBeenHidden) {
    for (const bool ends_too : {false, true}) {
        // Both kinds of copy can still be named after the news of them has come.
        const entt::entity target = match.place(0, ends_too ? Kind::mover : Kind::statue);
        flag = make(match.server, Kind::extra, Banner{});
        match.run(60);
        const entt::entity copy = guest.copy_of(flag);
        match.registry.emplace<OwnerOnly>(target);
        match.registry.get<Banner>(flag) = {.height = 9, .about = target};
        match.server.despawn(flag);
        if (ends_too) {
            match.server.despawn(target);
        }
        int last_frames = 0;
        film([&] {
            if (guest.registry.valid(copy)) {
                const Banner& newest = guest.registry.get<Banner>(copy);
                const Banner* shown = guest.client.shown<Banner>(copy);
                EXPECT_EQ(newest.about, nobody) << ends_too;
                EXPECT_EQ(shown != nullptr ? shown->about : nobody, nobody) << ends_too;
                last_frames += newest.height == 9 ? 1 : 0;
            }
        });
        EXPECT_GT(last_frames, 0);
    }
}

TEST_P(Timeline, LetsAMessageNameTheVictimOfItsTick) {
    guest.downlink().jitter = 25ms;
    for (std::size_t round = 0; round < 6; ++round) {
        const entt::entity victim = match.place(0);
        match.run(40 + round);
        const entt::entity copy = guest.copy_of(victim);
        guest.events.clear();
        match.systems = [&](Step& step) {
            step.despawn(victim);
            EXPECT_TRUE(match.server.send(Recipients::all(), Bang{{.about = victim}}));
        };
        match.run();
        match.systems = play;
        match.run(40);
        EXPECT_EQ(guest.events.only(On::message).words.about, copy) << round;
    }
}

TEST_P(Timeline, DrawsARocketUpToTheWallAndLeavesItThere) {
    for (const bool is_predicted : {false, true}) {
        const entt::entity rocket = make(match.server, Kind::rocket, Velocity{{12, 0, 0}});
        if (is_predicted) {
            match.registry.emplace<Owner>(rocket, guest.id());
        }
        match.run(31);
        const entt::entity copy = guest.copy_of(rocket);
        const float wall = match.x(rocket) + 0.3F;
        match.systems = [&](Step& step) {
            play(step);
            if (match.registry.valid(rocket) && match.x(rocket) >= wall) {
                match.x(rocket) = wall;
                step.despawn(rocket);
            }
        };
        guest.events.clear();
        while (guest.events.count(On::despawned) == 0) {
            const auto* shown = guest.client.shown<Position>(copy);
            ASSERT_TRUE(is_predicted || shown == nullptr || shown->value.x < wall + 0.01F);
            match.advance(tick_length / 3);
        }
        EXPECT_NEAR(guest.registry.get<Position>(copy).value.x, wall, 0.01F) << is_predicted;
        match.systems = play;
    }
}

TEST_P(Timeline, KeepsARidersParentUntilBothHaveEnded) {
    const entt::entity ferry = match.place(100);
    const entt::entity rider = make(match.server, Kind::mover, Parent{ferry});
    match.run(GetParam() * 2);
    const NetRef ref = match.server.ref(rider);
    match.server.despawn(rider);
    match.server.despawn(ferry);
    entt::entity copy = nobody;
    int frames = 0;
    film([&] {
        copy = copy == nobody ? guest.client.resolve(ref) : copy;
        if (const auto* parent = guest.client.shown<Parent>(copy);
            parent != nullptr && guest.client.shown<Position>(copy) != nullptr) {
            ++frames;
            EXPECT_NE(parent->entity, nobody);
        }
    });
    EXPECT_GT(frames, 0);
}

TEST(TimelineStop, IsNotOvershotBecauseWhatOnlyTheOwnerGetsChangesNext) {
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.archetype(Kind::extra, "Tank").updates<Position, Ammo>();
                })};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    match.camera(guest, 0, 1000);
    const entt::entity tank = make(match.server, Kind::extra);
    for (int tick = 0; tick < 90; ++tick) {
        match.x(tank) = static_cast<float>(std::min(tick, 60));
        match.registry.get<Ammo>(tank).rounds = tick;
        match.run();
        ASSERT_LE(guest.shown_x(tank).value_or(0), 60);
    }
}

/// Shoots at the target in every frame, and keeps what was drawn and what each side found.
template <typename Component>
struct Sightings {
    using Seen = std::map<Tick, std::optional<Component>>;

    Sightings(Timeline& test, entt::entity target) {
        const Guest& guest = test.guest;
        test.match.systems = [this, &test, target](Step& step) {
            play(step);
            on_server[step.tick()] = step.as_seen_by<Component>(test.pawn, target);
        };
        guest.player.systems = [this, &test, &guest, target](Step& step) {
            const entt::entity copy = guest.copy_of(target);
            if (const auto* shown = guest.client.shown<Component>(copy); !step.replaying()) {
                drawn[step.tick()] = shown != nullptr ? std::optional{*shown} : std::nullopt;
            }
            play(step);
            on_client[step.tick()] = step.as_seen_by<Component>(guest.copy_of(test.pawn), copy);
        };
    }

    void expect_alike(const auto& are_alike) const {
        int count = 0;
        for (const auto& [tick, shown] : drawn) {
            for (const Seen* side : {&on_server, &on_client}) {
                if (const auto found = side->find(tick); found != side->end()) {
                    ++count;
                    ASSERT_TRUE(are_alike(shown, found->second))
                        << (side == &on_server ? "server" : "client") << ", tick "
                        << to_number(tick);
                }
            }
        }
        EXPECT_GT(count, 40);
    }

    Seen drawn;
    Seen on_server;
    Seen on_client;
};

bool is_same_place(const std::optional<Position>& a, const std::optional<Position>& b) {
    return a && b && std::abs(a->value.x - b->value.x) < 0.02F;
}

TEST_P(Timeline, BothSidesRewindAPredictedBallToWhereItWasDrawn) {
    const entt::entity ball = match.place(0, Kind::ball);
    match.set_speed(ball, 24);
    match.run(30);
    ASSERT_TRUE(guest.client.predict(guest.copy_of(ball)));
    match.run(90);
    const Sightings<Position> seen{*this, ball};
    film([] {});
    seen.expect_alike(is_same_place);
}

TEST_P(Timeline, AReplayRewindsToWhatWasDrawnTheFirstTime) {
    const entt::entity target = match.place(0);
    match.set_speed(target, 24);
    match.run(60);
    const Sightings<Position> seen{*this, target};
    film([] {});
    match.x(pawn) = 1;
    film([] {});
    EXPECT_GT(guest.rollbacks(), 0U);
    seen.expect_alike(is_same_place);
}

TEST_P(Timeline, WithoutPredictionTheShootersOwnPawnIsRewoundToo) {
    guest.client.set_smoothing({.prediction = false});
    guest.drive(pawn, {.run = 1});
    match.run(90);
    const Sightings<Position> seen{*this, pawn};
    film([] {});
    seen.expect_alike(is_same_place);
}

TEST_P(Timeline, RewindsAcrossEachOfSeveralTeleports) {
    const Sightings<Position> seen{*this, flag};
    for (int jump = 1; jump <= 12; ++jump) {
        match.x(flag) = static_cast<float>(jump * 50);
        match.server.teleport(flag);
        film([] {}, 9);
    }
    seen.expect_alike(is_same_place);
}

TEST_P(Timeline, RewindsStringsAndAComponentThatWasNotThere) {
    match.registry.remove<Banner>(flag);
    match.run(60);
    const Sightings<Banner> seen{*this, flag};
    for (int round = 0; round < 12; ++round) {
        film([] {}, 11);
        match.registry.emplace_or_replace<Banner>(flag, 0.0F, std::to_string(round));
    }
    seen.expect_alike([](const std::optional<Banner>& a, const std::optional<Banner>& b) {
        return a.has_value() == b.has_value() && (!a || a->text == b->text);
    });
}

INSTANTIATE_TEST_SUITE_P(TicksPerSend, Timeline, ::testing::Values(1U, 3U));

} // namespace
} // namespace entangle::test
