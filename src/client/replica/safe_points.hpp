#pragma once

#include <entt/entity/registry.hpp>

#include <functional>

namespace entangle::client {

/// Keeps a client's tables still while the library writes to the registry.
///
/// A write may run the game's listeners, inside a loop over the mirrors, the predicted entities or
/// the shown ones. What the listeners destroy or ask for reaches those tables only at a safe point:
/// a call of `end_destroyed`, or the end of the outermost `Hold`.
class SafePoints {
public:
    /// Is there for as long as the library works on the registry.
    class Hold {
    public:
        explicit Hold(SafePoints& points)
            : points_{&points}, was_held_{std::exchange(points.held_, true)} {}
        Hold(const Hold&) = delete;
        Hold& operator=(const Hold&) = delete;
        ~Hold() {
            if (!was_held_) {
                points_->release();
            }
        }

    private:
        SafePoints* points_;
        bool was_held_;
    };

    /// For the parts that keep something about entities. It may come twice for one entity, and
    /// after that is gone, but never from inside a write that the library makes.
    [[nodiscard]] auto on_end() { return entt::sink{ended_}; }
    /// Raises `on_end` now. The caller must not be using the entity's entries.
    void end(entt::entity entity);
    /// The entity is being destroyed, and ends at the next safe point.
    void note_destroyed(entt::entity entity);
    /// Raises `on_end` for the entities that have been destroyed. No table may be in use.
    void end_destroyed() {
        if (!destroyed_.empty()) [[unlikely]] {
            end_all_destroyed();
        }
    }
    /// Whether any entity has been destroyed since the last reset.
    [[nodiscard]] bool any_destroyed() const { return any_destroyed_; }
    void reset_any_destroyed() { any_destroyed_ = false; }

    /// Runs work that changes the tables: now, or at the end of the hold. If it `waits_for_update`,
    /// the next `begin_update` runs it.
    void when_safe(bool waits_for_update, std::function<void()> work);
    void begin_update();

private:
    void end_all_destroyed();
    void release();

    bool held_ = false;
    bool any_destroyed_ = false;
    std::vector<entt::entity> destroyed_;
    std::vector<std::function<void()>> postponed_;
    std::vector<std::function<void()>> for_update_;
    entt::sigh<void(entt::entity)> ended_;
};

} // namespace entangle::client
