#include "client/presentation/tick_blender.hpp"

namespace entangle::client {
namespace {

// The two objects in `ShownComponent::saved`.
constexpr std::size_t previous_tick = 0;
constexpr std::size_t before_correcting = 1;

} // namespace

void TickBlender::set_predicted(entt::entity entity, bool predicted) {
    if (predicted) {
        predicted_.insert(entity);
    } else {
        predicted_.erase(entity);
    }
}

void TickBlender::set_predicted(entt::entity entity, ShownComponent& component,
                                bool predicted) const {
    if (std::exchange(component.predicted, predicted) == predicted) {
        return;
    }
    component.source_changed = true;
    component.saved = predicted ? world::Objects{*component.type, 2} : world::Objects{};
    const std::byte* object = entities_->column(*component.type).find(entity);
    component.had_previous = predicted && object != nullptr;
    if (component.had_previous) {
        blend_from(component, object);
    }
}

void TickBlender::each_predicted_of(entt::entity entity, const auto& visit) {
    for (ShownComponent& component : shown_->at(entity).components) {
        const std::byte* object = entities_->column(*component.type).find(entity);
        if (component.predicted && object != nullptr) {
            visit(entity, component, object);
        } else {
            component.had_previous = false;
        }
    }
}

void TickBlender::each_predicted(const auto& visit) {
    for (const entt::entity entity : predicted_) {
        each_predicted_of(entity, visit);
    }
}

void TickBlender::before_step() {
    each_predicted([](entt::entity, ShownComponent& component, const std::byte* object) {
        blend_from(component, object);
        component.had_previous = true;
    });
}

void TickBlender::cut_at_jumps() {
    each_predicted([&](entt::entity entity, ShownComponent& component, const std::byte* object) {
        if (shown_->at(entity).jumped) {
            blend_from(component, object);
        }
    });
}

void TickBlender::blend_from(ShownComponent& component, const std::byte* object) {
    component.type->value->assign(component.saved[previous_tick], object);
}

void TickBlender::blend(const ShownComponent& component, const std::byte* object,
                        std::byte* out) const {
    const std::byte* previous = component.saved[previous_tick];
    const bool blends =
        component.had_previous && have_one_parent(*component.type, previous, object);
    schema::blend(*component.type, blends ? previous : object, object, frame_->tick_fraction, out);
}

void TickBlender::teleported(entt::entity entity) {
    if (!predicted_.contains(entity)) {
        return;
    }
    each_predicted_of(entity,
                      [&](entt::entity, ShownComponent& component, const std::byte* object) {
                          blend_from(component, object);
                          component.smoother.clear();
                          shown_->at(entity).jumped = true;
                      });
}

void TickBlender::before_correction() {
    each_predicted([&](entt::entity, ShownComponent& component, const std::byte* object) {
        std::byte* visible = component.saved[before_correcting];
        component.type->value->assign(visible, object);
        blend(component, object, visible);
        component.smoother.add_correction(*component.type, visible);
        component.correcting = true;
    });
}

void TickBlender::after_correction() {
    each_predicted([&](entt::entity entity, ShownComponent& component, const std::byte* object) {
        std::byte* actual = scratch_[component.type->index][0];
        if (shown_->at(entity).jumped || !component.presented->contains(entity)) {
            component.smoother.clear();
        } else if (!have_one_parent(*component.type, component.saved[before_correcting], object)) {
            component.smoother.drop_correction();
        } else if (component.correcting) {
            component.type->value->assign(actual, object);
            blend(component, object, actual);
            const std::byte* visible = component.saved[before_correcting];
            component.smoother.correct(
                *component.type, visible, actual,
                seconds_between(*entities_, entity, *component.type, visible, actual));
        }
        component.correcting = false;
    });
}

void TickBlender::end_update(std::uint64_t next_frame) {
    for (const entt::entity entity : predicted_) {
        if (ShownEntity& shown = shown_->at(entity); std::exchange(shown.jumped, false)) {
            for (ShownComponent& component : shown.components) {
                component.jump_frame = next_frame;
            }
        }
    }
}

} // namespace entangle::client
