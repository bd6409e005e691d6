#pragma once

#include "server/scope/scopes.hpp"
#include "server/sessions/session_table.hpp"

namespace entangle::server {

/// Puts messages into clients' outboxes. A message waits until the client has the entities that it
/// names, and its references to entities that the client cannot see become null.
class MessageSender {
public:
    MessageSender(SessionTable& sessions, const Scopes& scopes, const ServerLimits& limits,
                  std::size_t max_datagram)
        : sessions_{&sessions},
          scopes_{&scopes},
          max_queued_{limits.max_queued_bytes, "ServerLimits::max_queued_bytes"},
          max_datagram_{max_datagram} {}

    // For each snapshot, between the update of the scopes and the writing of packets.
    /// Sends the deferred messages whose entities have arrived.
    void begin();
    /// Does nothing for a session that is null or has not joined.
    void send(Session* session, const EncodedMessage& message);
    /// Expels the clients whose queue had no room for a reliable message.
    void end();

private:
    [[nodiscard]] bool is_ready(const Session& session, const EncodedMessage& message) const;
    void push(Session& session, const EncodedMessage& message);

    SessionTable* sessions_;
    const Scopes* scopes_;
    connection::Limit max_queued_;
    std::size_t max_datagram_;
    /// The clients with deferred messages, and those to expel.
    std::vector<ClientId> deferring_;
    std::vector<ClientId> overfull_;
    wire::BitWriter out_;
};

} // namespace entangle::server
