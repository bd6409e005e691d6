#include "client/presentation/attacher.hpp"

namespace entangle::client {

Attacher::Attacher(const world::EntityTable& entities, Presenter& presenter)
    : entities_{&entities}, presenter_{&presenter} {
    const std::vector<schema::Type>& components = entities.catalog().components;
    for (const std::uint32_t index : entities.catalog().attachments) {
        const std::uint32_t pose = components[index].pose;
        scratch_.resize(components.size());
        scratch_[pose] = world::Objects{components[pose], 2};
    }
}

std::byte* Attacher::shown(entt::entity entity, const schema::Type& type) const {
    if (!entities_->registry().valid(entity)) {
        return nullptr;
    }
    if (!entities_->is_copy(entity)) {
        return entities_->column(type).find(entity);
    }
    entt::sparse_set& presented = type.presented->storage(entities_->registry());
    return presented.contains(entity) ? static_cast<std::byte*>(presented.value(entity)) : nullptr;
}

void Attacher::list_children() {
    const schema::Catalog& catalog = entities_->catalog();
    for (auto [key, child] : children_) {
        child.attaching = nullptr;
        child.is_placed = false;
    }
    for (const std::uint32_t index : catalog.attachments) {
        const schema::Type& attaching = catalog.components[index];
        for (const entt::entity entity : attaching.presented->storage(entities_->registry())) {
            const std::byte* attachment = shown(entity, attaching);
            if (attachment != nullptr &&
                shown(attaching.parent_in(attachment), catalog.components[attaching.pose]) !=
                    nullptr &&
                shown(entity, catalog.components[attaching.pose]) != nullptr) {
                children_[Key{entity, attaching.pose}].attaching = &attaching;
            }
        }
    }
}

void Attacher::present(const FrameTiming& frame) {
    if (entities_->catalog().attachments.empty()) {
        return;
    }
    list_children();
    for (auto [key, child] : children_) {
        place(key, child, frame, 0);
    }
    for (auto entry = children_.begin(); entry != children_.end();) {
        const Child& child = entry->second;
        const bool is_done = child.parent == entt::null && child.handover.is_clear();
        entry = is_done ? children_.erase(entry) : entry + 1;
    }
}

void Attacher::place(Key key, Child& child, const FrameTiming& frame, int depth) {
    if (std::exchange(child.is_placed, true)) {
        return;
    }
    const auto [entity, pose_index] = key;
    const schema::Type& pose = entities_->catalog().components[pose_index];
    std::byte* drawn = shown(entity, pose);
    if (drawn == nullptr) {
        child = {.is_placed = true};
        return;
    }
    const std::byte* attachment =
        child.attaching != nullptr ? shown(entity, *child.attaching) : nullptr;
    entt::entity parent =
        attachment != nullptr ? child.attaching->parent_in(attachment) : entt::entity{entt::null};
    const std::byte* on = parent != entity ? shown(parent, pose) : nullptr;
    parent = on != nullptr ? parent : entt::null;
    if (const auto above = children_.find(Key{parent, pose_index});
        above != children_.end() && depth < schema::max_attachment_depth) {
        place(above->first, above->second, frame, depth + 1);
    }

    std::byte* own = scratch_[pose_index][0];
    pose.value->assign(own, drawn);
    if (on != nullptr) {
        child.attaching->attachment->place(on, attachment, drawn);
    }
    const bool has_changed_parent = std::exchange(child.parent, parent) != parent;
    if (presenter_->has_jumped(entity, pose) ||
        (has_changed_parent && presenter_->has_jumped(parent, pose))) {
        child.handover.clear();
    } else if (has_changed_parent) {
        std::byte* as_before = scratch_[pose_index][1];
        pose.value->assign(as_before, own);
        child.shift.apply(pose, as_before);
        child.handover.set(pose, as_before, drawn);
    }
    child.handover.wear(frame.handover);
    child.handover.apply(pose, drawn);
    child.shift.set(pose, drawn, own);
    // The next frame must start from the entity's own pose again.
    presenter_->wake(entity);
}

} // namespace entangle::client
