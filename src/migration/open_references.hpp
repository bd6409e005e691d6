#pragma once

#include "migration/archive/archive.hpp"
#include "server/server_host.hpp"

namespace entangle::migration {

/// An entity that a reference names, on any server.
struct Named {
    NetRef ref;
    Lineage lineage;
};

/// Of an entity that has an identity here.
[[nodiscard]] inline Lineage lineage_of(const detail::ServerHost& host, entt::entity entity) {
    return {Origin{host.lifecycle.run_of(entity)}, &host.entities.archetype_of(entity)};
}

/// The life of that entity which is on this server, or null.
[[nodiscard]] entt::entity find_here(const detail::ServerHost& host, const Named& named);

/// On an entity that came naming some which were not here. They may come in later saves or exports.
struct OpenReferences {
    /// All the references of one component, in the order of `places_in`.
    struct Fields {
        const schema::Type* type = nullptr;
        /// What each was set to. If one differs, the game has set them since.
        std::vector<entt::entity> held;
        /// What each is waiting for, if anything.
        std::vector<Named> awaited;
    };

    std::vector<Fields> components;
};

/// The references in a component, which may be null. Keys are left out: they cannot wait.
[[nodiscard]] std::vector<entt::entity*> places_in(const schema::Type& type, std::byte* object);

using AwaitedByPlace = entt::dense_map<const entt::entity*, Named>;

/// What each reference of a component is waiting for; empty if none is.
[[nodiscard]] AwaitedByPlace awaited_by(const detail::ServerHost& host, entt::entity holder,
                                        const schema::Type& type);
void leave_open(detail::ServerHost& host, entt::entity holder, const OpenReferences& open);
/// For ghosts that are about to go: the references to them become null and open, except those that
/// ghosts hold. It raises no signal of the game's.
void open_references_to(detail::ServerHost& host, const entt::sparse_set& ghosts);

/// Sets the open references to entities that have just come. It raises no signal of the game's.
void close_references(detail::ServerHost& host, std::span<const NetId> arrived);

} // namespace entangle::migration
