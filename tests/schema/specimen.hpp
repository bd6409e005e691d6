#pragma once

#include "support/game.hpp"

#include <glm/gtc/quaternion.hpp>

/// A schema with every kind of field and every option, for the tests that pin formats. Stored bytes
/// depend on it and on its values, so neither may change. The values come from exact arithmetic.
namespace entangle::test::specimen {

/// A game's own vector and quaternion types.
struct Arrow {
    float east = 0;
    float north = 0;
    bool operator==(const Arrow&) const = default;
};
struct Spin {
    double w = 1;
    double x = 0;
    double y = 0;
    double z = 0;
    bool operator==(const Spin&) const = default;
};

} // namespace entangle::test::specimen

template <>
struct entangle::Adapter<entangle::test::specimen::Arrow> {
    static auto parts(test::specimen::Arrow& arrow) { return std::tie(arrow.east, arrow.north); }
};

template <>
struct entangle::Adapter<entangle::test::specimen::Spin> {
    static constexpr bool is_rotation = true;
    static auto parts(test::specimen::Spin& spin) {
        return std::tie(spin.x, spin.y, spin.z, spin.w);
    }
};

namespace entangle::test::specimen {

enum class Metal : std::int8_t { tin = -1, iron, gold };

inline constexpr std::int64_t vast = std::int64_t{1} << 40;

/// The kinds that are coded against baselines.
struct Numbers {
    bool flag = false;
    char letter = 0;
    std::int8_t narrow = 0;
    std::int32_t whole = 0;
    std::int64_t wide = 0;
    std::int64_t ranged = 0;
    std::uint64_t huge = 0;
    Metal metal{};
    float real = 0;
    double precise = 0;
    float stepped = 0;
    double bounded = 0;
    float heading = 0;
    glm::vec2 flat{};
    glm::vec3 solid{};
    glm::quat turn{1, {0, 0, 0}};
    Arrow arrow;
    Spin spin;
    std::array<std::uint16_t, 3> few{};
    bool operator==(const Numbers&) const = default;
};

/// Has a serializer.
struct Rune {
    std::vector<std::byte> strokes;
    bool operator==(const Rune&) const = default;
};

struct Coin {
    Metal metal{};
    entt::entity minter = entt::null;
    bool operator==(const Coin&) const = default;
};

/// The kinds that are sent whole.
struct Parcels {
    entt::entity other = entt::null;
    std::string text;
    std::optional<float> maybe;
    Coin nested;
    std::vector<Coin> purse;
    std::array<std::uint8_t, 70> many{};
    Rune rune;
    bool operator==(const Parcels&) const = default;
};

/// A message and an input.
struct Report {
    Numbers numbers;
    Parcels parcels;
};
struct Orders {
    Numbers numbers;
    entt::entity target = entt::null;
};

inline Numbers numbers(int n) {
    const auto f = static_cast<float>(n);
    const auto d = static_cast<double>(n);
    return {.flag = n % 2 == 1,
            .letter = static_cast<char>(200 + n % 50),
            .narrow = static_cast<std::int8_t>(n % 11 - 5),
            .whole = -n * n * 1001,
            .wide = -vast * 1000 * n,
            .ranged = vast - n * std::int64_t{5'000'000'011},
            .huge = ~std::uint64_t{0} - static_cast<std::uint64_t>(n),
            .metal = static_cast<Metal>(n % 3 - 1),
            .real = f * f / 64,
            .precise = -d / 1024,
            .stepped = f * 1.0625F,
            .bounded = d / 16 - 5,
            .heading = f / 4,
            .flat = {f / 8, -f},
            .solid = {f, f * f / 32, -3},
            .turn = {8, {f / 4, -2, 1}},
            .arrow = {f / 2, 7},
            .spin = {0.5, -0.5, n % 2 == 0 ? 0.5 : -0.5, 0.5},
            .few = {1, static_cast<std::uint16_t>(n), 65'535}};
}

inline Parcels parcels(int n, entt::entity other) {
    return {.other = other,
            .text = "text " + std::to_string(n),
            .maybe = n % 2 == 1 ? std::optional{static_cast<float>(n) / 8} : std::nullopt,
            .nested = {Metal::gold, other},
            .purse = {{Metal::tin, entt::null}, {Metal::iron, other}},
            .many = {1, static_cast<std::uint8_t>(n), 0, 3},
            .rune = {{std::byte{0xFF}, static_cast<std::byte>(n)}}};
}

inline void describe_fields(SchemaBuilder& types) {
    types.component<Numbers>(1, "Numbers")
        .field("flag", &Numbers::flag)
        .field("letter", &Numbers::letter)
        .field("narrow", &Numbers::narrow, range(-5, 5))
        .field("whole", &Numbers::whole)
        .field("wide", &Numbers::wide)
        .field("ranged", &Numbers::ranged, range(-vast, vast))
        .field("huge", &Numbers::huge)
        .field("metal", &Numbers::metal, range(Metal::tin, Metal::gold))
        .field("real", &Numbers::real)
        .field("precise", &Numbers::precise)
        .field("stepped", &Numbers::stepped, precision(0.01F))
        .field("bounded", &Numbers::bounded, precision(0.25F), range(-10, 10))
        .field("heading", &Numbers::heading, angle(10))
        .field("flat", &Numbers::flat, precision(0.5F))
        .field("solid", &Numbers::solid)
        .field("turn", &Numbers::turn)
        .field("arrow", &Numbers::arrow, precision(0.5F))
        .field("spin", &Numbers::spin, rotation(12))
        .field("few", &Numbers::few);
    types.structure<Rune>("Rune").serializer(
        3, 16, [](const Rune& rune, std::vector<std::byte>& out) { out = rune.strokes; },
        [](Rune& rune, Bytes in) {
            rune.strokes.assign(in.begin(), in.end());
            return true;
        });
    types.structure<Coin>("Coin").field("metal", &Coin::metal).field("minter", &Coin::minter);
    types.component<Parcels>(2, "Parcels")
        .field("other", &Parcels::other)
        .field("text", &Parcels::text, max_length(5000))
        .field("maybe", &Parcels::maybe, precision(0.25F))
        .field("nested", &Parcels::nested)
        .field("purse", &Parcels::purse, max_size(4))
        .field("many", &Parcels::many, range(0, 127))
        .field("rune", &Parcels::rune);
}

inline void describe_options(SchemaBuilder& types) {
    types.component<Position>(3, "Position")
        .interest_position("value", &Position::value, precision(0.01F))
        .predicted()
        .interpolated();
    types.component<Velocity>(4, "Velocity")
        .field("value", &Velocity::value, precision(0.01F))
        .predicted();
    types.component<Shield>(5, "Shield");
    types.component<Leash>(6, "Leash").field("entity", &Leash::entity).waits_for_references();
    types.component<Ammo>(7, "Ammo").field("rounds", &Ammo::rounds).owner_only();
    types.component<Bounty>(8, "Bounty").field("gold", &Bounty::gold).except_owner();
    types.component<Skin>(9, "Skin").field("number", &Skin::number).sent_once();
    types.component<Health>(10, "Health").field("points", &Health::points);
    types.singleton<Trail>(11, "Trail").field("length", &Trail::length);

    types.archetype(Kind::crate, "Hoard", {.version = 2})
        .updates<Numbers, Parcels>()
        .at_spawn<Health>()
        .may_have<Shield, Leash, Ammo, Bounty, Skin>();
    types.archetype(Kind::mover, "Runner", {.freeze_out_of_view = true})
        .updates<Position, Velocity>();
    types.archetype(Kind::rocket, "Rocket").updates<Position, Velocity>();

    types.message<Report>(1, "Report")
        .field("numbers", &Report::numbers)
        .field("parcels", &Report::parcels);
    types.message<Ammo>(2, "Unordered").field("rounds", &Ammo::rounds).unordered();
    types.message<Skin>(3, "Unreliable").field("number", &Skin::number).unreliable();
    types.message<Shield>(4, "Timed").on_timeline();
    types.input<Controls>(1, "Controls")
        .field("run", &Controls::run, range(-1, 1))
        .field("fire", &Controls::fire, range(0, 8));
    types.input<Orders>(2, "Orders")
        .field("numbers", &Orders::numbers)
        .field("target", &Orders::target)
        .never_repeated();
}

inline Schema schema() {
    return schema_of([](SchemaBuilder& types) {
        describe_fields(types);
        describe_options(types);
    });
}

} // namespace entangle::test::specimen
