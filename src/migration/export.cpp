// Chooses the entities that an export takes.

#include "migration/export_format.hpp"

namespace entangle {
namespace {

/// Adds the children and the groups of these entities, and theirs in turn.
void add_relatives(const world::EntityTable& table, entt::sparse_set& family) {
    std::multimap<entt::entity, entt::entity> relatives;
    for (const auto [child, parent] : table.registry().view<const Parent>().each()) {
        relatives.emplace(parent.entity, child);
    }
    for (const auto [member, group] : table.registry().view<const Group>().each()) {
        relatives.emplace(group.leader, member);
        relatives.emplace(member, group.leader);
    }
    for (std::size_t index = 0; index < family.size(); ++index) {
        for (auto [entry, end] = relatives.equal_range(family.data()[index]); entry != end;
             ++entry) {
            if (table.shared_ref(entry->second) && !family.contains(entry->second) &&
                !table.registry().all_of<Despawning>(entry->second)) {
                family.push(entry->second);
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
