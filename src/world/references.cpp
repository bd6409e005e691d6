#include "world/references.hpp"

namespace entangle::world {

References::References(entt::registry& registry, const schema::Catalog& catalog)
    : registry_{&registry} {
    for (const auto* types : {&catalog.components, &catalog.inputs}) {
        for (const schema::Type& type : *types) {
            if (type.root.has_references()) {
                columns_.emplace_back(registry, type);
            }
        }
    }
    registry.on_destroy<entt::entity>().connect<&References::destroyed>(*this);
}

References::~References() {
    registry_->on_destroy<entt::entity>().disconnect(this);
}

void References::rewrite(const std::function<void(entt::entity&)>& change) const {
    for (const Column& column : columns_) {
        for (const entt::entity entity : column.storage()) {
            if (std::byte* object = column.find(entity)) {
                each_reference(column.type().root, object, change);
            }
        }
    }
    for (Group& group : registry_->storage<Group>()) {
        change(group.leader);
    }
}

/// A sweep comes when any slot ends its second quarter since the last one. So no slot goes round
/// between two, and a thousand slots that wear evenly share a sweep.
void References::destroyed(entt::entity entity) {
    constexpr std::size_t quarter = entt::entt_traits<entt::entity>::version_mask / 4;
    if (entt::to_version(entity) % quarter != quarter - 1 ||
        worn_.insert(entt::to_entity(entity)).second) [[likely]] {
        return;
    }
    worn_.clear();
    rewrite([&](entt::entity& named) { null_if_dead(named); });
    swept_.publish();
}

} // namespace entangle::world
