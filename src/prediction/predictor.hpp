#pragma once

#include "prediction/authority_step.hpp"
#include "prediction/history.hpp"
#include "prediction/input_sender.hpp"
#include "prediction/presenter.hpp"
#include "prediction/step_guard.hpp"

namespace entangle::prediction {

/// A tick on a client: runs the game's systems ahead of the server, and again when it was wrong.
/// All of its work is in proportion to the entities predicted.
class Predictor final : public Step {
public:
    struct Parts {
        world::Lifecycle* lifecycle = nullptr;
        replication::Replica* replica = nullptr;
        Presenter* presenter = nullptr;
        InputSender* inputs = nullptr;
        PredictionStatistics* statistics = nullptr;
        const std::function<void(const RollbackReport&)>* on_rollback = nullptr;
    };

    Predictor(const Parts& parts, std::size_t depth);
    ~Predictor();

    using Step::bind;
    /// Starts or stops predicting an entity that the server has sent.
    void set_predicted(replication::Mirror& mirror, bool predicted);
    /// Hands over the predicted spawn with this key, if there is one.
    entt::entity claim(const schema::Archetype& archetype, replication::SpawnKey key);
    /// Dismisses the predicted spawns that the server has not confirmed.
    void refuse_all();
    /// Whether the server confirms the prediction in every frame.
    [[nodiscard]] bool owns_any() const;

    /// Runs a new tick, whose inputs have been sampled.
    void advance(Tick tick, const detail::Systems& systems);
    /// Checks the prediction of a tick against what the server has sent, and corrects it.
    void reconcile(Tick confirmed, const detail::Systems& systems);
    /// Moves to another tick, from which prediction starts over.
    void jump_to(Tick tick);

    void despawn(entt::entity entity) override;
    void teleport(entt::entity entity) override;

private:
    struct Subject {
        entt::entity entity = entt::null;
        History history;
        /// Set until the server confirms its spawn.
        std::optional<replication::SpawnKey> key;
        /// The tick whose step despawned it.
        std::optional<Tick> doomed;
        /// A replay has not reached its spawn.
        bool unborn = false;
    };

    struct Spawn {
        const schema::Archetype* archetype = nullptr;
        replication::SpawnKey key;
        detail::Initialiser initial;
    };

    Result<> spawn_erased(entt::entity source, ArchetypeId id,
                          std::span<const detail::AnyValue> values,
                          detail::Initialiser initial) override;
    bool rewind(entt::entity viewer, entt::entity target, entt::id_type type, void* value) override;

    [[nodiscard]] world::Population& population() const { return parts_.lifecycle->population(); }
    Subject* find(entt::entity entity);
    Subject* find(const schema::Archetype& archetype, replication::SpawnKey key);
    Subject& add_subject(entt::entity entity);
    void forget(entt::entity entity);
    template <typename Condition>
    void refuse_if(const Condition& condition);

    void run(Tick tick, bool replaying, const detail::Systems& systems);
    void commit_spawn(const Spawn& spawn);
    void respawn(Subject& subject, const Spawn& spawn);
    std::optional<RollbackReport> find_mismatch(const Subject& subject, Tick tick);
    void restore(Subject& subject, Tick tick);
    void write_confirmed(const replication::Mirror& mirror);

    Parts parts_;
    std::size_t depth_;
    /// Predicted components, then local ones that roll back.
    std::vector<world::Column> columns_;
    std::vector<Subject> subjects_;
    std::vector<History> spare_histories_;
    schema::Layouts layouts_;
    Judge judge_;
    StepGuard guard_;
    /// Systems may run on several threads.
    std::mutex mutex_;
    SpawnCounter counter_;
    std::vector<Spawn> spawns_;
    std::vector<entt::entity> teleported_;
    entt::registry scratch_;
};

} // namespace entangle::prediction
