// Chooses the entities that an export takes.

#include "migration/export_format.hpp"

namespace entangle {
namespace {

/// Each entity's children, and the entities that it shares a `Group` with.
class Relatives {
public:
    explicit Relatives(const entt::registry& registry) : registry_{&registry} {
        for (const auto [child, parent] : registry.view<const Parent>().each()) {
            add(parent.entity, child);
        }
        for (const auto [member, group] : registry.view<const Group>().each()) {
            add(group.leader, member);
            add(member, group.leader);
        }
    }

    void each(entt::entity entity, const auto& visit) const {
        const std::size_t index = index_of(entity);
        for (std::uint32_t link = index < lists_.size() ? lists_[index].first : 0; link != 0;
             link = links_[link].next) {
            visit(links_[link].relative);
        }
    }

private:
    struct Link {
        entt::entity relative = entt::null;
        std::uint32_t next = 0;
    };
    struct List {
        std::uint32_t first = 0;
        std::uint32_t last = 0;
    };

    static std::size_t index_of(entt::entity entity) {
        return static_cast<std::size_t>(entt::to_entity(entity));
    }

    void add(entt::entity entity, entt::entity relative) {
        if (registry_->valid(entity)) {
            lists_.resize(std::max(lists_.size(), index_of(entity) + 1));
            List& list = lists_[index_of(entity)];
            const auto link = static_cast<std::uint32_t>(links_.size());
            (list.first == 0 ? list.first : links_[list.last].next) = link;
            list.last = link;
            links_.push_back({relative});
        }
    }

    const entt::registry* registry_;
    std::vector<List> lists_;
    /// The first is not used, so that 0 ends a list.
    std::vector<Link> links_ = std::vector<Link>(1);
};

/// Adds the children and the groups of these entities, and theirs in turn.
void add_relatives(const world::EntityTable& table, entt::sparse_set& family) {
    const Relatives relatives{table.registry()};
    for (std::size_t index = 0; index < family.size(); ++index) {
        relatives.each(family.data()[index], [&](entt::entity relative) {
            if (table.shared_ref(relative) && !family.contains(relative) &&
                !table.registry().all_of<Despawning>(relative)) {
                family.push(relative);
            }
        });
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
