#pragma once

#include "host/post.hpp"
#include "host/sender.hpp"
#include "prediction/authority_step.hpp"
#include "wire/parallel.hpp"
#include "world/tick_rate.hpp"

namespace entangle::host {

/// The parts of a server, and the order in which they work.
class ServerHost final : Lobby::Listener {
public:
    ServerHost(entt::registry& registry, const Schema& schema, Transport& link,
               ServerSettings given);

    void update(Time now, const Systems& systems);
    /// The session of a client that has joined.
    [[nodiscard]] Result<Session*> find_joined(ClientId client) const;

    ServerSettings settings;
    Transport* transport;
    world::TickRate rate;
    replication::Cadence cadence;
    world::Accumulator accumulator;
    wire::InlineExecutor inline_executor;
    Executor* executor;
    world::Lifecycle lifecycle;
    replication::Replicator replicator;
    prediction::InputBuffer inputs;
    prediction::AuthorityStep step;
    Lobby lobby;
    Post post;
    Sender sender;
    world::PhaseTimer timer;
    Taps taps;

private:
    void joined(Session& session) override { session.viewer = replicator.add_viewer(session.id()); }
    void packet(Session& session, Bytes datagram) override;
    void left(Session& session) override;

    void create_singletons();
    void take_inputs(Session& session);
    void send_frame(Time now);

    prediction::InputPacket input_packet_;
};

} // namespace entangle::host
