#pragma once

#include "protocol/spawn_counter.hpp"
#include "server/simulation/rewinder.hpp"
#include "server/simulation/rounder.hpp"
#include "server/simulation/server_lifecycle.hpp"
#include "world/tick_rate.hpp"

namespace entangle::server {

/// The `Step` that the game's systems get on the server.
class AuthorityStep final : public Step {
public:
    AuthorityStep(world::EntityTable& entities, world::Warnings& warnings,
                  ServerLifecycle& lifecycle, Capture& capture, const Scopes& scopes,
                  InputBuffer& inputs, PredictionRequests& requests, double max_rewind_ticks)
        : Step{entities.registry(), world::TickRate{entities.catalog().tick_rate}.dt()},
          entities_{&entities},

          lifecycle_{&lifecycle},
          capture_{&capture},
          history_{&scopes.history()},
          inputs_{&inputs},
          requests_{&requests},
          rewinder_{entities, scopes, inputs, requests, max_rewind_ticks},
          rounder_{entities, warnings} {}

    using Step::bind;

    /// Runs the next tick: barrier, inputs, systems, barrier, rounding.
    void run(const detail::Systems& systems);
    /// Runs the ticks from `first` to the present for some entities alone, which have missed them.
    void catch_up(const detail::Systems& systems, std::span<const entt::entity> late, Tick first);

    void despawn(entt::entity entity) override { lifecycle_->queue_despawn(entity); }
    void teleport(entt::entity entity) override;

private:
    Result<> spawn_erased(entt::entity source, ArchetypeId id,
                          std::span<const detail::AnyValue> values,
                          detail::Initialiser initial) override;
    bool rewind(entt::entity viewer, entt::entity target, entt::id_type type, void* value) override;
    /// The key that the entity's owner knows it by, if any.
    [[nodiscard]] std::optional<SpawnKey> key_of(entt::entity entity) const;

    world::EntityTable* entities_;

    ServerLifecycle* lifecycle_;
    Capture* capture_;
    const SnapshotHistory* history_;
    InputBuffer* inputs_;
    PredictionRequests* requests_;
    Rewinder rewinder_;
    Rounder rounder_;

    /// Guards what follows, and the notes to capture, against systems on several threads.
    std::mutex mutex_;
    SpawnCounter counter_;
};

} // namespace entangle::server
