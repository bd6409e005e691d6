#pragma once

#include <entangle/ids.hpp>

#include <entt/entity/entity.hpp>

#include <vector>

namespace entangle {

// The library adds these. A game reads them.

/// Who an entity is. It outlasts the `Replicated` mark, so that marking the entity again revives
/// the id with a higher epoch.
struct Identity {
    NetRef ref;
    /// `no_archetype` for an entity that was only marked.
    ArchetypeId archetype;
    /// The tick at which this machine's copy began.
    Tick born{};
};

inline constexpr ArchetypeId no_archetype{0xFFFF'FFFF};

/// The entity's role as a tag, for views. Exactly one is present.
struct Authority {};
struct AutonomousProxy {};
struct SimulatedProxy {};

/// The step moves this entity: on a server all that it spawned, on a client what it predicts.
struct Active {};

/// The entity is about to be destroyed. It is no longer `Active`, and is no longer replicated.
/// Views of the whole registry should exclude it. One whose end was mispredicted comes back.
struct Despawning {};

/// On a server of a mesh: a read-only copy of another server's entity. It is a `SimulatedProxy`,
/// and not `Active`.
struct Ghost {};

/// On a client: the entity left view, and its archetype keeps it frozen at its last state.
struct OutOfView {};

/// On a client: what to draw for an interpolated component, as of the last `Client::present`.
/// It is there only while the entity is to be seen.
template <typename Component>
struct Presented {
    Component value;

    const Component& operator*() const { return value; }
    const Component* operator->() const { return &value; }
};

// A game puts these on the server's entities, at spawn or at any later time.

/// Replicates an existing entity with all its registered components, from the next barrier on.
/// Spawned entities have it too. Removing it despawns the clients' copies only.
struct Replicated {};

/// The client whose input drives the entity, and that predicts it. It always sees the entity,
/// unless that follows a parent or leader which it cannot see. Clients get this component too.
struct Owner {
    ClientId client{};
};

/// The entity is despawned once this tick has been stepped.
struct Expiry {
    Tick tick{};
};

/// The client sees what lies within `radius` of this entity's position. The entity need not be
/// replicated, and a client may have several.
struct Viewpoint {
    ClientId client{};
    float radius = 0;
};

/// Like a `Viewpoint` for every client in the room: a team's shared vision.
struct RoomViewpoint {
    RoomId room{};
    float radius = 0;
};

/// The entity is seen from this far, whatever the radii of a client's viewpoints: further for a
/// tower, less far for a coin. Hysteresis applies as it does to a radius.
struct VisibleRange {
    float distance = 0;
};

/// Distance does not hide the entity. Rooms and the game's predicate still may.
struct AlwaysRelevant {};

/// Only the owner sees the entity.
struct OwnerOnly {};

/// Only clients in at least one of these rooms see the entity.
struct Rooms {
    std::vector<RoomId> ids;
};

/// The entity is seen by those who see its parent, narrowed only by its own `OwnerOnly` and
/// `Rooms`. If the parent goes, its own rules apply again. Clients get this component too.
struct Parent {
    entt::entity entity = entt::null;
};

/// The entity, its leader and the leader's other members reach a client together, at one tick or
/// not at all. They are seen as a parent's children are; this overrides `Parent` in that.
struct Group {
    entt::entity leader = entt::null;
};

/// In a mesh: the entity and its family stay on this server wherever they go, unless that drains or
/// dies.
struct Pinned {};

/// Scales the entity's claim on a tight budget. It is taken to lie between 1/16 and 16.
struct Importance {
    float weight = 1;
};

} // namespace entangle
