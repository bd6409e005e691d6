#pragma once

#include "server/messages/last_watchers.hpp"
#include "server/sessions/session_table.hpp"

namespace entangle::server {

/// Puts messages into clients' outboxes. References to entities that the client cannot see become
/// null.
///
/// A message waits here until the client has the entities that it names. If their state may be
/// older than the message, it waits for that at the client, which costs no round trip. Meanwhile
/// those entities go first in the budget.
class MessageSender {
public:
    MessageSender(SessionTable& sessions, Scopes& scopes, const ServerLimits& limits,
                  std::size_t max_datagram)
        : sessions_{&sessions},
          scopes_{&scopes},
          max_queued_{limits.max_queued_bytes, "ServerLimits::max_queued_bytes"},
          max_datagram_{max_datagram} {}

    /// Tell it of the entities that a snapshot removes, before it does.
    [[nodiscard]] LastWatchers& last_watchers() { return last_watchers_; }

    // For each snapshot, between the update of the scopes and the writing of packets.
    /// Sends the deferred messages whose entities have arrived.
    void begin();
    /// Does nothing for a session that is null or has not joined.
    void send(Session* session, const EncodedMessage& message);
    /// Hurries what messages wait for, and expels the clients that are too far behind.
    void end();

    // At any time, for a client that is leaving. These wait for no entity.
    void send_deferred_now(Session& session);
    void send_now(Session& session, const EncodedMessage& message);

private:
    /// Returns false, and hurries the entities, if the client lacks any that the message names.
    bool has_entities(const Session& session, const EncodedMessage& message);
    void write(const Session& session, const EncodedMessage& message);
    void write_awaited(Session& session, const EncodedMessage& message);
    void push(Session& session, const EncodedMessage& message);
    void send_with_awaited(Session& session, const EncodedMessage& message);
    void hurry_awaited(Session& session);
    void follow(const Session& session);

    SessionTable* sessions_;
    Scopes* scopes_;
    connection::Limit max_queued_;
    std::size_t max_datagram_;
    LastWatchers last_watchers_{*scopes_};
    /// The clients with messages that wait, here or there, and those to expel.
    std::vector<ClientId> waiting_;
    std::vector<ClientId> overfull_;
    std::vector<SnapshotNumber> awaited_;
    wire::BitWriter out_;
};

} // namespace entangle::server
