#pragma once

#include "server/simulation/rounded_copies.hpp"
#include "world/entity_table.hpp"

#include <glm/vec4.hpp>

namespace entangle::server {

/// Gives predicted components the values that their predictor would be sent, so that both sides
/// step on from the same state. It warns if that rounding changes the game.
class Rounder {
public:
    Rounder(const world::EntityTable& entities, world::Warnings& warnings);

    /// After each step.
    void round();

private:
    /// A float, an angle or a rotation of the watched entity.
    struct Number {
        const wire::Scalar* scalar = nullptr;
        const std::string* path = nullptr;
        /// Whether `predicted_at` could refine it.
        bool is_leaf = false;
        glm::dvec4 value{};
    };

    /// One number over the ticks of a watch.
    struct Drift {
        /// The number as last rounded.
        glm::dvec4 last{};
        /// How far the steps moved the number, and what rounding added in all.
        double moved = 0;
        glm::dvec4 added{};
    };

    /// Follows one entity at a time for each component, so that its cost does not grow with the
    /// world.
    struct Watch {
        const schema::Type* type = nullptr;
        RoundedCopies copies{*type};
        entt::entity entity = entt::null;
        /// The entity that was watched before. The next watch is of one that comes after it.
        entt::entity previous = entt::null;
        std::uint32_t ticks = 0;
        /// Whether the watch has had its entity in this tick.
        bool seen = false;
        std::vector<Drift> drifts;
    };

    static void read(const schema::Type& type, bool has_owner, std::byte* object,
                     std::vector<Number>& numbers);
    static void read_parcel(const schema::Node& node, std::byte* enclosing,
                            std::vector<Number>& numbers);
    void visit(Watch& watch, entt::entity entity, bool has_owner);
    void round(Watch& watch, entt::entity entity, bool has_owner, std::byte* object);
    /// Adds the difference between `unrounded_` and `rounded_` to the watch, or starts one with it.
    void follow(Watch& watch, entt::entity entity, bool has_owner);
    void judge(Watch& watch, bool has_owner);

    const world::EntityTable* entities_;
    world::Warnings* warnings_;
    std::vector<Watch> watches_;
    /// The numbers of the entity in hand.
    std::vector<Number> unrounded_;
    std::vector<Number> rounded_;
};

} // namespace entangle::server
