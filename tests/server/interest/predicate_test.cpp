#include "support/match.hpp"

#include <set>

namespace entangle::test {
namespace {

struct RememberedAnswers : ::testing::Test {
    /// How often the predicate is asked in the next ticks.
    std::size_t questions() {
        asked = 0;
        match.run(5);
        return asked;
    }

    std::size_t asked = 0;
    std::set<std::pair<ClientId, entt::entity>> hidden;
    Match match{{.interest = {.predicate =
                                  [this](ClientId client, entt::entity entity) {
                                      ++asked;
                                      return !hidden.contains({client, entity});
                                  },
                              .remember_answers = true}}};
    Guest& first = match.join();
    Guest& second = match.join();
    std::vector<entt::entity> crates = match.crates(50);
};

TEST_F(RememberedAnswers, AreAskedForOnceAndStand) {
    hidden.insert({first.id(), crates[0]});
    EXPECT_EQ(questions(), 100U);
    hidden = {{first.id(), crates[1]}};
    EXPECT_EQ(questions(), 0U);
    EXPECT_FALSE(first.has(crates[0]));
    EXPECT_TRUE(first.has(crates[1]));
}

TEST_F(RememberedAnswers, AreWhatAnExplanationGoesBy) {
    hidden.insert({first.id(), crates[0]});
    match.run(5);
    hidden = {{first.id(), crates[1]}};
    EXPECT_EQ(match.server.explain(first.id(), crates[0])->reason, Reason::hidden_by_predicate);
    EXPECT_EQ(match.server.explain(first.id(), crates[1])->reason,
              match.server.explain(first.id(), crates[2])->reason);
}

TEST_F(RememberedAnswers, AreAskedForAgainAboutAnEntityOrForAClient) {
    match.run(5);
    hidden = {{first.id(), crates[0]}, {second.id(), crates[1]}};
    match.server.reconsider(crates[0]);
    EXPECT_LE(questions(), 4U);
    EXPECT_FALSE(first.has(crates[0]));

    hidden.erase({first.id(), crates[0]});
    ASSERT_TRUE(match.server.reconsider(second.id()));
    EXPECT_EQ(questions(), 50U);
    EXPECT_FALSE(second.has(crates[1]));

    match.server.reconsider(crates[0]);
    match.server.reconsider(nobody);
    match.run(2);
    EXPECT_TRUE(first.has(crates[0]));
    EXPECT_TRUE(fails(match.server.reconsider(ClientId{99}), Cause::unknown_client));
}

TEST_F(RememberedAnswers, DoNotPassToTheNextEntityInTheSamePlace) {
    match.run(5);
    match.registry.destroy(crates[0]);
    match.run(100);
    const entt::entity secret = match.crate();
    hidden.insert({first.id(), secret});
    match.run(5);
    EXPECT_FALSE(first.has(secret));
    EXPECT_TRUE(second.has(secret));
}

} // namespace
} // namespace entangle::test
