#pragma once

#include "replication/replicator.hpp"
#include "session/lobby.hpp"
#include "session/tap.hpp"
#include "world/lifecycle.hpp"

namespace entangle::session {

/// A server's messages: routes those going out, and vets those coming in.
class Post {
public:
    Post(Lobby& lobby, replication::Replicator& replicator, world::Lifecycle& lifecycle,
         const ServerLimits& limits, std::size_t max_datagram);

    Result<> queue(const detail::Addressees& recipients, detail::AnyValue message);
    /// Queues a recorded message for all clients.
    void replay(Letter letter);
    /// Before a frame: notes who saw the entities that are about to go.
    void note_last_observers();
    /// After a frame: hands messages to their connections, as far as the entities they name are
    /// there.
    void route(const Taps& taps);
    /// Raises events for the messages that a session has completed.
    Result<> receive(Session& session);
    /// Nulls the references to entities that the client cannot see.
    void hide_unseen(const Session& session, schema::Value& value) const;

private:
    struct Pending {
        detail::Addressees recipients;
        Letter letter;
        std::vector<entt::entity> entities;
        /// The life whose observers are meant, if the entity had one at the call.
        NetRef observed;
        bool observers_known = false;
        std::vector<ClientId> observers;
    };

    void list_observers(Pending& pending) const;
    void distribute(Pending& pending);
    void hand_over(Session* session, const Letter& letter);
    [[nodiscard]] bool is_ready(const Session& session, const Letter& letter) const;
    void push(Session& session, const Letter& letter);

    Lobby* lobby_;
    replication::Replicator* replicator_;
    world::Lifecycle* lifecycle_;
    const ServerLimits* limits_;
    std::size_t max_datagram_;
    /// Systems may send from several threads.
    std::mutex mutex_;
    base::Ring<Pending> pending_;
    /// Clients with held messages, and clients whose queue has passed its limit.
    std::vector<ClientId> holding_;
    std::vector<ClientId> overfull_;
    schema::Codec codec_;
    Letter letter_;
    wire::BitWriter out_;
};

} // namespace entangle::session
