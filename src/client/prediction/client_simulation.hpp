#pragma once

#include "base/usage.hpp"
#include "client/prediction/external_history.hpp"
#include "client/prediction/input_sender.hpp"
#include "client/prediction/local_history.hpp"
#include "client/prediction/step_guard.hpp"
#include "client/presentation/presenter.hpp"
#include "protocol/spawn_counter.hpp"

namespace entangle::client {

/// An entity that the client steps ahead of the server.
struct PredictedEntity {
    entt::entity entity = entt::null;
    /// Counts up in the order in which entities came to be predicted.
    std::uint64_t number = 0;
    world::TickHistory history;
    /// Set for a predicted spawn until the server confirms it. All others have a mirror.
    std::optional<SpawnKey> key;
    /// The spawn's source had a press in that tick.
    bool of_press = false;
    /// The tick whose step despawned the entity.
    std::optional<Tick> despawned_at;
    /// A rollback has gone back to before the entity's spawn, and the replay has yet to repeat it.
    bool awaits_respawn = false;
    /// A predicted spawn that the history cannot take back, which replays therefore pass by.
    bool sits_out = false;
    /// The history does not start from a state that the server had at the same tick, so a mismatch
    /// is to be expected.
    bool is_guess = false;
    /// Set while the server is asked to send the entity, which the client does not own, in every
    /// snapshot.
    NetRef requested;
    /// For a nearby entity: since when its prediction has equalled the server's last state.
    std::optional<Tick> still_since;
    /// The request is withdrawn for as long as the entity rests.
    bool has_lapsed = false;
    /// By column: whether the game was last told that the server has the component. Empty until the
    /// spawn is confirmed.
    std::vector<bool> announced;
};

/// Whether the server's state decides this component on the mirror's entity. It does not if the
/// component is local, is not in the archetype, or is sent only once.
[[nodiscard]] bool is_confirmed(const Mirror& mirror, const schema::Type& type);

/// The `Step` of a client: runs the game's systems ahead of the server, and saves each tick's
/// outcome for `Rollback` to check. All of its work is in proportion to the entities predicted.
class ClientSimulation final : public Step {
public:
    ClientSimulation(world::EntityTable& entities, ClientLifecycle& lifecycle,
                     world::EventLog& events, world::Warnings& warnings, Replica& replica,
                     Presenter& presenter, InputSender& inputs, const ClientId& self,
                     const ExternalState& external);

    using Step::bind;
    /// Follows `EntityTable::set_schema`. Nothing may be predicted.
    void change_schema();
    /// Runs the next tick, whose inputs have been sampled, between the barriers.
    void advance(const detail::Systems& systems);
    /// Runs one tick without the barriers, as a replay needs.
    void run(Tick tick, bool replaying, const detail::Systems& systems);

    /// Starts or stops predicting an entity that the server has sent.
    void set_predicted(Mirror& mirror, bool predicted, Motion motion);
    /// Withdraws or renews the request for an entity that the client does not own.
    void set_lapsed(PredictedEntity& predicted, bool lapsed);
    /// Makes every request again, for another server.
    void renew_requests();
    /// Raises the events for predicted components that the server has added or removed.
    void announce_components(PredictedEntity& predicted, const Mirror& mirror);
    /// Overwrites the entity's predicted components with what the server last sent.
    void write_confirmed(const Mirror& mirror);
    /// The predicted spawn with this key, which from now on counts as confirmed; or null.
    entt::entity match_predicted_spawn(const schema::Archetype& archetype, SpawnKey key);
    /// Dismisses the unconfirmed spawns: all of them, or those that meet the condition.
    void refuse_spawns(const std::function<bool(const PredictedEntity&)>& condition = {});

    [[nodiscard]] std::vector<PredictedEntity>& predicted() { return predicted_; }
    /// Whether an entity has begun to be predicted, from an old state, since the last call.
    bool take_started() { return std::exchange(has_started_, false); }
    void free_spares(Time now) { history_usage_.trim(spare_histories_, now); }
    [[nodiscard]] LocalHistory& locals() { return locals_; }
    [[nodiscard]] ExternalHistory& external() { return external_; }
    [[nodiscard]] bool predicts_unowned() const { return requests_ > 0; }
    /// The oldest view tick that `as_seen_by` may yet be asked about. Replays count only once the
    /// game has used it.
    [[nodiscard]] std::optional<double> oldest_rewind(Tick confirmed) const;
    /// What rolls back: the predicted components, then the local ones.
    [[nodiscard]] std::span<const world::Column> columns() const { return columns_; }

    void despawn(entt::entity entity) override;
    void teleport(entt::entity entity) override;

private:
    struct QueuedSpawn {
        const schema::Archetype* archetype = nullptr;
        SpawnKey key;
        bool of_press = false;
        detail::Initialiser initial;
    };

    Result<> spawn_erased(entt::entity source, ArchetypeId id,
                          std::span<const detail::AnyValue> values,
                          detail::Initialiser initial) override;
    bool rewind(entt::entity viewer, entt::entity target, entt::id_type type, void* value) override;

    void list_columns();
    PredictedEntity* find(entt::entity entity);
    PredictedEntity* find(const schema::Archetype& archetype, SpawnKey key);
    PredictedEntity& add(entt::entity entity);
    void forget(entt::entity entity);
    /// A null `ref` withdraws the request.
    void request(PredictedEntity& predicted, NetRef ref);
    void commit_spawn(const QueuedSpawn& spawn);
    void respawn(PredictedEntity& predicted, const QueuedSpawn& spawn);

    world::EntityTable* entities_;
    ClientLifecycle* lifecycle_;
    world::EventLog* events_;
    world::Warnings* warnings_;
    Replica* replica_;
    Presenter* presenter_;
    InputSender* inputs_;
    const ClientId* self_;

    StepGuard guard_;
    std::vector<world::Column> columns_;
    std::vector<PredictedEntity> predicted_;
    entt::dense_map<entt::entity, std::size_t> places_;
    std::uint64_t added_ = 0;
    std::vector<world::TickHistory> spare_histories_;
    base::Usage history_usage_;
    /// The layouts of predicted spawns, which have no mirror to take one from.
    schema::Layouts layouts_{entities_->catalog()};
    entt::registry scratch_;
    LocalHistory locals_{*entities_, history_depth(entities_->catalog())};
    ExternalHistory external_;
    /// How many of `predicted_` are `requested`.
    std::size_t requests_ = 0;
    bool has_started_ = false;

    /// Guards what the systems ask for, since they may run on several threads.
    std::mutex mutex_;
    bool rewinds_ = false;
    SpawnCounter counter_;
    std::vector<QueuedSpawn> spawns_;
    std::vector<entt::entity> teleported_;
    entt::scoped_connection on_end_ =
        lifecycle_->safe_points().on_end().connect<&ClientSimulation::forget>(*this);
};

} // namespace entangle::client
