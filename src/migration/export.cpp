// Chooses the entities that an export takes.

#include "migration/export_format.hpp"

namespace entangle {
namespace {

/// Adds the children and the groups of these entities, and theirs in turn.
void add_relatives(const world::EntityTable& table, entt::sparse_set& family) {
    const world::ReferenceIndex& parents = table.references().index<Parent>();
    const world::ReferenceIndex& groups = table.references().index<Group>();
    const entt::registry& registry = table.registry();
    std::vector<entt::entity> relatives;
    for (std::size_t index = 0; index < family.size(); ++index) {
        const entt::entity entity = family.data()[index];
        relatives.clear();
        parents.list_holders(entity, relatives);
        groups.list_holders(entity, relatives);
        if (const auto* group = registry.try_get<Group>(entity)) {
            relatives.push_back(group->leader);
        }
        for (const entt::entity relative : relatives) {
            if (table.shared_ref(relative) && !family.contains(relative) &&
                !registry.all_of<Despawning>(relative)) {
                family.push(relative);
            }
        }
    }
}

} // namespace

Result<std::vector<entt::entity>> Server::family(std::span<const entt::entity> entities) const {
    host_->entities.storage_check().run();
    entt::sparse_set all;
    for (const entt::entity entity : entities) {
        if (!host_->entities.shared_ref(entity)) {
            return Error{Cause::unknown_entity, "only replicated entities can be exported"};
        }
        if (!all.contains(entity)) {
            all.push(entity);
        }
    }
    add_relatives(host_->entities, all);
    return std::vector<entt::entity>(all.data(), all.data() + all.size());
}

Result<std::vector<std::byte>>
Server::export_entities(std::span<const entt::entity> entities) const {
    const Result<std::vector<entt::entity>> all = family(entities);
    return all ? migration::write_export(*host_, *all) : all.error();
}

} // namespace entangle
