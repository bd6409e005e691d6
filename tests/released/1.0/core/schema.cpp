// Fields, component options, archetypes and the hash.
#include "../support/game.hpp"

#include <entangle/fields.hpp>
#include <entangle/schema.hpp>
#include <entangle/type_builders.hpp>

#include <glm/gtc/quaternion.hpp>

#include <array>
#include <limits>
#include <numbers>

namespace released {

struct OwnVector {
    float x = 0, y = 0, z = 0;
};
struct OwnQuaternion {
    float x = 0, y = 0, z = 0, w = 1;
};

} // namespace released

template <>
struct entangle::Adapter<released::OwnVector> {
    static auto parts(released::OwnVector& v) { return std::tie(v.x, v.y, v.z); }
};

template <>
struct entangle::Adapter<released::OwnQuaternion> {
    static constexpr bool is_rotation = true;
    static auto parts(released::OwnQuaternion& q) { return std::tie(q.x, q.y, q.z, q.w); }
};

namespace released {
namespace {

enum class Mood : std::uint8_t { calm, wary, angry };

struct Slot {
    std::uint8_t count = 0;
    bool operator==(const Slot&) const = default;
};

struct Packed {
    std::byte value{};
};

struct Inherited {
    bool flag = false;
};

struct Everything : Inherited {
    std::int64_t wide = 0;
    Mood mood{};
    float exact = 0;
    double precise = 0;
    float stepped = 0;
    float heading = 0;
    glm::vec2 two{0};
    glm::ivec3 three{0};
    glm::vec4 four{0};
    glm::quat turn = glm::identity<glm::quat>();
    OwnVector own_vector;
    OwnQuaternion own_turn;
    std::string text;
    std::array<int, 2> pair{};
    std::optional<int> maybe;
    std::vector<Slot> slots;
    Health nested;
    Packed packed;
    int unlisted = 0;
};

/// A game's helper that serves any kind of builder.
template <typename Self>
Self with_count(FieldBuilder<Slot, Self> builder) {
    return builder.field("count", &Slot::count);
}

Schema schema_of_everything() {
    SchemaBuilder types = game_types();
    const StructBuilder<Slot> slot = types.structure<Slot>("Slot");
    with_count(slot);
    types.structure<Packed>("Packed").serializer(
        1, 1, [](const Packed& packed, Buffer& out) { out.push_back(~packed.value); },
        [](Packed& packed, Bytes in) {
            if (in.size() == 1) {
                packed.value = ~in[0];
            }
            return in.size() == 1;
        });
    const FieldOption tenths = precision(0.1F);
    types.component<Everything>(10, "Everything")
        .field("flag", &Inherited::flag)
        .field("wide", &Everything::wide)
        .field("mood", &Everything::mood, range(Mood::calm, Mood::angry))
        .field("exact", &Everything::exact)
        .field("precise", &Everything::precise)
        .field("stepped", &Everything::stepped, tenths, range(-10.0F, 10.0F))
        .field("heading", &Everything::heading, angle(12))
        .field("two", &Everything::two, tenths)
        .field("three", &Everything::three)
        .field("four", &Everything::four)
        .field("turn", &Everything::turn, rotation(12))
        .field("own_vector", &Everything::own_vector, tenths)
        .field("own_turn", &Everything::own_turn)
        .field("text", &Everything::text, max_length(8))
        .field("pair", &Everything::pair, range(0, 9))
        .field("maybe", &Everything::maybe)
        .field("slots", &Everything::slots, max_size(3))
        .field("nested", &Everything::nested)
        .field("packed", &Everything::packed);
    types.archetype(20, "Sample").updates<Everything>();
    return types.build().value();
}

TEST(every_kind_of_field_arrives) {
    Match game{{}, schema_of_everything()};
    Everything sent;
    sent.flag = true;
    sent.wide = std::numeric_limits<std::int64_t>::min() + 1;
    sent.mood = Mood::angry;
    sent.exact = 0.123456F;
    sent.precise = 1e-200;
    sent.stepped = 1.23F;
    sent.heading = 4;
    sent.two = {1, 2};
    sent.three = {-1, 2, 3};
    sent.four = {1, 2, 3, 4.5F};
    sent.turn = glm::angleAxis(1.0F, glm::vec3{0, 1, 0});
    sent.own_vector = {1, 2, 3};
    sent.own_turn = {0.6F, 0, 0, 0.8F};
    sent.text = "hello";
    sent.pair = {4, 9};
    sent.maybe = 7;
    sent.slots = {{1}, {2}};
    sent.nested.points = 33;
    sent.packed.value = std::byte{0x5A};
    sent.unlisted = 9;
    const entt::entity entity = game.server.spawn_now(20, sent).value();
    Player& player = game.join();

    const auto& got = player.registry.get<Everything>(game.copy(player, entity));
    CHECK(got.flag && got.wide == sent.wide && got.mood == Mood::angry);
    CHECK(got.exact == sent.exact && got.precise == sent.precise);
    CHECK(about(got.stepped, 1.2, 0.001) && about(got.heading, 4 - 2 * std::numbers::pi));
    CHECK(about(got.two.y, 2) && got.three == sent.three && got.four == sent.four);
    CHECK(about(std::abs(glm::dot(got.turn, sent.turn)), 1, 0.001));
    CHECK(about(got.own_vector.z, 3) && about(got.own_turn.x * got.own_turn.w, 0.48));
    CHECK(got.text == "hello" && got.pair == sent.pair && got.maybe == 7);
    CHECK(got.slots == sent.slots && got.nested.points == 33);
    CHECK(got.packed.value == sent.packed.value && got.unlisted == 0);
}

TEST(values_that_do_not_fit_are_replaced_and_reported) {
    std::string warnings;
    Match game{{.on_warning = [&](std::string_view text) { warnings += text; }},
               schema_of_everything()};
    const entt::entity entity = game.server.spawn_now(20).value();
    Player& player = game.join();
    auto& value = game.registry.get<Everything>(entity);
    value.stepped = 99;
    value.two.x = std::numeric_limits<float>::quiet_NaN();
    value.text = "far too long a text";
    value.wide = 5;
    game.settle();

    const auto& got = player.registry.get<Everything>(game.copy(player, entity));
    CHECK(about(got.stepped, 10) && got.two.x == 0 && got.text == "far too " && got.wide == 5);
    CHECK(mentions(warnings, "stepped") && game.server.statistics().values_clamped > 0);
    Everything too_long;
    too_long.slots.resize(4);
    const Result<NetRef> refused = game.server.spawn(20, too_long);
    CHECK(!refused && mentions(refused.error().message, "slots"));
}

struct Secret {
    int value = 0;
};
struct Rumour {
    int value = 0;
};
struct Paint {
    int value = 0;
};
struct Burning {};

TEST(components_choose_who_gets_them_and_when) {
    SchemaBuilder types = game_types();
    types.component<Secret>(10, "Secret").field("value", &Secret::value).owner_only();
    types.component<Rumour>(11, "Rumour").field("value", &Rumour::value).except_owner();
    types.component<Paint>(12, "Paint").field("value", &Paint::value).sent_once();
    types.component<Burning>(13, "Burning");
    ArchetypeBuilder spy = types.archetype(20, "Spy");
    spy.updates<Secret, Rumour, Paint>()
        .at_spawn<Health>()
        .may_have<Burning>()
        .keeps_local<Target>()
        .in_role<Pedometer>(Role::autonomous);
    std::string warnings;
    Match game{{.on_warning = [&](std::string_view text) { warnings += text; }},
               types.build().value()};
    Player& owner = game.join();
    Player& other = game.join();
    const entt::entity entity =
        game.server.spawn_now(20, Owner{owner.client.id()}, Paint{1}, Health{5}, Target{}).value();
    game.settle();
    const entt::handle own{owner.registry, game.copy(owner, entity)};
    const entt::handle seen{other.registry, game.copy(other, entity)};
    CHECK(own.all_of<Secret, Pedometer>() && !own.any_of<Rumour, Burning, Target>());
    CHECK(seen.all_of<Rumour>() && !seen.any_of<Secret, Pedometer>());
    CHECK(!mentions(warnings, "Target"));

    game.registry.get<Paint>(entity).value = 2;
    game.registry.get<Health>(entity).points = 6;
    game.registry.get<Rumour>(entity).value = 7;
    game.registry.emplace<Burning>(entity);
    game.settle();
    CHECK(seen.get<Paint>().value == 1 && seen.get<Health>().points == 5);
    CHECK(seen.get<Rumour>().value == 7 && seen.all_of<Burning>());
}

TEST(a_signals_only_archetype_sends_what_is_patched) {
    SchemaBuilder types;
    types.component<Paint>(1, "Paint").field("value", &Paint::value);
    types.archetype(1, "Wall", {.signals_only = true}).updates<Paint>();
    Match game{{}, types.build().value()};
    const entt::entity wall = game.server.spawn_now(1).value();
    Player& player = game.join();
    game.settle();
    game.registry.get<Paint>(wall).value = 1;
    game.settle();
    CHECK(player.registry.get<Paint>(game.copy(player, wall)).value == 0);
    game.registry.patch<Paint>(wall, [](Paint& paint) { paint.value = 2; });
    game.settle();
    CHECK(player.registry.get<Paint>(game.copy(player, wall)).value == 2);
}

TEST(the_hash_covers_the_layout_but_not_names) {
    const auto build = [](const std::string& name, const ArchetypeSettings& settings,
                          std::uint32_t hertz) {
        SchemaBuilder first;
        first.tick_rate(hertz);
        first.component<Paint>(1, name).field(name, &Paint::value);
        SchemaBuilder second{std::move(first)};
        second.archetype(1, name, settings).updates<Paint>();
        SchemaBuilder third;
        third = std::move(second);
        return third.build().value();
    };
    const Schema plain = build("a", {}, 30);
    CHECK(plain.tick_rate() == 30 && game_schema().tick_rate() == 60);
    CHECK(build("b", {}, 30).hash() == plain.hash());
    CHECK(build("a", {}, 20).hash() != plain.hash());
    CHECK(build("a", {.version = 2}, 30).hash() != plain.hash());
    CHECK(build("a",
                {.version = 1,
                 .freeze_out_of_view = false,
                 .signals_only = true,
                 .predictable = true,
                 .lifetime = 9},
                30)
              .hash() == plain.hash());
}

TEST(a_duplicate_id_fails_the_build) {
    SchemaBuilder types = game_types();
    types.component<Paint>(1, "Paint").field("value", &Paint::value);
    const Result<Schema> built = types.build();
    CHECK(fails_with(built, Cause::invalid_schema) && mentions(built.error().message, "Paint"));
}

TEST(recipes_finish_or_refuse_an_entity) {
    std::vector<Role> roles;
    SchemaBuilder types = game_types();
    types.recipe(Kind::pawn, [&](entt::handle pawn, Role role) {
        roles.push_back(role);
        CHECK(pawn.all_of<Identity, Position, Health>());
    });
    types.recipe(Kind::note, [](entt::handle note, Role /*role*/) -> Result<> {
        if (note.get<Health>().points == 0) {
            return Error{Cause::recipe_failed, "dead on arrival"};
        }
        return {};
    });
    Match game{{}, types.build().value()};
    game.server.spawn(Kind::pawn).value();
    game.join();
    CHECK(roles == std::vector{Role::authority, Role::simulated});

    CHECK(fails_with(game.server.spawn_now(Kind::note, Health{0}), Cause::recipe_failed));
    game.server.spawn(Kind::note, Health{0}).value();
    game.run(3);
    const Error error = game.journal.last(Event::Kind::spawn_failed).error;
    CHECK(error.cause == Cause::recipe_failed && mentions(error.message, "dead on arrival"));
    CHECK(game.server.entities(Kind::note).empty() && game.server.spawn_now(Kind::note));
}

} // namespace
} // namespace released
