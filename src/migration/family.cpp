#include "migration/family.hpp"

namespace entangle::migration {
namespace {

NetRef ref_for(Purpose purpose, const world::EntityTable& table, entt::entity entity) {
    return purpose == Purpose::to_save ? table.ref(entity) : table.shared_ref(entity);
}

} // namespace

Result<entt::sparse_set> family_of(const world::EntityTable& table,
                                   std::span<const entt::entity> entities, Purpose purpose,
                                   const entt::sparse_set& ending) {
    table.storage_check().run();
    entt::sparse_set family;
    for (const entt::entity entity : entities) {
        if (!ref_for(purpose, table, entity)) {
            return Error{Cause::unknown_entity,
                         purpose == Purpose::to_save
                             ? "only entities that are replicated or have an archetype can be saved"
                             : "only replicated entities can be exported"};
        }
        if (std::as_const(table.registry()).all_of<Ghost>(entity)) {
            return Error{Cause::not_permitted, table.name_of(entity) + " is a ghost"};
        }
        if (!family.contains(entity)) {
            family.push(entity);
        }
    }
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
            if (ref_for(purpose, table, relative) && !family.contains(relative) &&
                !registry.any_of<Despawning, Ghost>(relative) && !ending.contains(relative)) {
                family.push(relative);
            }
        }
    }
    return family;
}

} // namespace entangle::migration
