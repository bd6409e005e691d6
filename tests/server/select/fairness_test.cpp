#include "support/match.hpp"

namespace entangle::test {
namespace {

TEST(Fairness, MessagesThatNameBusyEntitiesStarveNoOtherState) {
    Match match{{.budget = 300}};
    const std::vector<entt::entity> busy = match.crates(200);
    const entt::entity changed = match.crate();
    const entt::entity doomed = match.crate();
    const NetRef doomed_ref = match.server.ref(doomed);
    const Guest& guest = match.join(LinkFaults::symmetric(300ms));
    ASSERT_TRUE(match.catch_up());
    std::size_t turn = 0;
    match.systems = [&](Step&) {
        for (const entt::entity crate : busy) {
            match.health(crate) = (match.health(crate) * 7919 + 1) % 100'003;
        }
        for (int count = 0; count < 8; ++count) {
            EXPECT_TRUE(match.server.send(guest.id(), Ping{{.about = busy[turn++ % busy.size()]}}));
        }
    };
    match.run(150);
    match.health(changed) = 5;
    match.server.despawn(doomed);
    const entt::entity born = match.crate();
    match.run(120);
    EXPECT_EQ(guest.health(changed), 5);
    EXPECT_FALSE(guest.has(doomed_ref));
    EXPECT_TRUE(guest.has(born));
}

TEST(Fairness, ThousandsOfLastStatesPassThroughTheLeastBudget) {
    Match match;
    const std::vector<entt::entity> crates = match.crates(5000);
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    ASSERT_TRUE(match.server.set_budget(guest.id(), 128));
    for (const entt::entity crate : crates) {
        match.health(crate) = match.health(crate) * 7919 % 100'003;
        match.server.despawn(crate);
    }
    EXPECT_TRUE(match.run_until([&] { return guest.count(Kind::crate) == 0; }, 1000));
}

TEST(Fairness, AKickDoesNotPassOnAMessageAboutWhatHasJustBeenHidden) {
    Match match;
    const entt::entity crate = match.crate();
    const Guest& guest = match.join();
    match.registry.emplace<OwnerOnly>(crate);
    ASSERT_TRUE(match.server.send(Recipients::observers_of(crate), Chat{{1}}));
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{2}}));
    ASSERT_TRUE(match.server.kick(guest.id(), "goodbye"));
    match.run(5);
    EXPECT_THAT(guest.events.numbers(), ElementsAre(2));
}

TEST(Fairness, APatientKickWaitsForARareSendToNameItsEntity) {
    Match match{{.ticks_per_send = 30}};
    const Guest& guest = match.join();
    const entt::entity crate = match.crate();
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{.about = crate}}));
    ASSERT_TRUE(match.server.kick(guest.id(), "goodbye", 10s));
    match.run(200);
    EXPECT_NE(guest.events.only(On::message).words.about, nobody);
}

} // namespace
} // namespace entangle::test
