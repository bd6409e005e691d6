#include "support/match.hpp"

namespace entangle::test {
namespace {

AssertionResult is_rejected(void (*describe)(SchemaBuilder&), std::string_view words) {
    SchemaBuilder types;
    describe(types);
    return fails(types.build(), Cause::invalid_schema, words);
}

TEST(SchemaBuild, ADuplicateIdFailsAndNamesTheType) {
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.component<Health>(1, "Health").field("points", &Health::points);
            types.component<Shield>(1, "Shield");
        },
        "Shield"));
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.archetype(1, "Crate");
            types.archetype(1, "Barrel");
        },
        "Barrel"));
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.message<Shield>(1, "Shield");
            types.message<Skin>(1, "Skin").field("number", &Skin::number);
        },
        "Skin"));
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.input<Ammo>(1, "Ammo").field("rounds", &Ammo::rounds);
            types.input<Skin>(1, "Skin").field("number", &Skin::number);
        },
        "Skin"));
}

TEST(SchemaBuild, ATypeRegisteredTwiceFails) {
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.component<Shield>(1, "Shield");
            types.component<Shield>(2, "Shield");
        },
        "Shield"));
}

TEST(SchemaBuild, AnArchetypeOfAnUnregisteredComponentFails) {
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) { types.archetype(1, "Crate").updates<Health>(); }, "Health"));
}

TEST(SchemaBuild, ARecipeForAnUnregisteredArchetypeFails) {
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) { types.recipe(77, [](entt::handle, Role) {}); }, "77"));
}

TEST(SchemaBuild, ATypeThatCouldNeverArriveFails) {
    EXPECT_TRUE(is_rejected([](SchemaBuilder& types) { types.component<Health>(1, "Health"); },
                            "no field()"));
    EXPECT_TRUE(
        is_rejected([](SchemaBuilder& types) { types.singleton<Shield>(1, "Shield").owner_only(); },
                    "no owner"));
}

TEST(SchemaBuild, AVectorTypeWithoutAnAdapterIsToldSo) {
    struct Body {
        Trail own_vector;
    };
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.component<Body>(1, "Body").field("place", &Body::own_vector, precision(1));
        },
        "Adapter"));
}

TEST(SchemaBuild, AStringWithoutABoundFails) {
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.component<Label>(1, "Label").field("text", &Label::text);
        },
        "Label.text"));
}

TEST(SchemaBuild, AnOptionThatMakesNoSenseFails) {
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.component<Health>(1, "Health").field("points", &Health::points, range(5, 1));
        },
        "Health.points"));
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.component<Health>(1, "Health").field("points", &Health::points, angle(8));
        },
        "Health.points"));
    EXPECT_TRUE(is_rejected(
        [](SchemaBuilder& types) {
            types.component<Position>(1, "Position").field("value", &Position::value, precision(0));
        },
        "Position.value"));
    EXPECT_TRUE(is_rejected([](SchemaBuilder& types) { types.tick_rate(0); }, "tick"));
}

TEST(SchemaBuild, ABuiltSchemaIsFrozen) {
    SchemaBuilder types;
    const Schema before = *types.build();
    const std::uint64_t hash = before.hash();
    types.archetype(Kind::crate, "Crate");
    EXPECT_NE(types.build()->hash(), hash);
    EXPECT_EQ(before.hash(), hash);
    EXPECT_TRUE(fails(Match{{}, before}.server.spawn(Kind::crate), Cause::unknown_type));
}

} // namespace
} // namespace entangle::test
