#pragma once

#include "world/entity_table.hpp"

namespace entangle::server {

/// Gives predicted components the values that their predictor would be sent, so that both sides
/// step on from the same state. It warns if that rounding changes the game.
class Rounder {
public:
    Rounder(const world::EntityTable& entities, world::Warnings& warnings);

    /// After each step.
    void round();

private:
    /// One number of the watched entity, over the ticks of the watch.
    struct Drift {
        /// The number as last rounded.
        double last = 0;
        /// How far the steps moved the number, and what rounding added in all.
        double moved = 0;
        double added = 0;
    };

    /// Follows one entity at a time for each component, so that its cost does not grow with the
    /// world.
    struct Watch {
        const schema::Type* type = nullptr;
        entt::entity entity = entt::null;
        /// The entity that was watched before. The next watch is of one that comes after it.
        entt::entity previous = entt::null;
        int ticks = 0;
        /// Whether the watch has had its entity in this tick.
        bool seen = false;
        /// By leaf.
        std::vector<Drift> drifts;
    };

    void round(Watch& watch, entt::entity entity, bool has_owner);
    void judge(Watch& watch, std::span<const schema::Leaf> leaves, bool has_owner);

    const world::EntityTable* entities_;
    world::Warnings* warnings_;
    std::vector<Watch> watches_;
    /// The numbers of the entity in hand before rounding, by leaf.
    std::vector<double> unrounded_;
};

} // namespace entangle::server
