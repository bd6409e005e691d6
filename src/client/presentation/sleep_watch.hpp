#pragma once

#include "world/changes/referrers.hpp"
#include "world/changes/shadow.hpp"
#include "world/entity_table.hpp"

namespace entangle::client {

/// Notices what could change the picture of an entity that the presenter has put to sleep, apart
/// from a new state: a write to its component or its `Presented`, or the end of one that it names.
class SleepWatch {
public:
    explicit SleepWatch(const world::EntityTable& entities) {
        for (const schema::Type& type : entities.catalog().components) {
            if (type.presented != nullptr && can_watch(type)) {
                for (const detail::StorageAccess* access : {type.storage, type.presented}) {
                    shadows_.emplace_back(access->storage(entities.registry()), *access,
                                          type.value->size);
                }
            }
        }
    }

    /// The members that are not sent are presented too, and only these types show all in their
    /// bytes.
    [[nodiscard]] static bool can_watch(const schema::Type& type) {
        return type.value->trivially_copyable;
    }

    void set_named(entt::entity entity, std::span<const entt::entity> named) {
        referrers_.set(entt::to_integral(entity), named);
    }

    /// Calls `wake(entity)` for each that names the one that has ended.
    void note_end(entt::entity entity, const auto& wake) {
        set_named(entity, {});
        referrers_.each(entity,
                        [&](world::Referrers::Key key) { wake(static_cast<entt::entity>(key)); });
    }

    /// Calls `wake(entity)` for each that may have been disturbed since the last call, and others.
    void take(const auto& wake) {
        for (world::Shadow& shadow : shadows_) {
            shadow.take_changes(disturbed_);
        }
        std::ranges::for_each(disturbed_, wake);
        disturbed_.clear();
    }

private:
    std::vector<world::Shadow> shadows_;
    world::Referrers referrers_;
    std::vector<entt::entity> disturbed_;
};

} // namespace entangle::client
