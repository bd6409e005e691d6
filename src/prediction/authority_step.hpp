#pragma once

#include "prediction/input_buffer.hpp"
#include "replication/replicator.hpp"
#include "world/lifecycle.hpp"

#include <entangle/step.hpp>

namespace entangle::prediction {

/// Counts one tick's predicted spawns, as both sides must.
class SpawnCounter {
public:
    void clear() { counts_.clear(); }

    std::uint32_t next(ClientId owner, const schema::Archetype& archetype) {
        return counts_[std::uint64_t{archetype.index} << 32U | static_cast<std::uint32_t>(owner)]++;
    }

private:
    entt::dense_map<std::uint64_t, std::uint32_t> counts_;
};

/// A tick on the server.
class AuthorityStep final : public Step {
public:
    AuthorityStep(world::Lifecycle& lifecycle, replication::Replicator& replicator,
                  InputBuffer& inputs, double max_rewind_ticks);

    using Step::bind;
    /// Runs the next tick: barrier, inputs, systems, barrier, rounding.
    void run(const detail::Systems& systems);

    void despawn(entt::entity entity) override { lifecycle_->queue_despawn(entity); }
    void teleport(entt::entity entity) override;

private:
    Result<> spawn_erased(entt::entity source, ArchetypeId id,
                          std::span<const detail::AnyValue> values,
                          detail::Initialiser initial) override;
    bool rewind(entt::entity viewer, entt::entity target, entt::id_type type, void* value) override;
    void round_predicted(const schema::Type& type);

    world::Lifecycle* lifecycle_;
    replication::Replicator* replicator_;
    InputBuffer* inputs_;
    double max_rewind_ticks_;
    /// Systems may run on several threads.
    std::mutex mutex_;
    SpawnCounter counter_;
    std::vector<world::Objects> scratch_;
};

} // namespace entangle::prediction
