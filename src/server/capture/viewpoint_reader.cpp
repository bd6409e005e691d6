#include "server/capture/viewpoint_reader.hpp"

#include "server/capture/lane_reader.hpp"

namespace entangle::server {

void ViewpointReader::read() {
    entt::registry& registry = entities_->registry();
    const bool any =
        !registry.storage<Viewpoint>().empty() || !registry.storage<RoomViewpoint>().empty();
    const auto& position = entities_->catalog().position;
    if (!position) {
        if (any) {
            warnings_->once(
                "a Viewpoint hides nothing, as no component has an interest_position()");
        }
        return;
    }
    const world::Column& column =
        entities_->column(entities_->catalog().components[position->component]);
    if (any || scopes_->empty() || column.storage().empty() || !last_viewpoint_) {
        last_viewpoint_ = entities_->tick();
    } else if (entities_->tick() - *last_viewpoint_ >
               3 * std::int64_t{entities_->catalog().tick_rate}) {
        warnings_->once("no client has a Viewpoint, so of the entities with an "
                        "interest_position() each sees only its own");
    }

    const auto put = [&](entt::entity entity, std::span<const ViewerIndex> viewers, float radius,
                         std::uint64_t is_shared) {
        if (const std::byte* object = column.find(entity); object != nullptr && !viewers.empty()) {
            scopes_->interest().book().put_viewpoint(std::uint64_t{entt::to_entity(entity)} * 2 +
                                                         is_shared,
                                                     viewers, position->read(object), radius);
        }
    };
    for (const auto [entity, own] :
         registry.view<const Viewpoint>(entt::exclude<Despawning>).each()) {
        const ViewerIndex viewer = scopes_->viewer_of(own.client);
        put(entity, {&viewer, viewer != none ? 1U : 0U}, own.radius, 0);
    }
    for (const auto [entity, shared] :
         registry.view<const RoomViewpoint>(entt::exclude<Despawning>).each()) {
        put(entity, scopes_->interest().book().rooms().viewers_in(shared.room), shared.radius, 1);
    }
}

} // namespace entangle::server
