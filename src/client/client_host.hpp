#pragma once

#include "client/crossing/crossing.hpp"
#include "client/prediction/nearby_chooser.hpp"
#include "client/presentation/attacher.hpp"

namespace entangle::detail {

/// The parts of a `Client`, each declared after all that it uses. The session, the receiver and
/// the replica report to the host, which passes their reports on to the later parts.
class ClientHost final : client::ClientSession::Listener,
                         client::Receiver::Target,
                         client::Replica::Listener {
    ClientId id_ = ClientId::none;

public:
    ClientHost(entt::registry& registry, const Schema& schema, Transport& transport,
               ClientSettings given);

    void update(Time now, const Systems& systems);
    /// Moves the view clock, and dismisses the lingering entities whose end it has passed.
    void advance_view(Time now);
    /// Nulls the references to copies that the game's listeners have just destroyed.
    void forget_destroyed();
    /// Decides anew whether the mirror's entity is predicted, and how it is shown.
    void mirror_reshaped(client::Mirror& mirror, client::Motion motion) override;
    /// Acts on a change of the game's choice to predict the entity.
    void choose_role(entt::entity entity);
    /// Acts on a change of `SmoothingSettings::prediction`.
    void switch_prediction();
    /// What the player is looking at.
    [[nodiscard]] protocol::Sight sight() const;
    [[nodiscard]] std::size_t max_input_bytes() const { return session.max_datagram() / 4; }
    [[nodiscard]] ClientId id() const { return id_; }

    ClientSettings settings;
    PredictionStatistics statistics;
    world::Warnings warnings{settings.on_warning};
    world::Observers observers;
    world::EntityTable entities;
    world::EventLog events{entities.directory(), false};
    client::ClientLifecycle lifecycle{entities, events, warnings};

    client::Replica replica{entities, lifecycle, events, warnings, settings, *this};
    client::ClientTimeline timeline{entities.catalog(), settings, statistics, warnings};
    client::Presenter presenter{entities, lifecycle};
    client::Attacher attacher{entities, presenter};
    client::InputSender inputs{entities, warnings, id_};
    client::ClientSimulation simulation{entities, lifecycle, events,
                                        warnings, replica,   presenter,
                                        inputs,   id_,       settings.external_state};
    client::Comparer comparer{entities, replica, simulation};
    client::NearbyChooser nearby{entities, warnings,   replica,  presenter,
                                 inputs,   simulation, comparer, settings.smoothing};
    client::Rollback rollback{entities,   lifecycle, warnings,  replica,  presenter, inputs,
                              simulation, comparer,  observers, settings, statistics};

    client::ClientSession session;
    client::ClientMessages messages{entities, events, observers, replica, session, settings.limits};
    client::Receiver receiver{session, *this, settings.limits};
    client::PayloadSender payloads{entities, session, timeline, inputs, inputs.commands()};
    client::Crossing crossing{{entities, settings, warnings, observers, replica, timeline, inputs,
                               simulation, rollback, session, messages, receiver, payloads}};

private:
    void clear_dead_references();
    void choose_nearby();
    void apply_role(entt::entity entity);
    /// Has every part run on the schema that suits the server which has just been joined.
    void change_schema();
    void warn_of_losses();

    /// The session's, as of the last join. The replica and the inputs point into it.
    std::shared_ptr<mapping::Adaptation> adaptation_;
    /// The losses that have been warned of, and all that had been counted by then.
    std::set<std::string> losses_told_;
    std::uint64_t losses_counted_ = 0;

    void joined(const protocol::Welcome& welcome) override;
    bool packet_received(Bytes datagram) override { return receiver.take_packet(datagram); }
    void lead_reported(std::uint16_t lead) override { timeline.lead_reported(lead, session.now()); }
    void state_changed(Event::Kind kind, const Error& reason) override {
        events.add_error(kind, id_, reason);
    }

    [[nodiscard]] protocol::SnapshotNumber newest_snapshot() const override {
        return timeline.newest_snapshot();
    }
    [[nodiscard]] protocol::SnapshotNumber max_lateness() const override {
        return replica.decoder()->max_lateness();
    }
    client::Decoder::Parsed parse(wire::BitReader& in,
                                  const client::Decoder::Source& source) override {
        return replica.parse(in, source);
    }
    void packet_arrived(protocol::SnapshotNumber snapshot, const protocol::SnapshotHeader& header,
                        Time now) override;
    Result<> apply(client::Horizon oldest) override { return replica.apply(oldest); }
    Result<> receive(Bytes message) override { return messages.receive(message); }

    entt::entity match_predicted_spawn(const schema::Archetype& archetype,
                                       protocol::SpawnKey key) override {
        return simulation.match_predicted_spawn(archetype, key);
    }
    void state_received(const client::Mirror& mirror, protocol::SnapshotNumber snapshot,
                        const wire::Lane* lanes) override;

    bool postpone_end(entt::entity entity, Tick tick, Event::Kind event) override {
        return settings.smoothing.interpolation && presenter.end_at(entity, tick, event);
    }
};

inline ClientHost& host_of(Client& client) {
    return Access::host(client);
}

inline const ClientHost& host_of(const Client& client) {
    return Access::host(client);
}

} // namespace entangle::detail
