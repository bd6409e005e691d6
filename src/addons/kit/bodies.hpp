#pragma once

#include "world/changes/shadow.hpp"

#include <entangle/kit.hpp>

namespace entangle::kit {

/// Marks an entity that has a body. `known` is what the engine last had, so any difference from the
/// components is a write by the game.
struct Binding {
    BodyDefinition known;
};

[[nodiscard]] inline bool has_mass(const RigidBody* body) {
    return body != nullptr && body->mass > 0;
}

/// Keeps an engine's bodies and a registry's components in agreement.
class Bodies {
public:
    Bodies(entt::registry& registry, std::unique_ptr<Engine> engine);
    Bodies(const Bodies&) = delete;
    Bodies& operator=(const Bodies&) = delete;
    ~Bodies();

    /// Makes, remakes, moves and releases bodies to match what the game has written.
    void update();
    /// Updates the body of one entity, which must have a `Transform` and a `Collider`.
    void update(entt::entity entity);
    void push(entt::entity entity, glm::vec3 impulse, glm::vec3 point);
    /// Steps the engine, and writes the outcome to the components.
    void simulate(float dt);
    /// Lists the bodies that reach into the box, and perhaps some more.
    void find(glm::vec3 low, glm::vec3 high, std::vector<entt::entity>& found);

private:
    [[nodiscard]] BodyDefinition definition_of(entt::entity entity) const;
    [[nodiscard]] bool has_moved(const BodyState& known, const BodyState& wanted) const;
    void follow_components(entt::entity entity);
    void add_motions();
    void release(entt::registry& registry, entt::entity entity);
    void unbind(entt::registry& registry, entt::entity entity);

    entt::registry& registry_;
    std::unique_ptr<Engine> engine_;
    std::vector<BodyState> moved_;
    /// New dynamic bodies that have yet to get a `Motion`.
    std::vector<entt::entity> lacking_motion_;
    /// Of every component that a body depends on.
    std::vector<world::Shadow> shadows_;
    /// The entities whose bodies may differ from their components, some more than once.
    std::vector<entt::entity> touched_;
    std::vector<entt::entity> visited_;

    entt::storage_for_t<Binding>& bindings_ = registry_.storage<Binding>();
    entt::storage_for_t<Transform>& transforms_ = registry_.storage<Transform>();
    entt::storage_for_t<Motion>& motions_ = registry_.storage<Motion>();
    entt::storage_for_t<Collider>& colliders_ = registry_.storage<Collider>();
    entt::storage_for_t<RigidBody>& rigid_bodies_ = registry_.storage<RigidBody>();
    entt::storage_for_t<Authority>& authorities_ = registry_.storage<Authority>();
    entt::storage_for_t<Despawning>& despawning_ = registry_.storage<Despawning>();
    entt::storage_for_t<OutOfView>& out_of_view_ = registry_.storage<OutOfView>();
};

} // namespace entangle::kit
