#include "client/presentation/presenter.hpp"

namespace entangle::client {
namespace {

// The two objects in `ShownComponent::saved`.
constexpr std::size_t previous_tick = 0;
constexpr std::size_t before_correcting = 1;

/// The entity's presented value, or null. A `Presented<T>` starts with its `T`.
std::byte* value_in(entt::sparse_set& presented, entt::entity entity) {
    return presented.contains(entity) ? static_cast<std::byte*>(presented.value(entity)) : nullptr;
}

} // namespace

Presenter::Presenter(world::EntityTable& entities, ClientLifecycle& lifecycle)
    : entities_{&entities}, lifecycle_{&lifecycle} {
    for (const schema::Type& type : entities.catalog().components) {
        scratch_.emplace_back(type, 2);
        lanes_.resize(std::max(lanes_.size(), type.lanes.size()));
    }
}

void Presenter::forget(entt::entity entity) {
    if (const auto found = shown_.find(entity); found != shown_.end()) {
        for (const ShownComponent& component : found->second.components) {
            component.presented->remove(entity);
        }
        shown_.erase(entity);
    }
    predicted_.remove(entity);
}

void Presenter::show(entt::entity entity, const Layout& layout, bool predicted, Motion motion) {
    if (!layout.interpolated && !shown_.contains(entity)) {
        return;
    }
    ShownEntity& shown = shown_[entity];
    std::erase_if(shown.components, [&](const ShownComponent& component) {
        return layout.find(*component.type) == nullptr &&
               (component.presented->remove(entity), true);
    });
    for (const Layout::Part& part : layout.parts) {
        if (part.type->behaviour.interpolated &&
            std::ranges::count(shown.components, part.type, &ShownComponent::type) == 0) {
            shown.components.push_back(
                {part.type, &part.type->presented(entities_->registry()), Track{*part.type}});
        }
    }
    for (ShownComponent& component : shown.components) {
        const Layout::Part& part = *layout.find(*component.type);
        set_predicted(entity, component, predicted && (part.predicted() || part.once));
        if (motion == Motion::jumped) {
            component.track.cut();
            component.source_changed = false;
        }
    }
    shown.frozen = motion == Motion::frozen;
    shown.jumped |= motion == Motion::jumped && predicted;
    shown.predicted = predicted;
    world::set_presence(predicted_, entity, predicted);
}

void Presenter::set_predicted(entt::entity entity, ShownComponent& component, bool predicted) {
    if (std::exchange(component.predicted, predicted) == predicted) {
        return;
    }
    component.source_changed = true;
    component.saved = predicted ? world::Objects{*component.type, 2} : world::Objects{};
    if (const std::byte* object = entities_->column(*component.type).find(entity);
        predicted && object != nullptr) {
        component.type->value->assign(component.saved[previous_tick], object);
    }
}

void Presenter::add_state(const Mirror& mirror, double tick, double rested_until,
                          const Lane* lanes) {
    const auto found = shown_.find(mirror.entity);
    if (found == shown_.end()) {
        return;
    }
    for (ShownComponent& component : found->second.components) {
        const Layout::Part& part = *mirror.layout->find(*component.type);
        if (part.once) {
            continue;
        }
        // If the last frame ran past the newest state, the track goes on from what it showed.
        const std::byte* visible =
            component.predicted ? nullptr : value_in(*component.presented, mirror.entity);
        const bool extrapolated = visible != nullptr && !component.track.empty() &&
                                  frame_.view_tick > component.track.last_tick();
        if (extrapolated) {
            const world::Objects& scratch = scratch_[component.type->index];
            component.track.sample(frame_.view_tick, frame_.max_extrapolation, frame_.complete_tick,
                                   scratch[0], scratch[1]);
            component.type->quantise(scratch[0], lanes_.data(), [](const schema::Leaf&) {});
        }
        component.track.bridge_to(tick, frame_.view_tick, rested_until,
                                  extrapolated ? lanes_.data() : nullptr);
        component.track.add(tick, lanes + part.first_lane);
    }
}

bool Presenter::end_at(entt::entity entity, Tick tick, Event::Kind event) {
    const auto found = shown_.find(entity);
    if (found == shown_.end() || found->second.predicted || found->second.components.empty()) {
        return false;
    }
    pending_ends_.push_back({static_cast<double>(tick), entity, event});
    return true;
}

void Presenter::end_until(double view_tick) {
    std::erase_if(pending_ends_, [&](const PendingEnd& end) {
        if (end.tick <= view_tick && entities_->registry().valid(end.entity)) {
            lifecycle_->dismiss(end.entity, end.event);
        }
        return end.tick <= view_tick;
    });
}

template <typename Visit>
void Presenter::each_predicted(const Visit& visit) {
    for (const entt::entity entity : predicted_) {
        for (ShownComponent& component : shown_.at(entity).components) {
            const std::byte* object = entities_->column(*component.type).find(entity);
            if (component.predicted && object != nullptr) {
                visit(entity, component, object);
            }
        }
    }
}

void Presenter::before_step() {
    each_predicted([](entt::entity, ShownComponent& component, const std::byte* object) {
        component.type->value->assign(component.saved[previous_tick], object);
    });
}

void Presenter::teleported(entt::entity entity) {
    each_predicted([&](entt::entity each, ShownComponent& component, const std::byte* object) {
        if (each == entity) {
            component.type->value->assign(component.saved[previous_tick], object);
            component.offset.clear();
            shown_.at(entity).jumped = true;
        }
    });
}

void Presenter::before_correction() {
    each_predicted([&](entt::entity, ShownComponent& component, const std::byte* object) {
        std::byte* visible = component.saved[before_correcting];
        blend(*component.type, component.saved[previous_tick], object, frame_.tick_fraction,
              visible);
        component.offset.apply(*component.type, visible);
        component.correcting = true;
    });
}

void Presenter::after_correction() {
    each_predicted([&](entt::entity entity, ShownComponent& component, const std::byte* object) {
        std::byte* actual = scratch_[component.type->index][0];
        if (shown_.at(entity).jumped || !component.presented->contains(entity)) {
            component.offset.clear();
        } else if (component.correcting) {
            blend(*component.type, component.saved[previous_tick], object, frame_.tick_fraction,
                  actual);
            component.offset.set(*component.type, component.saved[before_correcting], actual);
        }
        component.correcting = false;
    });
}

void Presenter::end_update() {
    for (const entt::entity entity : predicted_) {
        shown_.at(entity).jumped = false;
    }
}

bool Presenter::evaluate(entt::entity entity, const ShownEntity& shown, ShownComponent& component,
                         std::byte* out) {
    const schema::Type& type = *component.type;
    const std::byte* object = entities_->column(type).find(entity);
    if (object == nullptr ||
        (shown.predicted && entities_->registry().all_of<Despawning>(entity))) {
        return false;
    }
    type.value->assign(out, object);
    if (component.predicted) {
        blend(type, component.saved[previous_tick], object, frame_.tick_fraction, out);
        return true;
    }
    if (component.track.empty()) {
        return true;
    }
    component.track.sample(frame_.view_tick, shown.frozen ? 0 : frame_.max_extrapolation,
                           frame_.complete_tick, out, scratch_[type.index][1]);
    // A new entity stays hidden until the view tick reaches its first state.
    return shown.predicted || frame_.view_tick >= component.track.first_tick() ||
           component.presented->contains(entity);
}

void Presenter::present(const FrameTiming& frame) {
    frame_ = frame;
    for (auto [entity, shown] : shown_) {
        for (ShownComponent& component : shown.components) {
            const schema::Type& type = *component.type;
            std::byte* value = scratch_[type.index][0];
            component.track.forget_before(frame_.view_tick);
            if (!evaluate(entity, shown, component, value)) {
                component.presented->remove(entity);
                continue;
            }
            std::byte* visible = value_in(*component.presented, entity);
            if (std::exchange(component.source_changed, false) && visible != nullptr) {
                component.offset.set(type, visible, value);
            }
            component.offset.fade(frame_.fade);
            component.offset.apply(type, value);
            if (visible != nullptr) {
                type.value->assign(visible, value);
            } else {
                component.presented->push(entity, value);
            }
        }
    }
}

} // namespace entangle::client
