#pragma once

#include "client/replica/replica.hpp"
#include "client/session/client_session.hpp"
#include "protocol/notices.hpp"
#include "world/entity_table.hpp"
#include "world/event_log.hpp"
#include "world/observer.hpp"

namespace entangle::client {

/// The game's messages on a client: queues those going out, and turns those coming in into events,
/// once the entities that they name are as new as they are, and the view tick has reached them.
class ClientMessages final : ClientSession::MessageListener {
public:
    /// Hears what the servers of a mesh say to the client itself.
    class NoticeListener {
    public:
        virtual void take_notice(const protocol::Notice& notice) = 0;

    protected:
        ~NoticeListener() = default;
    };

    ClientMessages(const world::EntityTable& entities, world::EventLog& events,
                   const world::Observers& observers, const Replica& replica,
                   ClientSession& session, const ClientLimits& limits)
        : entities_{&entities},
          events_{&events},
          observers_{&observers},
          replica_{&replica},
          session_{&session},
          max_deferred_{limits.max_buffered_bytes, "ClientLimits::max_buffered_bytes"} {
        session.set_message_listener(*this);
    }

    /// Starts over on a new server.
    void start() { deferred_ = {}; }
    void set_notice_listener(NoticeListener& listener) { notices_ = &listener; }
    /// Has each later reliable message go to `other` too, unless that is null. They then go in
    /// order on both, so that a count tells which of them a server has had.
    void copy_to(connection::Outbox* other) { copy_ = other; }
    /// For a change of server, whose snapshots have other numbers.
    void forget_awaited() { deferred_.forget_awaited(); }
    Result<> send(detail::AnyValue message);
    /// Fails only if too much is deferred. A malformed message is counted and dropped.
    Result<> receive(Bytes bytes) override;
    /// Raises the events of the deferred messages that need wait no longer.
    void deliver_until(double view_tick);

private:
    void deliver_all() override;
    /// These two put `encoded_` into the other side's schema. The second returns false if the
    /// client has no such message.
    Result<> adapt_leaving(mapping::Adaptation& adaptation, std::size_t max_bytes);
    bool adapt_arriving(mapping::Adaptation& adaptation);
    [[nodiscard]] bool has_named_states(const EncodedMessage& message) const;
    void deliver(EncodedMessage& message) {
        events_->add_message(*message.type, ClientId::none, message.value);
    }

    const world::EntityTable* entities_;
    world::EventLog* events_;
    const world::Observers* observers_;
    const Replica* replica_;
    ClientSession* session_;
    NoticeListener* notices_ = nullptr;
    connection::Outbox* copy_ = nullptr;
    connection::Limit max_deferred_;
    DeferredMessages deferred_;
    /// The message being sent or received. It is a member so that its buffers are reused.
    EncodedMessage encoded_;
    schema::Value adapted_;
    std::vector<std::pair<NetRef, SnapshotNumber>> awaited_;
    schema::Codec codec_;
    wire::BitWriter out_;
};

} // namespace entangle::client
