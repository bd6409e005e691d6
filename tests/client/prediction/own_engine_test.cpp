// What a game needs to predict with a physics engine of its own.

#include "support/match.hpp"

#include <glm/gtc/quaternion.hpp>

#include <cstring>

namespace entangle::test {
namespace {

struct Spinner {
    float height = 0;
    glm::quat turn{1, {0, 0, 0}};
};

Schema spinner_schema(float most) {
    return game_schema([&](SchemaBuilder& types) {
        types.component<Spinner>(100, "Spinner")
            .field("height", &Spinner::height, precision(0.1F), predicted_at(precision(0.001F)),
                   tolerance(most))
            .field("turn", &Spinner::turn, tolerance(most))
            .predicted();
        types.archetype(Kind::extra, "Top").updates<Spinner>();
    });
}

/// The rollbacks in a second in which the server's spinner is off by so much.
std::uint64_t rollbacks_with(float most, float height, float turn) {
    Match match{{}, spinner_schema(most)};
    Guest& guest = match.join(LinkFaults::symmetric(100ms));
    // Half a step of what all are sent, so that the least change shows there too.
    const entt::entity top = make(match.server, Kind::extra, Owner{guest.id()}, Spinner{0.049F});
    match.run(120);
    match.registry.replace<Spinner>(top, 0.049F + height, glm::angleAxis(turn, glm::vec3{0, 1, 0}));
    match.run(60);
    return guest.rollbacks();
}

TEST(Tolerance, SparesARollbackUpToItsSize) {
    EXPECT_EQ(rollbacks_with(0, 0.002F, 0), 1U);
    EXPECT_EQ(rollbacks_with(0.02F, 0.02F, 0.019F), 0U);
    EXPECT_EQ(rollbacks_with(0.02F, 0.022F, 0), 1U);
    EXPECT_EQ(rollbacks_with(0.02F, 0, 0.021F), 1U);
}

TEST(Tolerance, IsNotHashed) {
    EXPECT_EQ(spinner_schema(0).hash(), spinner_schema(1).hash());
}

TEST(Tolerance, IsRefusedWhereItWouldDoNothing) {
    struct Trace {
        std::vector<float> heights;
    };
    const auto build = [](bool predicted, auto member, auto... options) {
        SchemaBuilder types;
        using Holder = decltype([]<typename T, typename H>(T H::*) { return H{}; }(member));
        auto type = types.component<Holder>(1, "Thing").field("x", member, options...);
        if (predicted) {
            type.predicted();
        }
        return types.build();
    };
    const auto is_refused = [](const Result<Schema>& built, std::string_view words) {
        return fails(built, Cause::invalid_schema, words);
    };
    EXPECT_TRUE(is_refused(build(false, &Spinner::height, tolerance(1)), "predicted()"));
    EXPECT_TRUE(is_refused(build(true, &Spinner::height, tolerance(-1)), "from 0 up"));
    EXPECT_TRUE(is_refused(build(true, &Health::points, tolerance(1)), "does not apply"));
    EXPECT_TRUE(is_refused(build(true, &Trace::heights, tolerance(1), max_size(3)), "a vector"));
}

/// Its velocity is in no component.
struct Flywheel {
    void step(Step& step) {
        for (auto [pawn, position, controls] : step.view<Position, Controls>().each()) {
            speed += static_cast<float>(controls.run) * 0.125F;
            position.value.x += speed * step.dt();
        }
    }

    float speed = 0;
};

std::uint64_t rollbacks_after_a_shove(bool joins) {
    Match match;
    Flywheel on_server;
    Flywheel on_client;
    const ExternalState state{
        [&](std::vector<std::byte>& out) {
            EXPECT_TRUE(out.empty());
            out.resize(sizeof on_client);
            std::memcpy(out.data(), &on_client, out.size());
        },
        [&](Bytes saved) { std::memcpy(&on_client.speed, saved.data(), saved.size()); }};
    Guest& guest = match.join(LinkFaults::symmetric(100ms),
                              {.external_state = joins ? state : ExternalState{}});
    match.systems = [&](Step& step) { on_server.step(step); };
    guest.player.systems = [&](Step& step) { on_client.step(step); };
    const entt::entity pawn = match.pawn(guest);
    guest.drive(pawn, {.run = 1});
    match.run(20);
    match.x(pawn) += 1;
    match.run(40);
    return guest.rollbacks();
}

TEST(ExternalState, RollsBackWithTheComponents) {
    EXPECT_GT(rollbacks_after_a_shove(false), 10U);
    EXPECT_EQ(rollbacks_after_a_shove(true), 1U);
}

} // namespace
} // namespace entangle::test
