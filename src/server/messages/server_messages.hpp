#pragma once

#include "server/messages/message_sender.hpp"
#include "world/entity_table.hpp"

#include <mutex>

namespace entangle::server {

/// A server's messages: keeps the game's until the next snapshot and finds their recipients, and
/// turns the clients' into events.
class ServerMessages {
public:
    ServerMessages(const world::EntityTable& entities, world::EventLog& events,
                   const world::Observers& observers, SessionTable& sessions, const Scopes& scopes,
                   const ServerLimits& limits, std::size_t max_datagram)
        : entities_{&entities},
          events_{&events},
          observers_{&observers},
          sessions_{&sessions},
          scopes_{&scopes},
          limits_{&limits},
          sender_{sessions, scopes, limits, max_datagram} {}

    /// Any thread may call this.
    Result<> queue(const detail::Addressees& recipients, detail::AnyValue message);
    /// Before capture: for each message to those who see an entity that is ending, notes who they
    /// are.
    void note_last_watchers();
    /// After the scopes are updated: hands the queued messages to their recipients' connections.
    void route();

    /// Raises an event for each message in the session's inbox.
    Result<> receive(Session& session);

private:
    struct Pending {
        detail::Addressees recipients;
        EncodedMessage message;
        /// The entities that the message's references stand for.
        std::vector<entt::entity> named;
        /// For `Recipients::observers`: the entity's life at the call, and the clients that see it.
        NetRef watched;
        bool watchers_known = false;
        std::vector<ClientId> watchers;
    };

    void list_watchers(Pending& pending) const;
    void distribute(Pending& pending);

    const world::EntityTable* entities_;
    world::EventLog* events_;
    const world::Observers* observers_;
    SessionTable* sessions_;
    const Scopes* scopes_;
    const ServerLimits* limits_;
    MessageSender sender_;
    /// The newest snapshot at the last `note_last_watchers`.
    SnapshotNumber noted_ = ~SnapshotNumber{0};

    /// Guards the queue against systems that send from several threads.
    std::mutex mutex_;
    base::Ring<Pending> pending_;
    schema::Codec codec_;
    EncodedMessage received_;
};

} // namespace entangle::server
