#pragma once

#include "client/replica/replica.hpp"
#include "client/session/client_session.hpp"
#include "world/entity_table.hpp"
#include "world/event_log.hpp"
#include "world/observer.hpp"

namespace entangle::client {

/// The game's messages on a client: queues those going out, and turns those coming in into events,
/// at once or when the view tick reaches them.
class ClientMessages {
public:
    ClientMessages(const world::EntityTable& entities, world::EventLog& events,
                   const world::Observers& observers, ClientSession& session,
                   const ClientLimits& limits)
        : entities_{&entities},
          events_{&events},
          observers_{&observers},
          session_{&session},
          max_deferred_{limits.max_buffered_bytes, "ClientLimits::max_buffered_bytes"} {}

    ClientMessages(const world::EntityTable& entities, world::EventLog& events,
                   const world::Observers& observers, const Replica& replica,
                   ClientSession& session, const ClientLimits& limits)
        : ClientMessages{entities, events, observers, session, limits} {
        replica_ = &replica;
    }

    /// Starts over on a new server.
    void start() { deferred_ = {}; }
    Result<> send(detail::AnyValue message);
    /// Fails only if too much is deferred. A malformed message is counted and dropped.
    Result<> receive(Bytes bytes);
    /// Raises the events of the deferred messages whose tick has come.
    void deliver_until(double view_tick);

private:
    void deliver(EncodedMessage& message) {
        events_->add_message(*message.type, ClientId::none, message.value);
    }

    const world::EntityTable* entities_;
    world::EventLog* events_;
    const world::Observers* observers_;
    const Replica* replica_ = nullptr;
    ClientSession* session_;
    connection::Limit max_deferred_;
    DeferredMessages deferred_;
    /// The message being sent or received. It is a member so that its buffers are reused.
    EncodedMessage encoded_;
    schema::Codec codec_;
    wire::BitWriter out_;
};

} // namespace entangle::client
