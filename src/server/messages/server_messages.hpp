#pragma once

#include "base/usage.hpp"
#include "server/messages/queue_space.hpp"
#include "server/messages/recipient_index.hpp"
#include "server/messages/relay.hpp"
#include "world/entity_table.hpp"

#include <mutex>

namespace entangle::server {

/// A server's messages: keeps the game's until the next snapshot and finds their recipients, and
/// turns the clients' into events.
class ServerMessages {
public:
    ServerMessages(const world::EntityTable& entities, world::EventLog& events,
                   const world::Observers& observers, SessionTable& sessions, Scopes& scopes,
                   const ServerLimits& limits, std::size_t max_datagram)
        : entities_{&entities},
          events_{&events},
          observers_{&observers},
          sessions_{&sessions},
          scopes_{&scopes},
          limits_{&limits},
          space_{sessions, scopes, limits.max_queued_bytes},
          sender_{sessions, scopes, limits, max_datagram} {}

    /// Any thread may call this.
    Result<> queue(const detail::Addressees& recipients, detail::AnyValue message);
    /// Null for a lone server.
    void set_relay(Relay* relay) { relay_ = relay; }
    /// Queues a message that another server's game has sent.
    void queue_relayed(const detail::Addressees& recipients, const EncodedMessage& message,
                       Relay::Stamp stamp);
    /// Before capture: notes who sees the entities that are ending, where a message names one or
    /// goes to those who see one.
    void note_last_watchers();
    /// After the scopes are updated: hands the queued messages to their recipients' connections.
    void route();

    /// The serial number that the next message will get.
    [[nodiscard]] std::uint64_t next_serial() const { return routed_ + pending_.size(); }
    /// Puts all that waits for a departing client into its outbox, without a snapshot.
    void hand_over(Session& session);
    /// Whether a departing client has all of its reliable messages.
    [[nodiscard]] bool is_drained(const Session& session) const;

    /// Of the messages that wait for the next snapshot.
    [[nodiscard]] bool any_names_an_entity();

    /// Raises an event for each message in the session's inbox.
    void receive(Session& session);
    /// The same for one message.
    void receive(Session& session, const connection::Inbox::Delivery& delivery);

private:
    struct Pending {
        detail::Addressees recipients;
        EncodedMessage message;
        /// The entities that the message's references stand for.
        std::vector<entt::entity> named;
        /// For `Recipients::observers`: the entity's life at the call, and the clients that see it.
        NetRef watched;
        /// The entity had been marked, and had no reference yet.
        bool is_new = false;
        bool watchers_known = false;
        std::vector<ClientId> watchers;
        Relay::Stamp stamp;
    };

    void list_watchers(Pending& pending) const;
    void complete_references(Pending& pending);
    void distribute(Pending& pending);
    void index_pending(std::size_t count);
    [[nodiscard]] bool is_recipient(const Session& session, const Pending& pending) const;

    const world::EntityTable* entities_;
    world::EventLog* events_;
    const world::Observers* observers_;
    SessionTable* sessions_;
    Scopes* scopes_;
    const ServerLimits* limits_;
    Relay* relay_ = nullptr;
    QueueSpace space_;
    MessageSender sender_;
    /// The newest snapshot at the last `note_last_watchers`.
    SnapshotNumber noted_ = ~SnapshotNumber{0};

    /// Guards the queue against systems that send from several threads.
    std::mutex mutex_;
    base::Ring<Pending> pending_;
    bool any_names_an_entity_ = false;
    /// Of the first `indexed_` pending messages. It is made only if a client departs.
    std::optional<RecipientIndex> index_;
    std::size_t indexed_ = 0;
    base::Usage usage_;
    /// How many messages have been routed, which is the serial number of the first that is pending.
    std::uint64_t routed_ = 0;
    schema::Codec codec_;
    EncodedMessage received_;
};

} // namespace entangle::server
