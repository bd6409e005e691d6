#include "server/server_host.hpp"
#include "support/match.hpp"

namespace entangle::test {
namespace {

struct Hands {
    float reach = 0;
    float exact = 0;
};

Schema hands_schema(bool is_written = true) {
    return game_schema([&](SchemaBuilder& types) {
        auto hands = types.component<Hands>(100, "Hands")
                         .field("reach", &Hands::reach, precision(0.01F), range(0, 2))
                         .field("exact", &Hands::exact)
                         .interpolated();
        if (is_written) {
            hands.written_by_owner(100);
        }
        types.archetype(Kind::extra, "Avatar").updates<Hands>();
    });
}

struct OwnerWritten : ::testing::Test {
    OwnerWritten() { match.run(120); }

    float& reach() { return match.registry.get<Hands>(avatar).reach; }

    Match match{{}, hands_schema()};
    Guest& owner = match.join(LinkFaults::symmetric(100ms, 0.01), {.on_warning = {}});
    Guest& other = match.join(LinkFaults::symmetric(100ms, 0.01), {.on_warning = {}});
    entt::entity avatar = make(match.server, Kind::extra, Owner{owner.id()}, Hands{0.5F});
};

TEST_F(OwnerWritten, IsDrawnAtOnceAndRelayed) {
    EXPECT_EQ(owner.get<Hands>(avatar).reach, 0.5F);
    for (int tick = 1; tick <= 100; ++tick) {
        const float written = owner.get<Hands>(avatar).reach = 0.0123F * static_cast<float>(tick);
        match.run();
        ASSERT_EQ(owner.client.shown<Hands>(owner.copy_of(avatar))->reach, written);
    }
    ASSERT_TRUE(match.catch_up());
    EXPECT_FLOAT_EQ(reach(), 1.23F);
    EXPECT_FLOAT_EQ(other.client.shown<Hands>(other.copy_of(avatar))->reach, 1.23F);
}

TEST_F(OwnerWritten, StaysWithinItsRange) {
    owner.get<Hands>(avatar) = {50, std::numeric_limits<float>::quiet_NaN()};
    match.run(40);
    EXPECT_EQ(reach(), 2);
    EXPECT_EQ(other.get<Hands>(avatar).reach, 2);
    EXPECT_EQ(other.get<Hands>(avatar).exact, 0);
}

TEST_F(OwnerWritten, StaysWithinItsRangeWhateverBitsItsOwnerSends) {
    owner.player.frozen = true;
    match.run(30);
    detail::ServerHost& host = detail::host_of(match.server);
    const schema::Catalog& catalog = host.entities.catalog();
    int taken = 0;
    for (std::uint64_t steps = 190; steps < 256; ++steps) {
        schema::Value forged;
        forged.bits.put(steps, 8);
        forged.bits.put(steps % 2 == 0 ? 0 : 0x7FC0'0000, 32);
        wire::BitWriter out;
        protocol::put_stamp(out, std::nullopt);
        protocol::put_input_ticks(out, match.server.tick() + 1, 0, std::array{protocol::Sight{}});
        protocol::put_input_stream(out, match.server.ref(avatar), catalog.inputs.back(),
                                   std::array<const schema::Value*, 1>{&forged}, 1);
        protocol::put_end_of_inputs(out);
        wire::BitReader in{out.bytes()};
        protocol::InputPacket packet;
        packet.parse(in, catalog, match.server.tick(), 1);
        if (!in.failed()) {
            host.inputs.take(owner.id(), packet);
        }
        match.run();
        taken += reach() > 1.8F ? 1 : 0;
        ASSERT_LE(reach(), 2);
        ASSERT_EQ(match.registry.get<Hands>(avatar).exact, 0);
    }
    EXPECT_GT(taken, 0);
}

TEST_F(OwnerWritten, ANewOwnerStartsFromTheServersValue) {
    match.registry.replace<Owner>(avatar, other.id());
    reach() = 1.5F;
    match.run(60);
    EXPECT_EQ(reach(), 1.5F);
}

TEST_F(OwnerWritten, LeavesTheViewOfOtherInputsAlone) {
    const entt::entity pawn = match.pawn(owner);
    const entt::entity mover = match.place(0);
    match.set_speed(mover, 30);
    std::vector<float> drawn;
    std::vector<float> seen;
    match.systems = [&, run = std::int8_t{0}](Step& step) mutable {
        if (const std::int8_t now = match.registry.get<Controls>(pawn).run;
            std::exchange(run, now) != now) {
            seen.push_back(step.as_seen_by<Position>(pawn, mover)->value.x);
        }
        play(step);
    };
    owner.set_loss(0);
    owner.player.frame_length = [] { return Duration{1s} / 240; };
    match.run(240);
    owner.watch = [&, frame = 0]() mutable {
        if (++frame % 41 == 0 && drawn.size() < 4) {
            owner.drive(pawn, {.run = static_cast<std::int8_t>(drawn.size() % 2 == 0 ? 1 : 0)});
            drawn.push_back(*owner.shown_x(mover));
        }
    };
    match.run(80);
    EXPECT_THAT(seen, ::testing::Pointwise(::testing::FloatNear(0.02F), drawn));
}

TEST(OwnerWrittenPatch, IsTheServersIfItsPatchTakesNoSuchInput) {
    Match match{{.allows_schema = [](std::uint64_t) { return true; }}, hands_schema(false)};
    const Guest& owner = match.connect({}, {.on_warning = {}}, hands_schema());
    match.run(30);
    const entt::entity avatar = make(match.server, Kind::extra, Owner{owner.id()});
    match.run(30);
    match.registry.get<Hands>(avatar).reach = 1.5F;
    match.run(30);
    EXPECT_EQ(owner.get<Hands>(avatar).reach, 1.5F);
}

TEST_F(OwnerWritten, CannotBeWrittenByAClientThatOnlyClaimsToOwnIt) {
    other.registry.replace<Owner>(other.copy_of(avatar), other.id());
    other.registry.emplace<AutonomousProxy>(other.copy_of(avatar));
    for (int tick = 0; tick < 40; ++tick) {
        other.get<Hands>(avatar).reach = 1.5F;
        match.run();
        ASSERT_EQ(reach(), 0.5F);
    }
    EXPECT_GT(match.statistics(other).inputs.not_owned, 0U);
}

TEST_F(OwnerWritten, KeepsItsValueThroughSilenceAndAChangeOfOwner) {
    owner.get<Hands>(avatar).reach = 1;
    match.run(20);
    owner.uplink().loss = 1;
    owner.get<Hands>(avatar).reach = 1.8F;
    match.run(60);
    EXPECT_EQ(reach(), 1);
    match.registry.replace<Owner>(avatar, other.id());
    match.run(40);
    EXPECT_EQ(reach(), 1);
    EXPECT_EQ(owner.get<Hands>(avatar).reach, 1);
    other.get<Hands>(avatar).reach = 0.25F;
    match.run(20);
    EXPECT_EQ(reach(), 0.25F);
}

TEST_F(OwnerWritten, IsThereOnlyWhileTheServerHasIt) {
    match.registry.remove<Hands>(avatar);
    match.run(40);
    EXPECT_FALSE(owner.holds<Hands>(avatar));
    owner.registry.emplace<Hands>(owner.copy_of(avatar));
    match.run(40);
    EXPECT_FALSE(match.registry.all_of<Hands>(avatar));
    EXPECT_TRUE(
        fails(owner.client.set_input(owner.copy_of(avatar), Hands{}), Cause::not_permitted));
}

} // namespace
} // namespace entangle::test
