#include "addons/kit/body_changes.hpp"

#include <entangle/kit_dynamics.hpp>

namespace entangle::kit {

namespace {

/// Three seconds at 60 Hz, and far more than a usual replay at any rate.
constexpr std::int64_t restless_ticks = 180;

template <typename... Components>
std::vector<world::Shadow> shadows_of(entt::registry& registry) {
    return {world::Shadow::of<Components>(registry)...};
}

} // namespace

BodyChanges::BodyChanges(entt::registry& registry)
    : registry_{registry},
      shadows_{shadows_of<Transform, Collider, RigidBody, Motion, Character, Authority, Despawning,
                          OutOfView, Active, Rest, Material, Platform, Seated>(registry)} {}

void BodyChanges::note_obstacle(entt::entity entity) {
    if (notes_obstacles_ && !registry_.any_of<SimulatedProxy, AutonomousProxy>(entity)) {
        restless_.insert_or_assign(entity, *tick_);
    }
}

/// With predicted bodies a client may replay in every tick, and comparing every collider would make
/// that cost as much as the level is large. So after its first tick, such a replay looks only at
/// what it can be expected to change.
std::span<const entt::entity> BodyChanges::take(const Step& step) {
    const bool has_predicted = !registry_.storage<Rest>().empty();
    const bool goes_on = std::exchange(was_replaying_, step.replaying()) && step.replaying() &&
                         tick_ == step.tick() - 1;
    notes_obstacles_ = tick_ && step.server() == nullptr;
    tick_ = step.tick();
    const entt::sparse_set& active = registry_.storage<Active>();
    if (goes_on && has_predicted) {
        touched_.insert(touched_.end(), active.data(), active.data() + active.size());
        for (const auto [entity, tick] : restless_) {
            touched_.push_back(entity);
        }
    } else {
        for (world::Shadow& shadow : shadows_) {
            shadow.take_changes(touched_);
        }
        for (auto entry = restless_.begin(); entry != restless_.end();) {
            const bool is_old = std::abs(step.tick() - entry->second) > restless_ticks;
            entry = is_old ? restless_.erase(entry) : entry + 1;
        }
    }
    // The order of a view does not depend on what has changed.
    const entt::sparse_set& colliders = registry_.storage<Collider>();
    std::ranges::sort(touched_, std::greater{}, [&](entt::entity entity) {
        return std::pair{colliders.contains(entity) ? colliders.index(entity) : colliders.size(),
                         entity};
    });
    touched_.erase(std::ranges::unique(touched_).begin(), touched_.end());
    taken_ = touched_;
    // What a replay changes unseen by the shadows must be looked at once more after it.
    std::erase_if(touched_, [&](entt::entity entity) {
        return !step.replaying() || !(active.contains(entity) || restless_.contains(entity));
    });
    return taken_;
}

} // namespace entangle::kit
