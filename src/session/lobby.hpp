#pragma once

#include "session/guests.hpp"
#include "session/session.hpp"
#include "world/event_log.hpp"

#include <entangle/server.hpp>

#include <random>

namespace entangle::session {

/// A server's sessions: joining, admission, interruption, resumption and leaving.
class Lobby final : TransportListener {
public:
    /// The rest of the server.
    class Listener {
    public:
        virtual void joined(Session& session) = 0;
        virtual void packet(Session& session, Bytes datagram) = 0;
        virtual void left(Session& session) = 0;

    protected:
        ~Listener() = default;
    };

    struct Parts {
        Transport* transport = nullptr;
        const schema::Catalog* catalog = nullptr;
        const ServerSettings* settings = nullptr;
        replication::Cadence cadence;
        world::EventLog* events = nullptr;
        Listener* listener = nullptr;
    };

    explicit Lobby(const Parts& parts) : parts_{parts} {}

    /// Receives, and acts on timeouts.
    void update(Time now);
    /// A sound packet has come from the session.
    void heard(Session& session);

    Result<> admit(ClientId client);
    Result<> refuse(ClientId client, std::string reason);
    /// Ends a session for good, and tells both sides why.
    void dismiss(Session& session, const Error& reason);
    void stop(const Error& reason);
    /// Closes the peers that were kept in case they missed their farewell.
    void close_all() { guests_.close_all(); }
    /// Clients that join from now on get ids above this.
    void skip_ids_to(ClientId last) { last_client_ = static_cast<std::uint32_t>(last); }

    [[nodiscard]] Session* find(ClientId client) const;
    /// In the order of their ids.
    [[nodiscard]] std::span<Session* const> sessions() const { return sessions_; }
    [[nodiscard]] std::span<const ClientId> clients() const { return clients_; }
    [[nodiscard]] std::uint64_t foreign_datagrams() const { return foreign_datagrams_; }
    [[nodiscard]] Time now() const { return now_; }

private:
    /// A session that was ended on purpose, in case its client missed that and tries to resume.
    struct Dismissal {
        Claim claim;
        Error reason;
        Time expiry{};
    };

    void connected(PeerId peer) override;
    void received(PeerId peer, Bytes datagram) override;
    void disconnected(PeerId peer, const Error& reason) override;

    void from_guest(PeerId peer, Bytes datagram);
    void from_session(Session& session, Bytes datagram);
    void take_join(PeerId peer, const Join& join);
    bool resume(PeerId peer, const Claim& claim);
    void attach(Session& session, PeerId peer);
    void detach(Session& session);
    void answer(Session& session);
    void interrupt(Session& session, const Error& reason);
    void remove(Session& session, const Error& reason);
    void check_timeouts(Session& session);
    [[nodiscard]] Result<Session*> find_asking(ClientId client) const;
    [[nodiscard]] Error full() const;

    Parts parts_;
    Time now_{};
    std::optional<Error> stopped_;
    std::uint32_t last_client_ = 0;
    std::uint64_t foreign_datagrams_ = 0;
    std::random_device entropy_;

    entt::dense_map<ClientId, std::unique_ptr<Session>> by_id_;
    entt::dense_map<PeerId, Session*> by_peer_;
    Guests guests_{*parts_.transport};
    std::vector<Session*> sessions_;
    std::vector<ClientId> clients_;
    base::Ring<Dismissal> dismissals_;
};

} // namespace entangle::session
