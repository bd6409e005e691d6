#include "addons/kit/bodies.hpp"

#include <cmath>

namespace entangle::kit {

namespace {

/// How far a character may move before its body follows. Moving a body wakes the props nearby, so a
/// character that followed every tremor of the prop under it would keep that prop awake.
constexpr float character_slack = 0.01F;

template <typename... Vectors>
bool are_finite(const Vectors&... vectors) {
    return (std::isfinite(glm::dot(vectors, vectors)) && ...);
}

/// A body that is not finite would spread NaN to all that it touches, and hide others from queries.
bool is_finite(const BodyDefinition& body) {
    const auto& [entity, pose, motion] = body.state;
    const RigidBody dynamics = body.dynamics.value_or(RigidBody{});
    return are_finite(pose.position, pose.rotation, motion.linear, motion.angular,
                      body.shape.half_extents, body.shape.radius, dynamics.mass,
                      dynamics.friction) &&
           std::isnormal(glm::dot(pose.rotation, pose.rotation));
}

} // namespace

Bodies::Bodies(entt::registry& registry, std::unique_ptr<Engine> engine)
    : registry_{registry},
      engine_{std::move(engine)},
      shadows_{world::Shadow::of<Transform>(registry),  world::Shadow::of<Collider>(registry),
               world::Shadow::of<RigidBody>(registry),  world::Shadow::of<Motion>(registry),
               world::Shadow::of<Character>(registry),  world::Shadow::of<Authority>(registry),
               world::Shadow::of<Despawning>(registry), world::Shadow::of<OutOfView>(registry)} {
    registry_.on_destroy<Binding>().connect<&Bodies::release>(*this);
    registry_.on_destroy<Collider>().connect<&Bodies::unbind>(*this);
    registry_.on_destroy<Transform>().connect<&Bodies::unbind>(*this);
}

Bodies::~Bodies() {
    registry_.on_destroy<Binding>().disconnect(this);
    registry_.on_destroy<Collider>().disconnect(this);
    registry_.on_destroy<Transform>().disconnect(this);
    registry_.clear<Binding>();
}

void Bodies::release(entt::registry& /*registry*/, entt::entity entity) {
    engine_->remove(entity);
}

void Bodies::unbind(entt::registry& /*registry*/, entt::entity entity) {
    registry_.remove<Binding>(entity);
    touched_.push_back(entity);
}

/// Only the authority simulates a body. Elsewhere the body is static, and follows its `Transform`.
BodyDefinition Bodies::definition_of(entt::entity entity) const {
    BodyDefinition body{{entity, transforms_.get(entity)}, colliders_.get(entity).shape};
    if (authorities_.contains(entity) && rigid_bodies_.contains(entity) &&
        has_mass(&rigid_bodies_.get(entity))) {
        body.dynamics = rigid_bodies_.get(entity);
        body.state.motion = motions_.contains(entity) ? motions_.get(entity) : Motion{};
    }
    return body;
}

bool Bodies::has_moved(const BodyState& known, const BodyState& wanted) const {
    if (known.motion != wanted.motion) {
        return true;
    }
    // Turning on the spot changes nothing about an upright capsule.
    return known.transform != wanted.transform &&
           (!registry_.all_of<Character>(known.entity) ||
            distance(known.transform.position, wanted.transform.position) > character_slack ||
            !are_finite(wanted.transform.position));
}

/// A component that is put back as it was at the last update shows in no shadow. So each body that
/// has changed since then is visited too.
void Bodies::update() {
    for (world::Shadow& shadow : shadows_) {
        shadow.take_changes(touched_);
    }
    std::erase_if(touched_, [&](entt::entity entity) {
        return !colliders_.contains(entity) || !transforms_.contains(entity);
    });
    // In the order of a view, which does not depend on what has changed.
    std::ranges::sort(touched_, std::greater{},
                      [&](entt::entity entity) { return colliders_.index(entity); });
    visited_.assign(touched_.begin(), std::ranges::unique(touched_).begin());
    touched_.clear();
    for (const entt::entity entity : visited_) {
        follow_components(entity);
    }
    add_motions();
}

void Bodies::update(entt::entity entity) {
    touched_.push_back(entity);
    follow_components(entity);
}

/// Outside any loop over the registry, since the game's listeners may destroy any entity.
void Bodies::add_motions() {
    while (!lacking_motion_.empty()) {
        const entt::entity entity = lacking_motion_.back();
        lacking_motion_.pop_back();
        if (!motions_.contains(entity)) {
            detail::put({registry_, entity}, Motion{});
        }
    }
}

/// A body that only moved is placed anew. Any other change removes the body and adds a new one.
void Bodies::follow_components(entt::entity entity) {
    const BodyDefinition wanted = definition_of(entity);
    const bool solid = !despawning_.contains(entity) && !out_of_view_.contains(entity);
    if (solid && bindings_.contains(entity)) {
        BodyDefinition& known = bindings_.get(entity).known;
        if (known.shape == wanted.shape && known.dynamics == wanted.dynamics) {
            if (!has_moved(known.state, wanted.state)) {
                return;
            }
            if (is_finite(wanted)) {
                engine_->place(known.state = wanted.state);
                return;
            }
        }
    }
    bindings_.remove(entity);
    if (solid && is_finite(wanted)) {
        if (wanted.dynamics && !motions_.contains(entity)) {
            lacking_motion_.push_back(entity);
        }
        engine_->add(wanted);
        bindings_.emplace(entity, wanted);
    }
}

void Bodies::push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) {
    if (!are_finite(impulse, point) || !registry_.all_of<Collider, Transform>(entity)) {
        return;
    }
    update(entity);
    if (bindings_.contains(entity) && bindings_.get(entity).known.dynamics) {
        engine_->push(entity, impulse, point);
    }
    add_motions();
}

void Bodies::simulate(float dt) {
    moved_.clear();
    engine_->step(dt, moved_);
    for (const BodyState& state : moved_) {
        // A listener may have destroyed the entity, or taken its body away.
        if (bindings_.contains(state.entity)) {
            bindings_.get(state.entity).known.state = state;
            touched_.push_back(state.entity);
            detail::put({registry_, state.entity}, state.transform);
            detail::put({registry_, state.entity}, state.motion);
        }
    }
}

void Bodies::find(glm::vec3 low, glm::vec3 high, std::vector<entt::entity>& found) {
    found.clear();
    engine_->find(low - character_slack, high + character_slack, found);
}

} // namespace entangle::kit
