#pragma once

#include "world/changes/shadow.hpp"

#include <entangle/step.hpp>

#include <entt/container/dense_map.hpp>

namespace entangle::kit {

/// Finds the entities whose bodies may differ from their components.
class BodyChanges {
public:
    explicit BodyChanges(entt::registry& registry);

    /// Gives those that may have changed since the last call, each once and in the order of a view.
    /// They need not exist any more. The list is valid until the next call.
    std::span<const entt::entity> take(const Step& step);
    /// A component that is put back as it was at the last `take` shows in no shadow. So each body
    /// that has changed since then is named here.
    void touch(entt::entity entity) { touched_.push_back(entity); }
    /// The game has added, changed or removed an obstacle. Replays will keep an eye on it.
    void note_obstacle(entt::entity entity);

private:
    entt::registry& registry_;
    /// Of every component that a body depends on, but for those with triangles.
    std::vector<world::Shadow> shadows_;
    std::vector<entt::entity> touched_;
    std::vector<entt::entity> taken_;
    /// On a client: the local obstacles that the game has lately changed, and when.
    entt::dense_map<entt::entity, Tick> restless_;
    std::optional<Tick> tick_;
    bool was_replaying_ = false;
    /// False on a server, and while the level is first taken in.
    bool notes_obstacles_ = false;
};

} // namespace entangle::kit
