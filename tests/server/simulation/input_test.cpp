#include "support/match.hpp"
#include "support/pair.hpp"

#include <map>

namespace entangle::test {
namespace {

/// How far a pawn runs in a tick, at wire precision.
constexpr float stride = 0.09F;

TEST(Input, IsAppliedOnceAtItsOwnTickThoughDatagramsAreLostAndRepeated) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    const entt::entity pawn = match.pawn(guest);
    guest.uplink().duplication = 0.5;
    guest.uplink().script = [count = 0](Time, Bytes) mutable {
        return ++count % 5 == 0 ? std::nullopt : std::optional<Duration>{0};
    };
    match.run(300);

    using Applied = std::map<Tick, decltype(Controls::run)>;
    const auto recorder = [](Applied& applied) {
        return [&applied](Step& step) {
            step.view<Controls>().each([&](Controls input) { applied[step.tick()] = input.run; });
        };
    };
    Applied predicted;
    Applied real;
    guest.player.systems = recorder(predicted);
    match.systems = recorder(real);
    for (int tick = 0; tick < 200; ++tick) {
        guest.drive(pawn, {.run = static_cast<std::int8_t>(tick % 3 - 1)});
        match.run();
    }
    guest.player.systems = {};
    match.run(30);
    ASSERT_GT(predicted.size(), 190U);
    EXPECT_THAT(real, ::testing::IsSupersetOf(predicted));
}

TEST(Input, WhenMissingIsRepeatedForAWhileAndThenNeutral) {
    Match match{{.input_repeat = 250ms}};
    const Guest& guest = match.join();
    const entt::entity pawn = match.pawn(guest);
    guest.drive(pawn, {.run = 1});
    match.run(30);
    const std::uint64_t missing = match.statistics(guest).inputs.missing;
    guest.uplink().loss = 1;
    ASSERT_TRUE(match.run_until([&] { return match.statistics(guest).inputs.missing > missing; }));
    const float start = match.x(pawn);
    match.run(60);
    EXPECT_NEAR(match.x(pawn) - start, 14 * stride, 1.1F * stride);
}

TEST(Input, CanBeDeclaredNeverRepeated) {
    Match match{
        {}, game_schema([](SchemaBuilder& types) {
            types.input<Trail>(100, "Trail").field("length", &Trail::length).never_repeated();
        })};
    const entt::entity pawn = match.place(0, Kind::pawn);
    ASSERT_TRUE(match.server.set_input(pawn, Trail{3}));
    match.run();
    EXPECT_EQ(match.registry.get<Trail>(pawn).length, 3);
    match.run();
    EXPECT_EQ(match.registry.get<Trail>(pawn).length, 0);
}

TEST(Input, AnAiDrivesAPawnThroughTheSamePath) {
    Match match;
    const entt::entity pawn = match.place(0, Kind::pawn);
    for (int tick = 0; tick < 60; ++tick) {
        ASSERT_TRUE(match.server.set_input(pawn, Controls{.run = 1}));
        match.run();
    }
    EXPECT_NEAR(match.x(pawn), run_speed, 0.15F);
    EXPECT_TRUE(fails(match.server.set_input(pawn, Health{}), Cause::unknown_type, "Health"));
    EXPECT_TRUE(fails(match.server.set_input(nobody, Controls{}), Cause::unknown_entity));
}

TEST(Input, AFastClockGainsNoSpeed) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity pawn = match.pawn(guest);
    guest.player.clock_rate = 3;
    guest.drive(pawn, {.run = 1});
    match.run(300);
    EXPECT_GT(match.x(pawn), 0);
    EXPECT_LE(match.x(pawn), 300 * stride + 0.01F);
}

TEST(Input, OnlyTheOwnersDrivesAnEntity) {
    Match match;
    const Guest& old_owner = match.join(LinkFaults::symmetric(200ms));
    const Guest& new_owner = match.join();
    const entt::entity pawn = match.pawn(old_owner);
    match.registry.emplace<AlwaysRelevant>(pawn);
    old_owner.drive(pawn, {.run = 1});
    match.run(60);
    EXPECT_TRUE(fails(new_owner.client.set_input(new_owner.copy_of(pawn), Controls{}),
                      Cause::not_permitted));
    EXPECT_TRUE(fails(match.server.set_input(pawn, Controls{}), Cause::not_permitted));

    const float handed_over_at = match.x(pawn);
    match.registry.get<Owner>(pawn).client = new_owner.id();
    match.run(30);
    EXPECT_EQ(match.x(pawn), handed_over_at);
    EXPECT_GT(match.statistics(old_owner).inputs.not_owned, 0U);
    new_owner.drive(pawn, {.run = -1});
    match.run(30);
    EXPECT_LT(match.x(pawn), handed_over_at - 2);
}

struct StrayInput : ::testing::Test, Pair {
    StrayInput() : Pair{{.timeout = 60s}, {.timeout = 60s}} {
        join();
        pawn = make(server, Kind::pawn, Owner{client.id()});
        run(30);
        EXPECT_TRUE(client.set_input(guest.copy_of(pawn), Controls{.run = 1}));
        tap.block_outgoing = true;
    }

    void expect_ignored(const Datagram& datagram) {
        tap.send_to_server({datagram});
        for (int tick = 0; tick < 10; ++tick) {
            update_server();
        }
        EXPECT_GT(server.statistics(client.id())->inputs.out_of_window, 0U);
        EXPECT_EQ(registry.get<Position>(pawn).value.x, 0);
    }

    entt::entity pawn = nobody;
};

TEST_F(StrayInput, ForATickLongPastIsIgnoredAndCounted) {
    run(2);
    const Datagram old = tap.outgoing.back();
    run(400);
    expect_ignored(old);
}

TEST_F(StrayInput, ForATickFarAheadIsIgnoredAndCounted) {
    for (int tick = 1; tick <= 400; ++tick) {
        client.update(now + tick * tick_length, play);
    }
    expect_ignored(tap.outgoing.back());
}

/// A client that has made two ticks of this input, which the server has yet to hear of.
struct Tempted : Pair {
    explicit Tempted(std::int8_t direction) {
        join();
        pawn = make(server, Kind::pawn, Owner{client.id()});
        run(120);
        EXPECT_TRUE(client.set_input(guest.copy_of(pawn), Controls{.run = direction}));
        tap.block_outgoing = true;
        tap.outgoing.clear();
        for (int tick = 1; tick <= 2; ++tick) {
            client.update(now + tick * tick_length, play);
        }
    }

    entt::entity pawn = nobody;
};

TEST(Input, CannotBeChangedOnceItHasArrived) {
    Tempted first{1};
    const Tempted second{-1};
    first.tap.send_to_server({first.tap.outgoing.at(0), second.tap.outgoing.at(1)});
    for (int tick = 0; tick < 10 && first.registry.get<Position>(first.pawn).value.x == 0; ++tick) {
        first.update_server();
    }
    EXPECT_GT(first.registry.get<Position>(first.pawn).value.x, 0);
    EXPECT_EQ(first.server.statistics(first.client.id())->inputs.excess, 1U);
}

} // namespace
} // namespace entangle::test
