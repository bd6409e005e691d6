#pragma once

#include "world/changes/reference_index.hpp"
#include "world/column.hpp"

#include <entt/container/dense_set.hpp>

#include <forward_list>

namespace entangle::world {

/// Whether a visit of references includes the keys of maps and sets. A key is visited as a copy,
/// and its entry is dropped if that becomes null.
enum class Keys : bool { skip, visit };

/// Calls `visit(entity)`, with a reference that it may change, for each entity that a field names.
void each_reference(const schema::Node& node, std::byte* enclosing, const auto& visit,
                    Keys keys = Keys::visit) {
    if (node.kind == schema::Node::Kind::reference) {
        visit(*reinterpret_cast<entt::entity*>(enclosing + node.offset));
    } else if (node.has_references()) {
        if (node.is_keyed() && keys == Keys::visit) {
            node.keyed->rename(enclosing + node.offset, std::cref(visit));
        }
        node.each_child(enclosing, [&](const schema::Node& child, std::byte* element) {
            each_reference(child, element, visit, keys);
        });
    }
}

/// Reaches every reference in a registry's registered components and inputs, and in `Group`.
///
/// EnTT gives a destroyed entity's handle to a new one after 4,095 reuses of its slot. A reference
/// that has been kept so long would name a stranger, so dead references are nulled before then.
class References {
public:
    References(entt::registry& registry, const schema::Catalog& catalog);
    References(const References&) = delete;
    References& operator=(const References&) = delete;
    ~References();

    /// Visits at least the references to the targets, and raises no signal for one that `change`
    /// overwrites.
    void rewrite(std::span<const entt::entity> targets, const ReferenceIndex::Visit& change);
    /// The index of a component that has references, brought up to date.
    template <typename Component>
    [[nodiscard]] const ReferenceIndex& index() const {
        return index_of(registry_->storage<Component>());
    }
    [[nodiscard]] const ReferenceIndex& index_of(const entt::sparse_set& storage) const;

    void null_if_dead(entt::entity& entity) const {
        entity = registry_->valid(entity) ? entity : entt::null;
    }
    /// For the parts that keep handles of their own: those that are dead must go now.
    [[nodiscard]] auto on_sweep() { return entt::sink{swept_}; }

private:
    void destroyed(entt::entity entity);

    entt::registry* registry_;
    /// What the shadows of `indices_` follow.
    std::forward_list<schema::Node> shadowed_;
    /// One for each type. They are caches, which a query may fill.
    mutable std::vector<ReferenceIndex> indices_;
    /// The slots that have ended a quarter of their versions since the last sweep.
    entt::dense_set<entt::id_type> worn_;
    entt::sigh<void()> swept_;
};

} // namespace entangle::world
