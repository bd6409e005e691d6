#pragma once

#include "addons/kit/body_changes.hpp"
#include "addons/kit/inertia.hpp"

#include <entangle/kit_dynamics.hpp>

#include <entt/container/dense_set.hpp>

namespace entangle::kit {

/// Marks an entity that has a body. `known` is what the engine last had, so any difference from the
/// components is a write by the game.
struct Binding {
    BodyDefinition known;
    BodyDetails::Kind kind{};
    float bounce = 0;
    std::optional<float> remote_mass;
    /// In the body's own axes.
    Bounds bounds;
    /// The body is a mesh, a height field or a hull.
    bool has_triangles = false;
    /// The engine has moved a predicted body, and holds its pose more finely than `known` can.
    bool needs_placing = false;

    /// The body must have a mass.
    [[nodiscard]] Inertia inertia(float mass) const {
        return {mass, bounds, !has_triangles && known.shape.half_extents == glm::vec3{0}};
    }
};

[[nodiscard]] inline bool has_mass(const RigidBody* rigid) {
    return rigid != nullptr && rigid->mass > 0;
}

/// The same on every machine, unlike the order of a view.
[[nodiscard]] inline std::uint64_t order_of(const entt::registry& registry, entt::entity entity) {
    const auto* identity = registry.try_get<Identity>(entity);
    return identity != nullptr ? to_number(identity->ref.id) : 0;
}

/// Keeps an engine's bodies and a registry's components in agreement.
class Bodies {
public:
    Bodies(entt::registry& registry, std::unique_ptr<Engine> engine, OnWarning on_warning);
    Bodies(const Bodies&) = delete;
    Bodies& operator=(const Bodies&) = delete;
    ~Bodies();

    /// Makes, remakes, moves and releases bodies to match what the game has written.
    void update(const Step& step);
    /// Updates the body of one entity.
    void update(entt::entity entity);
    void push(entt::entity entity, glm::vec3 impulse, glm::vec3 point);
    /// Steps the engine, and writes the outcome to the components.
    void simulate(const Step& step, float dt);
    /// Warns that the entity has such a fault, unless it has been warned of before.
    void warn_once(entt::entity entity, std::string_view fault);

    /// Lists the bodies that reach into the box, and perhaps some more.
    void find(const Bounds& box, std::vector<entt::entity>& found);
    /// The same for the triangles of a body that `has_triangles`.
    void find_triangles(entt::entity entity, const Bounds& box, std::vector<Triangle>& found);
    /// Whether the step simulates the entity as a predicted body, awake or not.
    [[nodiscard]] bool is_predicted(entt::entity entity) const;
    /// The predicted bodies that are awake.
    [[nodiscard]] const entt::dense_set<entt::entity>& awake() const { return awake_; }
    /// The bodies that the last `simulate` has moved.
    [[nodiscard]] std::span<const BodyState> moved() const { return moved_; }
    /// On a server: where a body has been until the game moved or removed it, and where it is now.
    /// The caller clears the list.
    [[nodiscard]] std::vector<Bounds>& disturbed() { return disturbed_; }

private:
    struct Wanted {
        BodyDefinition definition;
        BodyDetails details;
    };

    [[nodiscard]] Wanted wanted_of(entt::entity entity) const;
    [[nodiscard]] BodyDetails::Kind kind_of(entt::entity entity) const;
    [[nodiscard]] bool has_moved(const Binding& binding, const BodyState& wanted) const;
    [[nodiscard]] bool has_shape(entt::entity entity) const;
    void follow_components(entt::entity entity);
    void move(Binding& binding, const BodyState& state);
    void add(Wanted wanted);
    void note_disturbance(const Binding& binding);
    void warn(entt::entity entity, const std::string& what) const;
    void add_motions();
    void release(entt::registry& registry, entt::entity entity);
    void unbind(entt::registry& registry, entt::entity entity);

    entt::registry& registry_;
    std::unique_ptr<Engine> engine_;
    OnWarning on_warning_;
    std::vector<BodyState> moved_;
    /// New dynamic bodies that have yet to get a `Motion`.
    std::vector<entt::entity> lacking_motion_;
    BodyChanges changes_{registry_};
    entt::dense_set<entt::entity> awake_;
    /// The entities whose geometry has been found unsound.
    entt::dense_set<entt::entity> rejected_;
    std::vector<Bounds> disturbed_;
    /// The entity whose body is being replaced by one in the same place.
    entt::entity remaking_ = entt::null;
    bool is_server_ = false;
    entt::dense_set<entt::entity> warned_;

    entt::storage_for_t<Binding>& bindings_ = registry_.storage<Binding>();
    entt::storage_for_t<Transform>& transforms_ = registry_.storage<Transform>();
    entt::storage_for_t<Motion>& motions_ = registry_.storage<Motion>();
    entt::storage_for_t<Collider>& colliders_ = registry_.storage<Collider>();
    entt::storage_for_t<TriangleMesh>& meshes_ = registry_.storage<TriangleMesh>();
    entt::storage_for_t<HeightField>& height_fields_ = registry_.storage<HeightField>();
    entt::storage_for_t<ConvexHull>& hulls_ = registry_.storage<ConvexHull>();
    entt::storage_for_t<RigidBody>& rigid_bodies_ = registry_.storage<RigidBody>();
    entt::storage_for_t<Rest>& rests_ = registry_.storage<Rest>();
    entt::storage_for_t<Character>& characters_ = registry_.storage<Character>();
    entt::storage_for_t<Platform>& platforms_ = registry_.storage<Platform>();
    entt::storage_for_t<Active>& active_ = registry_.storage<Active>();
    entt::storage_for_t<Authority>& authorities_ = registry_.storage<Authority>();
    entt::storage_for_t<Despawning>& despawning_ = registry_.storage<Despawning>();
    entt::storage_for_t<OutOfView>& out_of_view_ = registry_.storage<OutOfView>();
};

} // namespace entangle::kit
