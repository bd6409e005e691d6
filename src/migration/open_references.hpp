#pragma once

#include "migration/origin.hpp"

namespace entangle::migration {

/// An entity that a reference names, on any server.
struct Named {
    NetId id{};
    Origin origin{};
};

/// The life of that entity which is on this server, or null.
[[nodiscard]] entt::entity find_here(const detail::ServerHost& host, Named named);

/// On an adopted entity that names some which were not here. They may come in later exports.
struct OpenReferences {
    /// All the references of one component, in order.
    struct Fields {
        const schema::Type* type = nullptr;
        /// What each was set to. If one differs, the game has set them since.
        std::vector<entt::entity> held;
        /// What each is waiting for, if anything.
        std::vector<Named> awaited;
    };

    std::vector<Fields> components;
};

/// Sets the open references whose targets are here now. It raises no signal of the game's.
void close_references(const detail::ServerHost& host);

} // namespace entangle::migration
