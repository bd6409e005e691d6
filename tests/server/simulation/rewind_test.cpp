#include "support/match.hpp"

#include <map>
#include <set>

namespace entangle::test {
namespace {

/// For each shot at a target that crosses at 10 m/s, how far from the aim the server found it.
std::vector<float> aiming_errors(ServerSettings settings, const LinkFaults& link) {
    Match match{std::move(settings)};
    const Guest& guest = match.join(link);
    const entt::entity pawn = match.pawn(guest);
    const entt::entity target = match.place(0);
    match.set_speed(target, 10);
    match.run(180);

    float aim = 0;
    std::map<Tick, float> aims;
    std::vector<float> errors;
    guest.player.systems = [&](Step& step) { aims.try_emplace(step.tick(), aim); };
    match.systems = [&](Step& step) {
        play(step);
        if (aims.contains(step.tick())) {
            const Position seen = step.as_seen_by<Position>(pawn, target).value();
            errors.push_back(std::abs(seen.value.x - aims[step.tick()]));
        }
    };
    while (errors.size() < 1000) {
        aim = guest.shown_x(target).value();
        guest.drive(pawn, {});
        match.advance(Duration{1s} / 144);
    }
    return errors;
}

std::ptrdiff_t hits_among(const std::vector<float>& errors) {
    return std::ranges::count_if(errors, [](float error) { return error <= 0.25F; });
}

TEST(Rewind, GivesThePoseThatTheShooterSawNotATickOff) {
    for (const std::uint32_t ticks_per_send : {1U, 3U}) {
        const auto errors =
            aiming_errors({.ticks_per_send = ticks_per_send}, LinkFaults::symmetric(150ms));
        EXPECT_LT(std::ranges::max(errors), 0.03F);
    }
}

TEST(Rewind, ShotsAtTheShownPositionHitOnATypicalLink) {
    EXPECT_GE(hits_among(aiming_errors({}, typical_link())), 990);
}

TEST(Rewind, ASpikeOfDelayDoesNotKeepShotsOutOfReach) {
    LinkFaults link = LinkFaults::symmetric(150ms);
    link.incoming.script = [](Time now, Bytes) {
        return std::max<Duration>(280ms - now.time_since_epoch() % 2s, {});
    };
    EXPECT_GE(hits_among(aiming_errors({}, link)), 850);
}

TEST(Rewind, WithoutItTheyMiss) {
    EXPECT_LT(hits_among(aiming_errors({.max_rewind = 0ms}, typical_link())), 100);
}

TEST(Rewind, IsCappedAndIsThePresentForAViewerThatNoClientDrives) {
    Match match{{.max_rewind = 100ms}};
    const entt::entity laggard = match.pawn(match.join(LinkFaults::symmetric(400ms)));
    const entt::entity bot = match.place(0, Kind::pawn);
    const entt::entity target = match.place(0);
    match.set_speed(target, 10);
    match.run(120);
    const entt::entity newborn = match.place(0);
    int steps = 0;
    match.systems = [&](Step& step) {
        ++steps;
        play(step);
        EXPECT_NEAR(step.as_seen_by<Position>(laggard, target)->value.x, match.x(target) - 1, 0.2F);
        EXPECT_EQ(step.as_seen_by<Position>(bot, target)->value.x, match.x(target));
        EXPECT_FALSE(step.as_seen_by<Position>(laggard, newborn));
        EXPECT_FALSE(step.as_seen_by<Position>(laggard, nobody));
    };
    match.run(2);
    EXPECT_EQ(steps, 2);
}

TEST(Rewind, AnyEntityOfTheShootersOwnerServesAsTheViewer) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(150ms));
    const entt::entity shooter = match.pawn(guest);
    const entt::entity bullet = make(match.server, Kind::rocket, Owner{guest.id()});
    const entt::entity target = match.place(0);
    match.set_speed(target, 10);
    match.run(120);
    std::vector<float> seen;
    match.systems = [&](Step& step) {
        for (const entt::entity viewer : {shooter, bullet}) {
            seen.push_back(step.as_seen_by<Position>(viewer, target)->value.x);
        }
    };
    match.run();
    ASSERT_EQ(seen.size(), 2U);
    EXPECT_LT(seen[0], match.x(target) - 1);
    EXPECT_EQ(seen[1], seen[0]);
}

TEST(Rewind, KeepsPaceForTheLastInputsOfAClientThatHasLeft) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(150ms));
    const entt::entity shooter = match.pawn(guest);
    const entt::entity target = match.place(0);
    match.set_speed(target, 60);
    guest.drive(shooter, {});
    match.run(120);
    std::vector<float> lags;
    match.systems = [&](Step& step) {
        play(step);
        lags.push_back(match.x(target) - step.as_seen_by<Position>(shooter, target)->value.x);
    };
    match.run();
    match.server.kick(guest.id(), "bye").value();
    match.run(5);
    EXPECT_THAT(lags, Each(::testing::FloatNear(lags.front(), 0.5F)));
}

TEST(Rewind, ForgetsThatAnEarlierCopyOfTheTargetWasPredicted) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(150ms));
    const entt::entity shooter = match.pawn(guest);
    const entt::entity ball = match.place(0, Kind::ball);
    const entt::entity other = match.place(0, Kind::ball);
    match.set_speed(ball, 10);
    guest.drive(shooter, {});
    match.run(60);
    // The ball leaves view and is back before the request arrives.
    ASSERT_TRUE(guest.client.predict(guest.copy_of(ball)) &&
                guest.client.predict(guest.copy_of(other)));
    match.registry.emplace<OwnerOnly>(ball);
    match.run(2);
    match.registry.remove<OwnerOnly>(ball);
    match.run(60);
    ASSERT_FALSE(guest.registry.all_of<AutonomousProxy>(guest.copy_of(ball)));
    float lag = 0;
    match.systems = [&](Step& step) {
        lag = match.x(ball) - step.as_seen_by<Position>(shooter, ball)->value.x;
    };
    match.run();
    EXPECT_GT(lag, 1);
}

TEST(Rewind, NeverFindsATargetInMidTeleport) {
    Match match{{.ticks_per_send = 3}};
    const entt::entity shooter = match.pawn(match.join(LinkFaults::symmetric(150ms)));
    const entt::entity target = match.place(0);
    match.run(60);
    match.x(target) = 500;
    match.server.teleport(target);
    std::set<float> places;
    match.systems = [&](Step& step) {
        places.insert(step.as_seen_by<Position>(shooter, target).value().value.x);
    };
    match.run(40);
    EXPECT_THAT(places, ElementsAre(0, 500));
}

} // namespace
} // namespace entangle::test
