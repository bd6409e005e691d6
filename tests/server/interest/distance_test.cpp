#include "support/match.hpp"

#include <glm/geometric.hpp>
#include <glm/vec2.hpp>

#include <random>

namespace entangle::test {
namespace {

TEST(Distance, WithoutAViewpointOnlyPlacelessEntitiesAreSeen) {
    Match match;
    const entt::entity mover = match.place(0);
    const entt::entity crate = match.crate();
    const Guest& guest = match.join();
    EXPECT_FALSE(guest.has(mover));
    EXPECT_TRUE(guest.has(crate));
}

TEST(Distance, AllWithinTheRadiusIsSeenAndNothingBeyondTheMargin) {
    Match match;
    const Guest& guest = match.join();
    std::mt19937 random{1};
    const auto wander = [&](entt::entity entity, std::uint32_t reach) {
        for (int axis = 0; axis < 3; ++axis) {
            match.registry.get<Position>(entity).value[axis] +=
                static_cast<float>(random() % (2 * reach + 1)) - static_cast<float>(reach);
        }
    };
    const entt::entity camera = match.camera(guest, 0, 40);
    std::vector<entt::entity> movers(300);
    for (entt::entity& mover : movers) {
        wander(mover = match.place(0), 60);
    }
    for (int tick = 0; tick < 100; ++tick) {
        wander(camera, tick % 25 == 0 ? 30 : 1);
        for (const entt::entity mover : movers) {
            wander(mover, 1);
        }
        match.run();
        for (const entt::entity mover : movers) {
            const float distance = glm::distance(match.registry.get<Position>(mover).value,
                                                 match.registry.get<Position>(camera).value);
            ASSERT_TRUE(match.server.sees(guest.id(), mover) ? distance <= 44 : distance > 40)
                << distance << " at tick " << tick;
        }
    }
    EXPECT_TRUE(match.catch_up());
}

TEST(Distance, AnEntityOnTheEdgeDoesNotFlicker) {
    Match match;
    const Guest& guest = match.join();
    match.camera(guest, 0, 100);
    const entt::entity mover = match.place(99);
    for (int tick = 0; tick < 100; ++tick) {
        match.x(mover) = tick % 10 < 5 ? 99.5F : 100.5F;
        match.run();
    }
    EXPECT_EQ(guest.events.count(On::spawned), 1U);
    EXPECT_EQ(guest.events.count(On::left_view), 0U);
}

TEST(Distance, TheHysteresisSetsHowLateAnEntityLeaves) {
    for (const float hysteresis : {0.1F, 1.0F}) {
        Match match{{.interest = {.hysteresis = hysteresis}}};
        const Guest& guest = match.join();
        match.camera(guest, 0, 100);
        const entt::entity mover = match.place(0);
        match.run();
        match.x(mover) = 115;
        match.run();
        EXPECT_EQ(guest.has(mover), hysteresis == 1);
    }
}

TEST(Distance, APositionMayHaveTwoAxes) {
    struct Square {
        glm::vec2 value{};
    };
    Match match{{}, schema_of([](SchemaBuilder& types) {
                    types.component<Square>(1, "Square").interest_position("value", &Square::value);
                    types.archetype(Kind::mover, "Mover").updates<Square>();
                })};
    const Guest& guest = match.join();
    make(match.server, Kind::mover, Square{{100, 100}}, Viewpoint{guest.id(), 10});
    const entt::entity mover = make(match.server, Kind::mover);
    for (const glm::vec2 offset : {glm::vec2{7, 7}, {0, 12}, {-9, 0}, {9, -9}}) {
        match.registry.get<Square>(mover).value = 100.0F + offset;
        match.run();
        EXPECT_EQ(guest.has(mover), glm::length(offset) < 10);
    }
}

TEST(Distance, AFlatGridIgnoresTheThirdAxis) {
    for (const Axes axes : {Axes::xyz, Axes::xy, Axes::xz}) {
        Match match{{.interest = {.axes = axes}}};
        const Guest& guest = match.join();
        match.camera(guest, 0, 10);
        const entt::entity along_y = make(match.server, Kind::mover, Position{{0, 500, 0}});
        const entt::entity along_z = make(match.server, Kind::mover, Position{{0, 0, 500}});
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(guest.has(along_y), axes == Axes::xz);
        EXPECT_EQ(guest.has(along_z), axes == Axes::xy);
    }
}

TEST(Distance, SeveralViewpointsAddUp) {
    Match match;
    const Guest& guest = match.join();
    match.camera(guest, 0, 10);
    const entt::entity drone = match.camera(guest, 100, 95);
    const entt::entity shared = match.place(8);
    const entt::entity far = match.place(150);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(guest.has(shared) && guest.has(far));

    match.registry.destroy(drone);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(guest.has(shared));
    EXPECT_FALSE(guest.has(far));
    EXPECT_EQ(guest.events.count(On::spawned), 2U);
}

TEST(Distance, ChangingTheRadiusChangesTheView) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity camera = match.camera(guest, 0, 10);
    const entt::entity mover = match.place(500);
    for (const float radius : {10.0F, 600.0F, 1.0F, 1e30F}) {
        match.registry.get<Viewpoint>(camera).radius = radius;
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(guest.has(mover), radius > 500) << radius;
    }
}

TEST(Distance, AnExitIsNotADespawnAndTheSameLifeComesBack) {
    Match match;
    const Guest& guest = match.join();
    match.camera(guest, 0, 10);
    const entt::entity mover = match.place(0);
    for (const float x : {0.0F, 50.0F, 0.0F}) {
        match.x(mover) = x;
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(guest.count(Kind::mover), x == 0 ? 1U : 0U);
    }
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::spawned, On::left_view, On::spawned));
    EXPECT_EQ(guest.get<Identity>(mover).ref.epoch, Epoch::first);
}

TEST(Distance, AFrozenEntityKeepsItsLastStateUntilItReturns) {
    Match match;
    Guest& guest = match.join();
    match.camera(guest, 0, 10);
    const entt::entity statue = make(match.server, Kind::statue, Health{1}, Shield{});
    ASSERT_TRUE(match.catch_up());
    const entt::entity copy = guest.copy_of(statue);

    match.x(statue) = 50;
    match.health(statue) = 2;
    match.registry.remove<Shield>(statue);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(guest.holds<OutOfView>(statue));
    EXPECT_EQ(guest.health(statue), 1);
    EXPECT_EQ(guest.get<Position>(statue).value.x, 0);

    match.x(statue) = 5;
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(guest.events.only(On::returned).entity, copy);
    EXPECT_EQ(guest.events.count(On::spawned), 1U);
    EXPECT_EQ(guest.health(statue), 2);
    EXPECT_FALSE(guest.holds<OutOfView>(statue) || guest.holds<Shield>(statue));
}

} // namespace
} // namespace entangle::test
