#pragma once

#include "client/prediction/comparer.hpp"
#include "world/observer.hpp"

namespace entangle::client {

/// Corrects a client's prediction. If a predicted tick differs from the server's state, it
/// takes every predicted entity back to that tick and replays.
class Rollback {
public:
    Rollback(world::EntityTable& entities, const ClientLifecycle& lifecycle,
             world::Warnings& warnings, Replica& replica, Presenter& presenter,
             const InputSender& inputs, ClientSimulation& simulation, Comparer& comparer,
             const world::Observers& observers, const ClientSettings& settings,
             PredictionStatistics& statistics)
        : entities_{&entities},
          lifecycle_{&lifecycle},
          warnings_{&warnings},
          replica_{&replica},
          presenter_{&presenter},
          inputs_{&inputs},
          simulation_{&simulation},
          comparer_{&comparer},
          observers_{&observers},
          settings_{&settings},
          statistics_{&statistics} {}

    /// Starts over on a new server.
    void start() { newest_owned_ = reconciled_ = 0; }
    /// The server's states from tick `first` up to `end` confirm nothing, since they may be of a
    /// ghost.
    void distrust(Tick first, Tick end) { distrusted_ = {first, end}; }
    /// Moves to another tick, up to which the next `reconcile` replays.
    void jump_to(Tick tick);
    void state_received(const Mirror& mirror, SnapshotNumber snapshot) {
        if (mirror.owned && (mirror.layout->predicted || mirror.meta.key)) {
            newest_owned_ = std::max(newest_owned_, snapshot);
        }
    }
    /// Checks the newest snapshot that can confirm the prediction, unless it was checked before,
    /// and rolls back if need be.
    void reconcile(const ClientTimeline& timeline, const detail::Systems& systems);

    /// No replay will start before this snapshot.
    [[nodiscard]] SnapshotNumber reconciled() const { return reconciled_; }

private:
    /// Whether the mirror holds the state of the snapshot being checked.
    [[nodiscard]] bool is_current(const Mirror& mirror) const {
        return mirror.snapshot == reconciled_ || mirror.snapshot < resting_before_;
    }
    /// Whether the prediction of the tick is known to hold. Reports the first mismatch, if any.
    bool check(Tick confirmed);
    void report(const PredictedEntity& predicted, Tick tick);
    void roll_back(Tick confirmed, const detail::Systems& systems);
    void restore(PredictedEntity& predicted, Tick tick);
    void restore_spawn(PredictedEntity& spawn, Tick tick);

    world::EntityTable* entities_;
    const ClientLifecycle* lifecycle_;
    world::Warnings* warnings_;
    Replica* replica_;
    Presenter* presenter_;
    const InputSender* inputs_;
    ClientSimulation* simulation_;
    Comparer* comparer_;
    const world::Observers* observers_;
    const ClientSettings* settings_;
    PredictionStatistics* statistics_;

    /// The newest snapshot with a state of a predictable entity that this client owns.
    SnapshotNumber newest_owned_ = 0;
    /// The newest snapshot that has been checked.
    SnapshotNumber reconciled_ = 0;
    /// An entity that has not been sent since before this snapshot is at rest.
    SnapshotNumber resting_before_ = 0;
    std::pair<Tick, Tick> distrusted_;
    /// The clock has jumped, so the registry does not hold the present tick.
    bool jumped_ = false;
};

} // namespace entangle::client
