#pragma once

#include "base/tape.hpp"
#include "server/messages/authority_messages.hpp"
#include "server/partner.hpp"
#include "server/phase_timer.hpp"
#include "server/send/departures.hpp"
#include "server/settings.hpp"
#include "server/simulation/authority_step.hpp"
#include "server/simulation/tick_accumulator.hpp"
#include "server/simulation/time_scaler.hpp"
#include "world/changes/wait_list.hpp"

namespace entangle::detail {

/// The parts behind a `Server`. Each is given the parts that it uses, which are all above it.
class ServerHost final : server::SessionTable::Listener {
public:
    ServerHost(entt::registry& registry, const Schema& schema, Transport& link,
               ServerSettings given);

    void update(Time now, const Systems& systems);
    /// Keeps a packet's inputs for their ticks.
    void take_inputs(server::Session& session, protocol::InputPacket& packet);

    ServerSettings settings;
    Transport& transport;
    world::Warnings warnings{settings.on_warning};
    world::EntityTable entities;
    world::EventLog events{entities.directory(), true};
    world::Observers observers;
    world::TickRate rate{entities.catalog().tick_rate};

    base::InlineExecutor inline_executor;
    Executor& executor = settings.executor != nullptr ? *settings.executor : inline_executor;

    server::SnapshotHistory history{entities.catalog(),
                                    server::cadence_of(settings, entities.catalog()),
                                    schema::Layouts::Shares::by_audience};
    server::Scopes scopes{history, entities.directory(), entities.registry(), settings.interest,
                          executor};
    server::Capture capture{entities, warnings, history, scopes, executor};
    server::SharedRecords shared{history, executor};
    server::LoadControl load{rate.span_of(settings.ticks_per_send),
                             rate.span_of(settings.max_catch_up)};
    server::Sender sender{scopes, shared, transport.max_datagram(), executor, load};

    server::TickAccumulator ticks{rate, settings.max_catch_up};
    server::ServerLifecycle lifecycle{entities,          events,          warnings, capture,
                                      settings.first_id, settings.last_id};
    server::PredictionRequests requests{entities, scopes, settings.limits.max_predicted_entities};
    server::InputBuffer inputs{entities, warnings, requests,
                               rate.whole_ticks_in(settings.input_repeat),
                               settings.limits.max_driven_entities};
    server::AuthorityStep step{entities, warnings, lifecycle, capture,
                               scopes,   inputs,   requests,  rate.ticks_in(settings.max_rewind)};
    server::TimeScaler time_scaler{entities, settings.ticks_per_send};

    server::SessionTable sessions{
        transport, entities.catalog(), settings, history.cadence(), events, *this};
    server::ServerMessages messages{
        entities, events, observers, sessions, scopes, settings.limits, transport.max_datagram()};
    server::Departures departures{sessions, messages, sender, transport,
                                  rate.span_of(settings.ticks_per_send)};
    server::AuthorityMessages authority_messages{entities, lifecycle, events,
                                                 settings.limits.max_message_bytes};
    server::PhaseTimer timer;
    /// Null unless the server is in a mesh.
    server::Partner* partner = nullptr;
    /// The adopted entities that name others which have not come yet.
    world::WaitList open_references;
    /// For copies of the world. Null until a game saves.
    std::shared_ptr<base::ChunkPool> save_memory;
    /// The holders of those that were loaded before the first update.
    std::vector<entt::entity> loaded_singletons;

private:
    void receive(Time now);
    void take_snapshot();
    /// Passes ticks by without a step, to keep time with the other servers.
    void pass_by(std::int64_t count);
    void encode(Time now);
    /// Has the executor encode and send.
    void start_send(Time now);

    interest::ViewerIndex joined(ClientId client) override;
    Result<> accepted(server::Session& session, protocol::InputPacket& packet) override;
    void left(const server::Session& session) override;
    std::optional<std::string> locate(const protocol::Join& join) override {
        return partner != nullptr ? partner->locate(join) : std::nullopt;
    }
};

inline ServerHost& host_of(Server& server) {
    return Access::host(server);
}

inline const ServerHost& host_of(const Server& server) {
    return Access::host(server);
}

} // namespace entangle::detail
