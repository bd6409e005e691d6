#pragma once

#include "world/changes/referrers.hpp"
#include "world/changes/shadow.hpp"

#include <functional>

namespace entangle::world {

/// Finds the entities whose component, of one type, names an entity. It holds nothing until its
/// first `update`, and each later one reads only the components whose bytes have changed.
class ReferenceIndex {
public:
    using Visit = std::function<void(entt::entity&)>;
    /// Visits the references in one entity's component.
    using EachReference = std::function<void(entt::entity holder, const Visit& visit)>;

    ReferenceIndex(const entt::sparse_set& storage, Shadow shadow, EachReference each_reference)
        : storage_{&storage},
          shadow_{std::move(shadow)},
          each_reference_{std::move(each_reference)} {}

    void update();
    /// Appends those that named the target at the last `update`, in a view's order, some twice.
    void list_holders(entt::entity target, std::vector<entt::entity>& holders) const;

    [[nodiscard]] const entt::sparse_set& storage() const { return *storage_; }
    void each_reference(entt::entity holder, const Visit& visit) const {
        each_reference_(holder, visit);
    }

private:
    const entt::sparse_set* storage_;
    Shadow shadow_;
    EachReference each_reference_;
    Referrers referrers_;
};

} // namespace entangle::world
