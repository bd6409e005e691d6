#include "world/entity_table.hpp"

#include <entangle/step.hpp>

namespace entangle {
namespace {

/// A copy of an entity's component. A small, plain one takes no allocation, though any thread may
/// make it.
class ComponentCopy {
public:
    ComponentCopy(const world::EntityTable& entities, std::uint32_t index, entt::entity entity) {
        const schema::Type& type = entities.catalog().components[index];
        const std::byte* present =
            entities.registry().valid(entity) ? entities.column(type).find(entity) : nullptr;
        if (present == nullptr) {
            return;
        }
        if (type.value->trivially_copyable && type.value->size <= small_.size()) {
            value_ = static_cast<std::byte*>(std::memcpy(small_.data(), present, type.value->size));
        } else {
            large_ = world::Objects{type};
            value_ = large_[0];
            type.value->assign(value_, present);
        }
    }
    ComponentCopy(const ComponentCopy&) = delete;
    ComponentCopy& operator=(const ComponentCopy&) = delete;

    /// Null if the entity has no such component.
    [[nodiscard]] std::byte* get() const { return value_; }

private:
    alignas(64) std::array<std::byte, 256> small_;
    world::Objects large_;
    std::byte* value_ = nullptr;
};

} // namespace

void Step::begin(Tick tick, bool replaying) {
    tick_ = tick;
    replaying_ = replaying;
    const schema::TimeScale* scale = detail::entities_of(*world_).time_scale();
    time_scale_ = scale != nullptr ? scale->at(tick) : 1;
    has_held_ = false;
    if (scale != nullptr && !scale->counts(tick)) {
        hold_lifetimes();
        has_held_ = true;
    }
}

// Not inline: an EnTT view in the public header would double the time that including it takes.
void Step::hold_lifetimes() {
    if (replaying_ || has_held_) {
        return;
    }
    for (auto [entity, expiry] : registry_->view<Expiry>().each()) {
        expiry.tick += expiry.tick < Tick{std::numeric_limits<std::int64_t>::max()} ? 1 : 0;
    }
}

bool Step::rewind_attached(entt::entity viewer, entt::entity target, entt::id_type type,
                           void* value, int depth) {
    if (!rewind(viewer, target, type, value)) {
        return false;
    }
    const world::EntityTable& entities = detail::entities_of(*world_);
    for (const std::uint32_t index : entities.catalog().attachments) {
        const schema::Type& attaching = entities.catalog().components[index];
        if (attaching.attachment->pose->type != type || depth == schema::max_attachment_depth) {
            continue;
        }
        const ComponentCopy attachment{entities, index, target};
        if (attachment.get() == nullptr ||
            !rewind(viewer, target, attaching.value->type, attachment.get())) {
            continue;
        }
        const entt::entity parent = attaching.parent_in(attachment.get());
        if (const ComponentCopy pose{entities, attaching.pose, parent};
            pose.get() != nullptr && rewind_attached(viewer, parent, type, pose.get(), depth + 1)) {
            attaching.attachment->place(pose.get(), attachment.get(), value);
        }
    }
    return true;
}

} // namespace entangle
