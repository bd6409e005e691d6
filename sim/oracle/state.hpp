#pragma once

#include "game/game.hpp"
#include "game/watermark.hpp"

namespace sim {

/// The components that reach clients.
using Parts = entt::type_list<Position, Pose, Stats, Cargo, Blob, Flight, Link, Tether, Secret,
                              Rumour, Birthmark, Origin, Flag, Score, Motion, Badge,
                              entangle::Owner, entangle::Parent, Hoard>;

template <typename Component>
inline constexpr std::size_t part_of = entt::type_list_index_v<Component, Parts>;

[[nodiscard]] std::string_view part_name(std::size_t part);

/// One numeric field of a component.
struct Number {
    const char* field = "";
    double value = 0;
    /// The wire's precision; 0 is exact.
    double step = 0;
    bool is_angle = false;

    bool operator==(const Number&) const = default;
};

/// One field of a component that names an entity.
struct Reference {
    /// Invalid if the handle is null, or names nothing that is replicated.
    NetRef target;
    bool is_null = true;

    bool operator==(const Reference&) const = default;
};

/// One component, in a form that means the same on every machine.
struct Value {
    bool present = false;
    std::vector<Number> numbers;
    std::vector<Reference> references;
    /// The entries of a map whose keys are entities. A client has those whose keys it has.
    std::map<NetRef, double> by_entity;
    /// Of its text, if it has one.
    Watermark watermark{};
    std::size_t text_bytes = 0;

    bool operator==(const Value&) const = default;
};

/// An entity's components, in the order of `Parts`.
using State = std::array<Value, Parts::size>;

/// Reads an entity into `state`, reusing its memory. Values out of range are clamped.
void read_state(const entangle::Server& server, entt::entity entity, State& state);
/// Reads a client's copy. Predicted components are read as the server last confirmed them.
void read_state(const entangle::Client& client, entt::entity entity, State& state);
/// Reads only the predicted components.
void read_predicted(const entangle::Server& server, entt::entity entity, State& state);
/// Reads only the components that follow the view tick, as a client draws them.
void read_drawn(const entangle::Client& client, entt::entity entity, State& state);

inline constexpr std::array predicted_parts{part_of<Position>, part_of<Flight>, part_of<Motion>};
inline constexpr std::array interpolated_parts{part_of<Position>, part_of<Pose>, part_of<Badge>};

/// Describes the first number of `shown` that is over half a step from `actual`; blank if none is.
[[nodiscard]] std::string number_mismatch(const Value& actual, const Value& shown);

/// The reference of a client's entity, even while the entity only lingers to be drawn.
[[nodiscard]] NetRef identity_of(const entt::registry& registry, entt::entity entity);

/// The state must have a position.
[[nodiscard]] glm::vec3 place_in(const State& state);

} // namespace sim
