#pragma once

#include <entangle/world.hpp>

#include <optional>

namespace entangle {

/// One fixed tick, as the game's systems see it. Systems that use only this run unchanged on the
/// server and, as prediction, on a client.
class Step {
public:
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;

    [[nodiscard]] Tick tick() const { return tick_; }
    /// The length of a tick in seconds.
    [[nodiscard]] float dt() const { return dt_; }
    /// A client is running this tick again after a correction: skip sounds and other one-shots.
    [[nodiscard]] bool replaying() const { return replaying_; }
    [[nodiscard]] entt::registry& registry() const { return *registry_; }

    /// The `Active` entities that have these components.
    template <typename... Components>
    [[nodiscard]] auto view() const {
        return registry_->view<Components..., const Active>();
    }

    /// Spawns an entity on behalf of `source`, with the same owner, when this step ends. The
    /// owner's client has it at once, and the server's then takes over that same local entity.
    /// They are matched by their order among that owner's spawns of the archetype in this tick.
    template <typename... Components>
    Result<> spawn(entt::entity source, ArchetypeId archetype, const Components&... components) {
        return spawn_erased(source, archetype, detail::erase_types(components...),
                            detail::initialiser(components...));
    }

    /// Like `World::despawn`. A client that predicts the entity hides it, and brings it back if
    /// the server disagrees.
    virtual void despawn(entt::entity entity) = 0;

    /// The entity has jumped in this tick: it is shown at its new place without a glide.
    virtual void teleport(entt::entity entity) = 0;

    /// Lag compensation: `target`'s interpolated component as the owner of `viewer` saw it when
    /// giving this tick's input, at most `ServerSettings::max_rewind` ago. For a viewer that no
    /// client drives it is the present value. Empty if the target had none then.
    template <typename Component>
    [[nodiscard]] std::optional<Component> as_seen_by(entt::entity viewer, entt::entity target) {
        const Component* present =
            registry_->valid(target) ? registry_->try_get<Component>(target) : nullptr;
        if (present == nullptr) {
            return std::nullopt;
        }
        Component seen = *present;
        if (!rewind(viewer, target, entt::type_hash<Component>::value(), &seen)) {
            return std::nullopt;
        }
        return seen;
    }

protected:
    Step(entt::registry& registry, float dt) : registry_{&registry}, dt_{dt} {}
    ~Step() = default;

    void begin(Tick tick, bool replaying) {
        tick_ = tick;
        replaying_ = replaying;
    }

private:
    virtual Result<> spawn_erased(entt::entity source, ArchetypeId archetype,
                                  std::span<const detail::AnyValue> values,
                                  detail::Initialiser initial) = 0;
    virtual bool rewind(entt::entity viewer, entt::entity target, entt::id_type type,
                        void* value) = 0;

    entt::registry* registry_;
    float dt_;
    Tick tick_{};
    bool replaying_ = false;
};

/// Borrows the game's step function for one call, without allocating. It may be empty.
class Systems {
public:
    Systems() = default;

    template <std::invocable<Step&> Function>
    Systems(const Function& function) {
        if constexpr (std::is_function_v<Function>) {
            function_ = &function;
        } else {
            object_ = std::addressof(function);
            call_ = [](const void* object, Step& step) {
                (*static_cast<const Function*>(object))(step);
            };
        }
    }

    void operator()(Step& step) const {
        if (function_ != nullptr) {
            function_(step);
        } else if (call_ != nullptr) {
            call_(object_, step);
        }
    }

private:
    void (*function_)(Step&) = nullptr;
    const void* object_ = nullptr;
    void (*call_)(const void*, Step&) = nullptr;
};

} // namespace entangle
