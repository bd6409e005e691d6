#pragma once

#include "world/lifecycle.hpp"

namespace entangle::client {

/// Tags an entity that has ended, and is kept only so that the game can read it during its event.
struct Dismissed {};

/// Spawns and despawns on a client, where only the server may begin or end a replicated entity.
class ClientLifecycle final : public world::Lifecycle {
public:
    /// Is there while the library works on the registry, and may be inside a loop over its tables.
    /// What the game's listeners do meanwhile changes those tables only at the next safe point:
    /// a call of `end_destroyed`, or the end of the outermost hold.
    class Hold {
    public:
        explicit Hold(ClientLifecycle& lifecycle)
            : lifecycle_{&lifecycle}, was_held_{std::exchange(lifecycle.held_, true)} {}
        Hold(const Hold&) = delete;
        Hold& operator=(const Hold&) = delete;
        ~Hold() {
            if (!was_held_) {
                lifecycle_->release();
            }
        }

    private:
        ClientLifecycle* lifecycle_;
        bool was_held_;
    };

    ClientLifecycle(world::EntityTable& entities, world::EventLog& events,
                    world::Warnings& warnings)
        : Lifecycle{entities, events}, warnings_{&warnings} {
        entities.registry().on_construct<Replicated>().connect<&ClientLifecycle::warn_of_mark>(
            *this);
        entities.registry().on_destroy<Identity>().connect<&ClientLifecycle::destroyed>(*this);
        entities.registry().on_destroy<entt::entity>().connect<&ClientLifecycle::remove_leftovers>(
            *this);
    }
    /// Looks the signals up again, as the game may have replaced its registry's storages by now.
    ~ClientLifecycle() {
        entities_->registry().on_construct<Replicated>().disconnect(this);
        entities_->registry().on_destroy<Identity>().disconnect(this);
        entities_->registry().on_destroy<entt::entity>().disconnect(this);
    }

    /// Ends an entity with an event. It is destroyed once the game has had that event.
    void dismiss(entt::entity entity, Event::Kind event);
    /// Raises `on_end` for the entities that have been destroyed. No table may be in use.
    void end_destroyed() {
        if (!destroyed_.empty()) [[unlikely]] {
            publish_destroyed();
        }
    }
    /// Whether any entity has been destroyed since the last call.
    bool take_any_destroyed() { return std::exchange(any_destroyed_, false); }
    /// Runs work that changes the tables: now, or at the end of the hold.
    void when_safe(std::function<void()> work);
    /// For the parts that keep something about entities. It may come twice for one entity, and
    /// after that is gone, but never from inside a write to the registry that the library makes.
    [[nodiscard]] auto on_end() { return entt::sink{ended_}; }

    void begin_update() {
        may_have_leftovers_ = false;
        destroy_all(announced_);
    }
    void end_update() { std::swap(announced_, dismissed_); }
    /// Nulls the fields of a copy that name an ended entity. It is for the copies that the replica
    /// does not write to: the predicted ones, and the ended ones that still linger.
    void clear_dead_references(entt::entity entity) const;

private:
    Result<NetRef> allocate_shared(const schema::Archetype& archetype) override;
    bool begin_despawn(entt::entity entity) override;
    void warn_of_mark();
    void destroyed(entt::entity entity);
    void remove_leftovers(entt::entity entity);
    void publish_destroyed();
    void release();

    world::Warnings* warnings_;
    /// Dismissed entities whose event the game has yet to be shown, and those whose event it has.
    std::vector<entt::entity> dismissed_;
    std::vector<entt::entity> announced_;

    bool held_ = false;
    /// `when_safe` has run work at once, which may have been inside the game's `destroy`.
    bool may_have_leftovers_ = false;
    bool any_destroyed_ = false;
    std::vector<entt::entity> destroyed_;
    std::vector<std::function<void()>> postponed_;
    entt::sigh<void(entt::entity)> ended_;
};

} // namespace entangle::client
