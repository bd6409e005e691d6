#include "addons/kit/park.hpp"

namespace entangle::kit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const ConvexHull wedge{
    {{-1, -0.3F, -1}, {1, -0.3F, -1}, {-1, -0.3F, 1}, {1, -0.3F, 1}, {1, 0.7F, -1}, {1, 0.7F, 1}}};

/// The same ground as a mesh, or as a height field.
struct Terrain : Park, ::testing::WithParamInterface<bool> {
    Terrain() { GetParam() ? build({}, swelling_mesh(60)) : build({}, swelling_field(60)); }
};
INSTANTIATE_TEST_SUITE_P(, Terrain, ::testing::Bool());

TEST_P(Terrain, ACharacterKeepsItsFeetOnItWithNoRollback) {
    const Side& side = join(character, {-20, 2, 3});
    for (int leg = 0; leg < 8; ++leg) {
        give(side, Controls{.move = {1, leg % 2 == 0 ? 0.5 : -0.5}}, 40);
        const glm::vec3 at = place(side.own);
        EXPECT_NEAR(at.y - 0.9F, swell(at.x, at.z), 0.02);
    }
    EXPECT_GT(place(side.own).x, 10);
    EXPECT_EQ(side.rollbacks(), 0U);
}

TEST_P(Terrain, IsFoundByRaysBallsAndDistance) {
    harness.run();
    const Ray slanted{{-25, 9, -20}, normalize(glm::vec3{4, -1, 3}), 1e6F};
    const glm::vec3 hit = slanted.at(physics.cast(slanted).value().distance);
    EXPECT_NEAR(hit.y, swell(hit.x, hit.z), 0.02);
    EXPECT_NEAR(physics.cast({{0, 5, 0}, {0, -1, 0}, 10, 0.5F}).value().distance, 4.5, 0.02);
    EXPECT_FALSE(physics.cast({{0, 5, 0}, {0, -1, 0}, 4.9F}));
    EXPECT_EQ(physics.within({0, 1, 0}, 1.1F).size(), 1U);
    EXPECT_EQ(physics.within({0, 1, 0}, 0.9F).size(), 0U);
}

TEST_P(Terrain, EveryKindOfBodyComesToRestOnIt) {
    const std::array bodies{
        add(body, Transform{{0, 3, 0}}),
        add(body, Transform{{5, 3, 5}}, wedge),
        add(body, Transform{{-8, 3, 0}}, Collider{Shape::sphere(0.4F)}, Material{0.5F, 1}),
        add(body, Transform{{-9, 3, 9}}, Collider{Shape::sphere(0.1F)}, Motion{{0, -60, 0}},
            Material{0, 1}),
        add(body, Transform{{9, 3, -9}}, Collider{Shape::capsule(0.3F, 1.5F)}),
        add(vehicle, Transform{{15, 3, 15}})};
    const entt::entity crate = add(prop, Transform{{-15, 3, -15}});
    harness.run(900);
    for (const entt::entity each : bodies) {
        EXPECT_TRUE(get<Rest>(each).is_asleep()) << entt::to_integral(each);
        EXPECT_NEAR(place(each).y - swell(place(each).x, place(each).z), 0.45, 0.4);
    }
    EXPECT_NEAR(place(crate).y - swell(place(crate).x, place(crate).z), 0.5, 0.05);
}

TEST_P(Terrain, ThinSlabsThatAreThrownAtItStayAboveItAndSleep) {
    std::vector<entt::entity> slabs;
    for (int index = 0; index < 25; ++index) {
        const glm::ivec2 cell{index % 5, index / 5};
        const glm::quat tilt{glm::vec3{index, 2 * index, 3 * index}};
        slabs.push_back(add(body, Transform{{cell.x * 6.1 - 12, 3, cell.y * 6.3 - 12}, tilt},
                            Collider{Shape::box({1, 0.05F, 1})}, Motion{{0, -15, 0}}));
    }
    harness.run(600);
    for (const entt::entity slab : slabs) {
        EXPECT_GT(place(slab).y, swell(place(slab).x, place(slab).z) - 0.02F);
        EXPECT_TRUE(get<Rest>(slab).is_asleep());
    }
}

TEST_P(Terrain, AHullRestsOnItThoughItsOriginIsOnOrUnderItsBase) {
    for (const float base : {0.0F, 0.1F}) {
        ConvexHull cube;
        for (int corner = 0; corner < 8; ++corner) {
            const glm::ivec3 cell{corner % 2, corner / 2 % 2, corner / 4};
            cube.points.push_back(glm::vec3{cell} + glm::vec3{-0.5F, base, -0.5F});
        }
        const entt::entity hull = add(body, Transform{{base * 50, 2, 0}}, cube);
        EXPECT_TRUE(harness.run_until([&] { return get<Rest>(hull).is_asleep(); }, 300)) << base;
        EXPECT_NEAR(place(hull).y + base, swell(place(hull).x, place(hull).z), 0.05) << base;
    }
}

TEST_F(Park, FlatSidesRestOnOneLargeTriangleAndOnEachOther) {
    build({}, TriangleMesh{{{-50, 0, -50}, {0, 0, 50}, {50, 0, -50}}, {0, 1, 2}});
    ConvexHull slab;
    for (int corner = 0; corner < 8; ++corner) {
        slab.points.push_back(glm::vec3{corner & 1, corner >> 1 & 1, corner >> 2} - 0.5F);
    }
    const std::array stack{add(body, Transform{{0, 0.5F, 0}}),
                           add(body, Transform{{0.1F, 1.55F, 0.1F}}, slab)};
    harness.run(180);
    EXPECT_TRUE(get<Rest>(stack[1]).is_asleep());
    EXPECT_LT(distance(place(stack[1]), {0.1F, 1.5F, 0.1F}), 0.05);
}

TEST_F(Park, AHullIsSentAndWalkedUp) {
    build_floor();
    const entt::entity ramp = add(body, Transform{{3, 0.3F, 0}}, wedge, RigidBody{.mass = 0});
    const Side& side = join(character, {0, 1, 0});
    EXPECT_EQ(side.player.registry.get<ConvexHull>(copy_of(side, ramp)).points, wedge.points);
    give(side, Controls{.move = {0.2F, 0}}, 150);
    EXPECT_NEAR(place(side.own).y - 0.9F, (place(side.own).x - 2) / 2, 0.02);
    EXPECT_GT(place(side.own).y, 1.3);
    EXPECT_EQ(side.rollbacks(), 0U);
}

struct Unsound : Park {
    template <typename Geometry>
    void expect_refused(const Geometry& geometry, const std::string& words) {
        const entt::entity entity = harness.registry.create();
        harness.registry.emplace<Transform>(entity);
        harness.registry.emplace<Geometry>(entity, geometry);
        harness.run(2);
        place(entity).x = 0.1F;
        harness.run(2);
        const std::string name = "local entity " + std::to_string(entt::to_integral(entity));
        EXPECT_THAT(
            std::exchange(warnings, {}),
            ElementsAre(::testing::AllOf(HasSubstr(name + " has no body"), HasSubstr(words))));
        EXPECT_TRUE(physics.within({}, 100).empty());
    }

    float nan = std::numeric_limits<float>::quiet_NaN();
    std::vector<glm::vec3> corners{{0, 0, 0}, {1, 0, 0}, {0, 0, 1}};
};

TEST_F(Unsound, GeometryGetsNoBodyAndOneWarningThatNamesIt) {
    expect_refused(TriangleMesh{}, "0 indices");
    expect_refused(TriangleMesh{corners, {0, 1}}, "2 indices");
    expect_refused(TriangleMesh{corners, {0, 1, 3}}, "the index 3");
    expect_refused(TriangleMesh{corners, {0, 1, 1}}, "any area");
    expect_refused(TriangleMesh{{{0, 0, 0}, {1, nan, 0}, {0, 0, 1}}, {0, 1, 2}}, "vertex 1 is NaN");
    expect_refused(HeightField{{0, 0, 0, 0, nan, 0}, 3}, "height 1 in row 1");
    expect_refused(HeightField{{0, 0, 0}, 2}, "3 heights");
    expect_refused(HeightField{{0, 0, 0, 0}, 2, nan}, "spacing");
    expect_refused(ConvexHull{}, "flat");
    expect_refused(ConvexHull{{{0, 0, 0}, {1, 0, 1}, {0, 1, 0}, {1, 1, 1}}}, "flat");
}

TEST_F(Unsound, AReplicatedEntityIsNamedByItsIdAndCanBeMended) {
    const entt::entity rock = add(body, ConvexHull{corners});
    harness.run();
    const std::string id = std::to_string(to_number(harness.server.ref(rock).id));
    EXPECT_THAT(warnings, ElementsAre(::testing::StartsWith("entity " + id + " has no body")));
    harness.registry.patch<ConvexHull>(rock,
                                       [](ConvexHull& hull) { hull.points.emplace_back(0, 1, 0); });
    harness.run();
    EXPECT_EQ(physics.within({}, 1).size(), 1U);
}

/// An engine as release 1.0 had it, which finds nothing.
struct ShapesOnly final : Engine {
    void add(const BodyDefinition& /*definition*/) override {}
    void remove(entt::entity /*entity*/) override {}
    void place(const BodyState& /*state*/) override {}
    void push(entt::entity /*entity*/, glm::vec3 /*impulse*/, glm::vec3 /*point*/) override {}
    void step(float /*dt*/, std::vector<BodyState>& /*moved*/) override {}
    void find(glm::vec3 /*low*/, glm::vec3 /*high*/,
              std::vector<entt::entity>& /*found*/) override {}
};

TEST_F(Unsound, AnEngineWithoutMeshesWarnsOfOne) {
    testing::Harness other{schema_of({}, 60)};
    Physics older{other.registry, std::make_unique<ShapesOnly>(),
                  [this](std::string_view text) { warnings.emplace_back(text); }};
    other.systems = [&](Step& step) { older.step(step); };
    const entt::entity terrain = other.registry.create();
    other.registry.emplace<Transform>(terrain);
    other.registry.emplace<TriangleMesh>(terrain, swelling_mesh(2));
    other.run(5);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("the engine has no such geometry")));
}

TEST_F(Unsound, AFewTrianglesWithNoAreaAreLeftOut) {
    build({}, TriangleMesh{corners, {0, 1, 2, 0, 0, 1}});
    harness.run();
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("1 of its TriangleMesh's triangles")));
    EXPECT_TRUE(physics.cast({{0.2F, 1, 0.2F}, {0, -1, 0}, 2}));
}

} // namespace
} // namespace entangle::kit
