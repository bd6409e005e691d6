#include "world/entity_table.hpp"

#include <entangle/step.hpp>

namespace entangle {

void Step::begin(Tick tick, bool replaying) {
    tick_ = tick;
    replaying_ = replaying;
    const schema::TimeScale* scale = detail::entities_of(*world_).time_scale();
    time_scale_ = scale != nullptr ? scale->at(tick) : 1;
    if (scale != nullptr && !scale->counts(tick)) {
        hold_lifetimes();
    }
}

// Not inline: an EnTT view in the public header would double the time that including it takes.
void Step::hold_lifetimes() {
    for (auto [entity, expiry] : registry_->view<Expiry>().each()) {
        expiry.tick += replaying_ ? 0 : 1;
    }
}

bool Step::rewind_attached(entt::entity viewer, entt::entity target, entt::id_type type,
                           void* value, int depth) {
    if (!rewind(viewer, target, type, value)) {
        return false;
    }
    const world::EntityTable& entities = detail::entities_of(*world_);
    // Makes `seen` a copy of the entity's component, if there is one.
    const auto copy = [&](const schema::Type& component, entt::entity entity,
                          world::Objects& seen) {
        const std::byte* present =
            registry_->valid(entity) ? entities.column(component).find(entity) : nullptr;
        if (present != nullptr) {
            seen = world::Objects{component};
            component.value->assign(seen[0], present);
        }
        return present != nullptr;
    };
    for (const std::uint32_t index : entities.catalog().attachments) {
        const schema::Type& attaching = entities.catalog().components[index];
        world::Objects attachment;
        if (attaching.attachment->pose->type != type || depth == schema::max_attachment_depth ||
            !copy(attaching, target, attachment) ||
            !rewind(viewer, target, attaching.value->type, attachment[0])) {
            continue;
        }
        const entt::entity parent = attaching.parent_in(attachment[0]);
        if (world::Objects pose;
            copy(entities.catalog().components[attaching.pose], parent, pose) &&
            rewind_attached(viewer, parent, type, pose[0], depth + 1)) {
            attaching.attachment->place(pose[0], attachment[0], value);
        }
    }
    return true;
}

} // namespace entangle
