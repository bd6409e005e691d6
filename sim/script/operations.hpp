#pragma once

#include "stage.hpp"

namespace sim {

/// Something that a game, a player or a network may do.
struct Operation {
    std::string_view name;
    /// How often it is chosen, against the others.
    int weight = 0;
    /// Returns false if there was nothing to do it to.
    bool (*perform)(Stage& stage) = nullptr;
    /// It may also happen inside the server's step.
    bool in_step = true;
};

[[nodiscard]] std::vector<Operation> lifecycle_operations();
[[nodiscard]] std::vector<Operation> component_operations();
[[nodiscard]] std::vector<Operation> interest_operations();
[[nodiscard]] std::vector<Operation> message_operations();
[[nodiscard]] std::vector<Operation> player_operations();

/// One of the server's entities, or a null handle if it has none.
[[nodiscard]] entt::handle pick_entity(Stage& stage);
/// One of the server's clients, or `none`.
[[nodiscard]] ClientId pick_client(Stage& stage);
/// A player that is in a session and not frozen, or null.
[[nodiscard]] Seat* pick_seat(Stage& stage);
/// One of the replicated entities that a client has in view, or null.
[[nodiscard]] entt::entity pick_copy(Stage& stage, const entangle::Client& client);

[[nodiscard]] glm::vec3 random_place(Dice& dice);
[[nodiscard]] std::string random_text(Dice& dice, std::size_t longest);
/// Gives a new entity a few more components.
void furnish(Stage& stage, entt::handle entity);

/// Takes the tag from an entity that has it, and less often gives it to one that does not.
template <typename Tag>
bool toggle(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    if (!entity || entity.remove<Tag>() != 0) {
        return static_cast<bool>(entity);
    }
    const bool adds = stage.dice.chance(0.5);
    if (adds) {
        entity.emplace<Tag>();
    }
    return adds;
}

bool spawn_entity(Stage& stage);
/// Gives a client a pawn to drive and look from.
void spawn_pawn(Stage& stage, ClientId client);
/// Adopts the entities that are due back from another server.
void end_voyages(Stage& stage, Tick due);

} // namespace sim
