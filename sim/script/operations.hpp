#pragma once

#include "fixture.hpp"

namespace sim {

/// Something that a game, a player or a network may do.
struct Operation {
    std::string_view name;
    /// How often the operation is chosen, relative to the others.
    int weight = 0;
    /// Returns false if the operation found nothing to act on.
    bool (*perform)(Fixture& fixture) = nullptr;
    /// Whether the operation may also happen inside the server's step.
    bool in_step = true;
};

[[nodiscard]] std::vector<Operation> lifecycle_operations();
[[nodiscard]] std::vector<Operation> component_operations();
[[nodiscard]] std::vector<Operation> interest_operations();
[[nodiscard]] std::vector<Operation> message_operations();
[[nodiscard]] std::vector<Operation> player_operations();
[[nodiscard]] std::vector<Operation> mover_operations();
[[nodiscard]] std::vector<Operation> rich_operations();
[[nodiscard]] std::vector<Operation> patch_operations();
[[nodiscard]] std::vector<Operation> overlap_operations();

/// One of the server's entities, or a null handle if it has none.
[[nodiscard]] entt::handle pick_entity(Fixture& fixture);
/// One of the server's clients, or `none`.
[[nodiscard]] ClientId pick_client(Fixture& fixture);
/// A player that is in a session and not frozen, or null.
[[nodiscard]] Participant* pick_participant(Fixture& fixture);
/// One of the replicated entities that a client has in view, or null.
[[nodiscard]] entt::entity pick_copy(Fixture& fixture, const entangle::Client& client);

[[nodiscard]] glm::vec3 random_place(Random& random);
[[nodiscard]] std::string random_text(Random& random, std::size_t longest);
/// A random text with a new watermark, if it is long enough.
[[nodiscard]] std::string marked_text(Fixture& fixture, std::size_t longest);
/// Gives a new entity a few more components.
void add_random_components(Fixture& fixture, entt::handle entity);

/// Removes the tag from a random entity or, half the time, adds it if the entity lacks it.
template <typename Tag>
bool toggle(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity || entity.remove<Tag>() != 0) {
        return static_cast<bool>(entity);
    }
    const bool adds = fixture.random.chance(0.5);
    if (adds) {
        entity.emplace<Tag>();
    }
    return adds;
}

bool spawn_entity(Fixture& fixture);
/// Gives a client a pawn to drive and look from.
void spawn_pawn(Fixture& fixture, ClientId client);
/// Changes the owners and parents that are to change in every tick. Call it in each step.
void juggle(Fixture& fixture);
/// Tells the server and the oracle that the entity has jumped.
void note_teleport(Fixture& fixture, entt::handle entity);
/// Starts or stops a client's prediction of a copy, if that is a prop that it can predict.
bool predict_prop(Fixture& fixture, Participant& participant, entt::entity copy, bool enabled);
/// Sends a short, ordered message that names no entity.
void send_plain(Fixture& fixture, ClientId to);
void send_plain(Fixture& fixture, entangle::Client& from);
/// Whether a message that is sent now, just before the session ends, is sure to arrive.
[[nodiscard]] bool can_have_last_word(const Fixture& fixture, const Participant& participant);

/// Spawns the plan's crowd, and the entities that nobody may see.
void spawn_movers(Fixture& fixture);
/// Gives the plan's crowd to the client, if it is to be owned and no client has it.
void offer_crowd(Fixture& fixture, ClientId client);
/// Teleports movers, and changes the hidden ones. Call it in each step.
void stir_movers(Fixture& fixture);
/// Adopts the entities that are due back from another server.
void end_migrations(Fixture& fixture, Tick due);
/// Fails if an entity that a save has left out has outlived the next tick.
void check_unsaved(Fixture& fixture);

} // namespace sim
