#pragma once

#include "base/parallel.hpp"
#include "prediction/authority_step.hpp"
#include "session/post.hpp"
#include "session/sender.hpp"
#include "world/tick_rate.hpp"

namespace entangle::host {

/// The parts of a server, and the order in which they work.
class ServerHost final : session::Lobby::Listener {
public:
    ServerHost(entt::registry& registry, const Schema& schema, Transport& link,
               ServerSettings given);

    void update(Time now, const detail::Systems& systems);
    /// The session of a client that has joined.
    [[nodiscard]] Result<session::Session*> find_joined(ClientId client) const;

    ServerSettings settings;
    Transport* transport;
    world::TickRate rate;
    replication::Cadence cadence;
    world::Accumulator accumulator;
    base::InlineExecutor inline_executor;
    Executor* executor;
    world::Lifecycle lifecycle;
    replication::Replicator replicator;
    prediction::InputBuffer inputs;
    prediction::AuthorityStep step;
    session::Lobby lobby;
    session::Post post;
    session::Sender sender;
    world::PhaseTimer timer;
    session::Taps taps;

private:
    void joined(session::Session& session) override {
        session.viewer = replicator.add_viewer(session.id());
    }
    void packet(session::Session& session, Bytes datagram) override;
    void left(session::Session& session) override;

    void take_inputs(session::Session& session);
    void send_frame(Time now);

    prediction::InputPacket input_packet_;
};

} // namespace entangle::host

namespace entangle::detail {

inline host::ServerHost& host_of(const Server& server) {
    return Access::host(server);
}

} // namespace entangle::detail
