#pragma once

#include "server/scope/scopes.hpp"

namespace entangle::server {

/// Who saw an entity until it was despawned. Those clients still draw it for a while, so a message
/// on the timeline may name it to them, and to nobody else.
class LastWatchers {
public:
    explicit LastWatchers(const Scopes& scopes) : scopes_{&scopes} {}

    /// For an entity that the next snapshot removes, while its watchers are still known.
    void note(EntityIndex entity);
    /// Does that for each entity that was kept, and has been despawned since.
    void note_kept();
    /// Keeps track of an entity, live or not, through the next `forget_others`.
    void keep(NetRef ref);
    void forget_others();

    [[nodiscard]] bool includes(NetRef ref, ClientId client) const {
        const auto found = entries_.find(ref);
        return found != entries_.end() && std::ranges::binary_search(found->second.clients, client);
    }

private:
    struct Entry {
        /// `none` once `clients` is filled.
        EntityIndex live = none;
        bool kept = false;
        std::vector<ClientId> clients;
    };

    void fill(Entry& entry, EntityIndex entity) const;

    const Scopes* scopes_;
    entt::dense_map<NetRef, Entry> entries_;
};

} // namespace entangle::server
