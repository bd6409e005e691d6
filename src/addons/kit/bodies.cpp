#include "addons/kit/bodies.hpp"

#include <cmath>

namespace entangle::kit {

namespace {

using BodyKind = BodyDetails::Kind;

/// How far a character may move before its body follows. Moving a body wakes the props nearby, so a
/// character that followed every tremor of the prop under it would keep that prop awake.
constexpr float character_slack = 0.01F;
/// A body that is further than this from where the engine left it was moved by the game.
constexpr float max_rounding = 0.05F;
/// A character that moves further than this in a tick has been put there.
constexpr float max_stride = 0.5F;
/// A body that is faster than this has left the place at which a client knows it.
constexpr float max_remote_speed = 1;

template <typename... Vectors>
bool are_finite(const Vectors&... vectors) {
    return (std::isfinite(glm::dot(vectors, vectors)) && ...);
}

/// A body that is not finite would spread NaN to all that it touches, and hide others from queries.
bool is_finite(const BodyDefinition& definition) {
    const auto& [entity, pose, motion] = definition.state;
    const RigidBody dynamics = definition.dynamics.value_or(RigidBody{});
    return are_finite(pose.position, pose.rotation, motion.linear, motion.angular,
                      definition.shape.half_extents, definition.shape.radius, dynamics.mass,
                      dynamics.friction) &&
           std::isnormal(glm::dot(pose.rotation, pose.rotation));
}

Result<Bounds> measure(const Shape& shape, const BodyDetails& details) {
    if (details.mesh != nullptr) {
        return measure(*details.mesh);
    }
    if (details.height_field != nullptr) {
        return measure(*details.height_field);
    }
    if (details.hull != nullptr) {
        return measure(*details.hull);
    }
    return Bounds{-shape.half_extents, shape.half_extents}.grown(shape.radius);
}

template <typename Storage>
const Storage::value_type* find_in(const Storage& storage, entt::entity entity) {
    return storage.contains(entity) ? &storage.get(entity) : nullptr;
}

/// Other numbers would fling the body, and those that touch it, out of the world.
bool is_sound_to_predict(const BodyDefinition& definition) {
    const auto& [half, radius] = definition.shape;
    const auto [mass, friction] = *definition.dynamics;
    const float thinnest = std::min({half.x, half.y, half.z});
    return thinnest >= 0 && radius >= 0 && thinnest + radius >= 1e-3F && mass >= 1e-6F &&
           mass <= 1e12F && friction >= 0;
}

/// Calls `visit(sink)` for each signal after which an entity's body is to be made anew.
void each_remaking_signal(entt::registry& registry, const auto& visit) {
    visit(registry.on_destroy<Collider>());
    visit(registry.on_destroy<Transform>());
    [&]<typename... Geometry>(entt::type_list<Geometry...>) {
        (visit(registry.on_construct<Geometry>()), ...);
        (visit(registry.on_update<Geometry>()), ...);
        (visit(registry.on_destroy<Geometry>()), ...);
    }(entt::type_list<TriangleMesh, HeightField, ConvexHull>{});
}

} // namespace

Bodies::Bodies(entt::registry& registry, std::unique_ptr<Engine> engine, OnWarning on_warning)
    : registry_{registry}, engine_{std::move(engine)}, on_warning_{std::move(on_warning)} {
    registry_.on_destroy<Binding>().connect<&Bodies::release>(*this);
    each_remaking_signal(registry_,
                         [&](auto sink) { sink.template connect<&Bodies::unbind>(*this); });
}

Bodies::~Bodies() {
    registry_.on_destroy<Binding>().disconnect(this);
    each_remaking_signal(registry_, [&](auto sink) { sink.disconnect(this); });
    registry_.clear<Binding>();
}

void Bodies::release(entt::registry& /*registry*/, entt::entity entity) {
    // A body that only falls asleep or wakes is remade in its place.
    if (entity != remaking_) {
        note_disturbance(bindings_.get(entity));
    }
    if (!bindings_.get(entity).known.dynamics) {
        changes_.note_obstacle(entity);
    }
    awake_.erase(entity);
    engine_->remove(entity);
}

void Bodies::unbind(entt::registry& /*registry*/, entt::entity entity) {
    registry_.remove<Binding>(entity);
    rejected_.erase(entity);
    warned_.erase(entity);
    changes_.touch(entity);
}

/// A client cannot tell the game's writes from a rollback's, so it leaves waking to the server.
void Bodies::note_disturbance(const Binding& binding) {
    if (is_server_ && !rests_.empty()) {
        disturbed_.push_back(binding.bounds.at(binding.known.state.transform));
    }
}

void Bodies::warn(entt::entity entity, const std::string& what) const {
    if (!on_warning_) {
        return;
    }
    const auto* identity = registry_.try_get<Identity>(entity);
    const bool is_shared = identity != nullptr &&
                           (!authorities_.contains(entity) || registry_.all_of<Replicated>(entity));
    on_warning_((is_shared ? "entity " + std::to_string(to_number(identity->ref.id))
                           : "local entity " + std::to_string(entt::to_integral(entity))) +
                what);
}

void Bodies::warn_once(entt::entity entity, std::string_view fault) {
    if (warned_.insert(entity).second) {
        warn(entity, std::string{fault});
    }
}

bool Bodies::has_shape(entt::entity entity) const {
    return transforms_.contains(entity) &&
           (colliders_.contains(entity) || meshes_.contains(entity) ||
            height_fields_.contains(entity) || hulls_.contains(entity));
}

bool Bodies::is_predicted(entt::entity entity) const {
    return rests_.contains(entity) && active_.contains(entity) && motions_.contains(entity) &&
           has_mass(find_in(rigid_bodies_, entity)) && !meshes_.contains(entity) &&
           !height_fields_.contains(entity);
}

BodyKind Bodies::kind_of(entt::entity entity) const {
    if (characters_.contains(entity)) {
        return registry_.all_of<Seated, Solid>(entity) ? BodyKind::intangible : BodyKind::character;
    }
    if (platforms_.contains(entity) && active_.contains(entity) && motions_.contains(entity)) {
        return BodyKind::platform;
    }
    if (!is_predicted(entity) ||
        (rests_.get(entity).is_asleep() && motions_.get(entity) == Motion{})) {
        return BodyKind::plain;
    }
    return registry_.all_of<Vehicle>(entity) ? BodyKind::vehicle : BodyKind::predicted;
}

/// A body that is neither predicted nor this side's own is fixed, and follows its `Transform`. So
/// is a predicted one while it sleeps.
Bodies::Wanted Bodies::wanted_of(entt::entity entity) const {
    Wanted wanted{{{entity, transforms_.get(entity)}}, {kind_of(entity)}};
    auto& [definition, details] = wanted;
    if (meshes_.contains(entity)) {
        details.mesh = &meshes_.get(entity);
    } else if (height_fields_.contains(entity)) {
        details.height_field = &height_fields_.get(entity);
    } else if (hulls_.contains(entity)) {
        details.hull = &hulls_.get(entity);
    } else {
        definition.shape = colliders_.get(entity).shape;
    }
    const bool is_prop = authorities_.contains(entity) && !is_predicted(entity) &&
                         has_mass(find_in(rigid_bodies_, entity)) && details.mesh == nullptr &&
                         details.height_field == nullptr && details.kind != BodyKind::platform;
    if (is_prop || details.is_predicted()) {
        definition.dynamics = rigid_bodies_.get(entity);
    }
    if ((definition.dynamics || details.kind == BodyKind::platform) && motions_.contains(entity)) {
        definition.state.motion = motions_.get(entity);
    }
    if (details.is_predicted()) {
        const auto* material = registry_.try_get<Material>(entity);
        details.order = order_of(registry_, entity);
        details.bounce =
            material != nullptr && material->bounce > 0 ? std::min(material->bounce, 1.0F) : 0;
    } else if (!is_server_ && !is_prop && rests_.contains(entity) && !active_.contains(entity) &&
               has_mass(find_in(rigid_bodies_, entity))) {
        const bool is_fast =
            motions_.contains(entity) && length(motions_.get(entity).linear) > max_remote_speed;
        details.remote_mass = is_fast ? 0 : rigid_bodies_.get(entity).mass;
    }
    return wanted;
}

bool Bodies::has_moved(const Binding& binding, const BodyState& wanted) const {
    const BodyState& known = binding.known.state;
    if (binding.needs_placing || known.motion != wanted.motion) {
        return true;
    }
    // A predicted body must meet a character at the very same place on both sides.
    const float slack = awake_.empty() ? character_slack : 0;
    // Turning on the spot changes nothing about an upright capsule.
    return known.transform != wanted.transform &&
           (!characters_.contains(known.entity) ||
            distance(known.transform.position, wanted.transform.position) > slack ||
            !are_finite(wanted.transform.position));
}

void Bodies::update(const Step& step) {
    is_server_ = step.server() != nullptr;
    for (const entt::entity entity : changes_.take(step)) {
        if (has_shape(entity)) {
            follow_components(entity);
        }
    }
    add_motions();
}

void Bodies::update(entt::entity entity) {
    if (has_shape(entity)) {
        changes_.touch(entity);
        follow_components(entity);
    }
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
    const Wanted wanted = wanted_of(entity);
    const auto& [definition, details] = wanted;
    const bool solid = !despawning_.contains(entity) && !out_of_view_.contains(entity);
    if (solid && bindings_.contains(entity)) {
        Binding& binding = bindings_.get(entity);
        BodyDefinition& known = binding.known;
        const bool is_alike = known.shape == definition.shape &&
                              known.dynamics == definition.dynamics &&
                              binding.kind == details.kind && binding.bounce == details.bounce &&
                              binding.remote_mass == details.remote_mass;
        if (is_alike && !has_moved(binding, definition.state)) {
            return;
        }
        if (is_alike && is_finite(definition)) {
            move(binding, definition.state);
            return;
        }
        const bool stays = details.kind != BodyKind::intangible &&
                           known.shape == definition.shape && is_finite(definition) &&
                           distance(known.state.transform.position,
                                    definition.state.transform.position) < max_rounding;
        remaking_ = stays ? entity : entt::null;
    }
    bindings_.remove(entity);
    remaking_ = entt::null;
    if (solid && is_finite(definition) && !rejected_.contains(entity)) {
        add(wanted);
    }
}

void Bodies::move(Binding& binding, const BodyState& state) {
    const bool is_obstacle = binding.kind == BodyKind::plain && !binding.known.dynamics;
    const float way = distance(binding.known.state.transform.position, state.transform.position);
    const bool disturbs = is_obstacle || binding.kind == BodyKind::platform ||
                          (binding.known.dynamics && way > max_rounding) ||
                          (binding.kind == BodyKind::character && way > max_stride);
    const bool is_elsewhere = disturbs && binding.known.state.transform != state.transform;
    if (is_elsewhere) {
        note_disturbance(binding);
    }
    binding.known.state = state;
    binding.needs_placing = false;
    if (is_elsewhere) {
        note_disturbance(binding);
    }
    if (is_obstacle) {
        changes_.note_obstacle(state.entity);
    }
    engine_->place(state);
}

void Bodies::add(Wanted wanted) {
    auto& [definition, details] = wanted;
    const entt::entity entity = definition.state.entity;
    const Result<Bounds> bounds = measure(definition.shape, details);
    if (!bounds) {
        rejected_.insert(entity);
        warn(entity, " has no body: " + bounds.error().message);
        return;
    }
    const std::optional<TriangleMesh> mended =
        details.mesh != nullptr ? without_slivers(*details.mesh) : std::nullopt;
    if (mended) {
        const std::size_t count = (details.mesh->indices.size() - mended->indices.size()) / 3;
        warn(entity, ": " + std::to_string(count) +
                         " of its TriangleMesh's triangles have no area, and are left out");
        details.mesh = &*mended;
    }
    if (details.is_predicted() && !is_sound_to_predict(definition)) {
        warn_once(entity, " has no body: it needs a Shape of 1 mm or more, a mass from 1e-6 to "
                          "1e12, and no negative size or friction");
        return;
    }
    if (!engine_->add_detailed(definition, details)) {
        rejected_.insert(entity);
        warn(entity, " has no body: the engine has no such geometry");
        return;
    }
    if (definition.dynamics && !motions_.contains(entity)) {
        lacking_motion_.push_back(entity);
    }
    if (details.is_predicted()) {
        awake_.insert(entity);
    } else if (!definition.dynamics) {
        changes_.note_obstacle(entity);
    }
    bindings_.emplace(entity, definition, details.kind, details.bounce, details.remote_mass,
                      *bounds, details.has_triangles());
}

void Bodies::push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) {
    if (!are_finite(impulse, point) || !has_shape(entity)) {
        return;
    }
    update(entity);
    if (const Binding* binding = find_in(bindings_, entity); binding && is_predicted(entity)) {
        binding->inertia(rigid_bodies_.get(entity).mass)
            .apply(transforms_.get(entity), motions_.get(entity), impulse, point);
        update(entity);
    } else if (binding != nullptr && binding->known.dynamics) {
        engine_->push(entity, impulse, point);
    }
    add_motions();
}

void Bodies::simulate(const Step& step, float dt) {
    moved_.clear();
    if (!step.replaying()) {
        engine_->step(dt, moved_);
    } else if (!awake_.empty()) {
        engine_->replay(dt, moved_);
    }
    for (const BodyState& state : moved_) {
        // A listener may have destroyed the entity, or taken its body away.
        if (bindings_.contains(state.entity)) {
            bindings_.get(state.entity).known.state = state;
            bindings_.get(state.entity).needs_placing = awake_.contains(state.entity);
            changes_.touch(state.entity);
            detail::put({registry_, state.entity}, state.transform);
            detail::put({registry_, state.entity}, state.motion);
        }
    }
}

void Bodies::find(const Bounds& box, std::vector<entt::entity>& found) {
    found.clear();
    engine_->find(box.low - character_slack, box.high + character_slack, found);
}

void Bodies::find_triangles(entt::entity entity, const Bounds& box, std::vector<Triangle>& found) {
    found.clear();
    engine_->find_triangles(entity, box.low, box.high, found);
}

} // namespace entangle::kit
