#pragma once

#include <entangle/detail/systems.hpp>
#include <entangle/world.hpp>

#include <optional>

namespace entangle {

class Server;

/// One fixed tick, as the game's systems see it. Systems that use only this run unchanged on the
/// server and, as prediction, on a client. They may spawn, despawn and teleport from several
/// threads.
class Step {
public:
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;

    [[nodiscard]] Tick tick() const { return tick_; }
    /// The game's time that this tick covers, in seconds: the tick's length times `time_scale()`.
    [[nodiscard]] float dt() const { return dt_ * time_scale_; }
    /// 0 in a pause, and 1 at full speed. See `Server::set_time_scale`.
    [[nodiscard]] float time_scale() const { return time_scale_; }
    /// A client is running this tick again after a correction: skip sounds and other one-shots.
    [[nodiscard]] bool replaying() const { return replaying_; }
    [[nodiscard]] entt::registry& registry() const { return *registry_; }

    /// Null on a client. It guards what only the server does: `if (auto* server = step.server())`.
    [[nodiscard]] Server* server() const { return server_; }

    /// As `World::singleton`.
    template <typename T>
    [[nodiscard]] T* singleton() const {
        return world_->singleton<T>();
    }

    /// The entities that this step moves and that have these components: those tagged `Active`.
    template <typename... Components, typename... Excluded>
    [[nodiscard]] auto view(entt::exclude_t<Excluded...> excluded = entt::exclude_t{}) const {
        return registry_->view<Components..., const Active>(excluded);
    }

    /// Spawns an entity when this step ends. A client waits for the server's, unless the archetype
    /// is local; then it makes one, but not in a replay.
    template <typename... Components>
    Result<> spawn(ArchetypeId archetype, const Components&... components) {
        return spawn_for(entt::null, archetype, components...);
    }

    /// The same on behalf of `source`, whose owner the entity gets. That client has it at once, and
    /// the server's then takes over the same local entity. They are matched by their order among
    /// that source's spawns of the archetype in this tick.
    template <typename... Components>
    Result<> spawn_for(entt::entity source, ArchetypeId archetype,
                       const Components&... components) {
        return spawn_erased(source, archetype, detail::erase_types(components...),
                            detail::initialiser(components...));
    }

    /// Like `World::despawn`. A client that predicts the entity hides it, and brings it back if
    /// the server disagrees.
    virtual void despawn(entt::entity entity) = 0;

    /// The entity has jumped in this tick: it is shown at its new place without a glide.
    virtual void teleport(entt::entity entity) = 0;

    /// No entity comes nearer to its `Expiry` in this tick. A time scale sees to that by itself.
    void hold_lifetimes();

    /// Lag compensation: `target`'s interpolated component, or its `Parent`, as the owner of
    /// `viewer` saw it when giving this tick's input, at most `ServerSettings::max_rewind` ago. The
    /// viewer may be any entity of that owner, such as a bullet. With no owner, or for a predicted
    /// component of that owner's, it is the present value. Empty if the target had none then, or
    /// has none now.
    template <typename Component>
    [[nodiscard]] std::optional<Component> as_seen_by(entt::entity viewer, entt::entity target) {
        const Component* present =
            registry_->valid(target) ? registry_->try_get<Component>(target) : nullptr;
        if (present == nullptr) {
            return std::nullopt;
        }
        Component seen = *present;
        if (!rewind_attached(viewer, target, entt::type_hash<Component>::value(), &seen)) {
            return std::nullopt;
        }
        return seen;
    }

protected:
    Step(entt::registry& registry, float dt) : registry_{&registry}, dt_{dt} {}
    ~Step() = default;

    void bind(const World& world, Server* server) {
        world_ = &world;
        server_ = server;
    }

    void set_dt(float dt) { dt_ = dt; }

    void begin(Tick tick, bool replaying);

private:
    /// Like `rewind`, but it places an attached target on its parent.
    bool rewind_attached(entt::entity viewer, entt::entity target, entt::id_type type, void* value,
                         int depth = 0);
    virtual Result<> spawn_erased(entt::entity source, ArchetypeId archetype,
                                  std::span<const detail::AnyValue> values,
                                  detail::Initialiser initial) = 0;
    virtual bool rewind(entt::entity viewer, entt::entity target, entt::id_type type,
                        void* value) = 0;

    entt::registry* registry_;
    const World* world_ = nullptr;
    Server* server_ = nullptr;
    float dt_;
    float time_scale_ = 1;
    Tick tick_{};
    bool replaying_ = false;
    /// The time scale has held the lifetimes in this tick.
    bool has_held_ = false;
};

} // namespace entangle
