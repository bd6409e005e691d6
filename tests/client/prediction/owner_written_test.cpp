#include "support/match.hpp"

namespace entangle::test {
namespace {

struct Hands {
    float reach = 0;
    float exact = 0;
};

struct OwnerWritten : ::testing::Test {
    OwnerWritten() { match.run(120); }

    float& reach() { return match.registry.get<Hands>(avatar).reach; }

    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.component<Hands>(100, "Hands")
                        .field("reach", &Hands::reach, precision(0.01F), range(0, 2))
                        .field("exact", &Hands::exact)
                        .interpolated()
                        .written_by_owner(100);
                    types.archetype(Kind::extra, "Avatar").updates<Hands>();
                })};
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
