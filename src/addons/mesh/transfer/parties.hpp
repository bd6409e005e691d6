#pragma once

#include "addons/mesh/cells/locator.hpp"

namespace entangle::mesh {

/// Entities and clients that must be on one server.
struct Party {
    /// Only the replicated ones.
    std::vector<entt::entity> entities;
    std::vector<ClientId> clients;
    /// The party goes by this one's place. It is null for a client that has no entity.
    entt::entity decider = entt::null;
};

/// Finds the parties of this server, at each `update`. A family is one: parents, children and
/// groups. A client is in that of the entities which it looks from, drives or predicts, and of
/// those which it owns and that have no place of their own.
class Parties {
public:
    Parties(const Context& context, const Locator& locator)
        : context_{context}, locator_{&locator} {}

    void update();

    /// Each has a client or several entities.
    [[nodiscard]] std::span<const Party> all() const { return std::span{parties_}.first(count_); }
    /// Whether the entity is this server's to hand off, and is in none of those.
    [[nodiscard]] bool is_alone(entt::entity entity) const {
        return !links_.contains(entity) && may_go(entity);
    }
    /// Whether nothing could tie the entity to another, or to a client, on any server.
    [[nodiscard]] bool is_unattached(entt::entity entity) const {
        return !attached_.contains(entity);
    }
    /// The client that the entity must be with, wherever that is, or none.
    [[nodiscard]] ClientId client_of(entt::entity entity) const;

private:
    [[nodiscard]] bool is_here(entt::entity entity) const;
    [[nodiscard]] bool may_go(entt::entity entity) const {
        return is_here(entity) && context_.host.entities.shared_ref(entity) &&
               !locator_->is_singleton(entity);
    }
    entt::entity find(entt::entity entity);
    void join(entt::entity one, entt::entity other);
    void attach(entt::entity entity);
    void bind(entt::entity entity);
    Party& add();
    void collect();

    Context context_;
    const Locator* locator_;
    entt::sparse_set ending_;
    entt::sparse_set attached_;
    /// Each leads to another of its party, and in the end to one that leads to itself.
    entt::dense_map<entt::entity, entt::entity> links_;
    /// By client: the entity that best tells where it is, after its rank.
    entt::dense_map<ClientId, std::pair<int, entt::entity>> anchors_;
    /// By the entity that a party's links lead to.
    entt::dense_map<entt::entity, std::size_t> places_;
    /// Those past the count are kept for their memory.
    std::vector<Party> parties_;
    std::size_t count_ = 0;
};

} // namespace entangle::mesh
