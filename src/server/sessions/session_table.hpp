#pragma once

#include "base/pauses.hpp"
#include "protocol/inputs.hpp"
#include "server/sessions/arrival_queue.hpp"
#include "server/sessions/client_roll.hpp"
#include "server/sessions/join_answers.hpp"
#include "server/sessions/pending_peers.hpp"
#include "server/sessions/session.hpp"
#include "world/tick_rate.hpp"

#include <entangle/server.hpp>

#include <random>

namespace entangle::server {

/// A server's sessions: joining, admission, interruption, resumption and leaving.
class SessionTable final : TransportListener {
public:
    /// What the rest of the server hears of its sessions.
    class Listener {
    public:
        /// Returns the new viewer.
        virtual interest::ViewerIndex joined(ClientId client) = 0;
        /// A packet was accepted, with these inputs, and the inbox may have messages. An error ends
        /// the session.
        virtual Result<> accepted(Session& session, InputPacket& inputs) = 0;
        virtual void left(const Session& session) = 0;
        /// A client would resume a session that is not here. The listener may `expect` it, or give
        /// the address of a server that knows more. With an empty address, the client is to wait.
        virtual std::optional<std::string> locate(const Join& /*join*/) { return {}; }

    protected:
        ~Listener() = default;
    };

    /// Clients get the ids above `last_client`. Every reference must outlive the table.
    SessionTable(Transport& transport, const schema::Catalog& catalog,
                 const ServerSettings& settings, const Cadence& cadence, world::EventLog& events,
                 Listener& listener, ClientId last_client = {})
        : transport_{&transport},
          catalog_{&catalog},
          settings_{&settings},
          cadence_{&cadence},
          listener_{&listener},
          last_client_{to_number(last_client)},
          roll_{events} {
        transport.disable_timeout();
    }

    /// Receives, and acts on timeouts. `tick` is the last that the server has stepped.
    void update(Time now, Tick tick);

    Result<> admit(ClientId client);
    Result<> refuse(ClientId client, std::string reason);
    /// Ends a session for good, and tells both sides why.
    void expel(Session& session, const Error& reason);
    /// Whoever presents the token for a while is told the reason.
    void revoke(const ResumeToken& token, const Error& reason);
    /// Turns away all who have yet to join, now and later. Sessions can still resume.
    void stop_admitting(const Error& reason);
    /// The same for a server whose world goes on elsewhere: a client that looks for its session
    /// here may go on looking.
    void start_draining(const Error& reason) {
        is_draining_ = true;
        stop_admitting(reason);
    }
    [[nodiscard]] bool has_stopped() const { return stopped_ && !is_draining_; }
    /// As `stop_admitting`, and expels everyone.
    void stop(const Error& reason);
    /// Closes the peers that were kept in case they missed their farewell.
    void close_all() { pending_.close_all(); }

    // For a mesh. None of these raises an event.

    /// Makes a session that is not resident, and that waits to be resumed with its `token`. It
    /// drops any that the client has.
    Session& expect(ClientId client);
    void set_resident(Session& session, bool is_resident) {
        roll_.set_resident(session, is_resident);
    }
    /// Ends a session without a word to the client.
    void drop(Session& session);
    /// New clients get the ids from `first` up to `end`.
    void set_ids(std::uint32_t first, std::uint32_t end) {
        last_client_ = first - 1;
        max_client_ = end - 1;
    }
    [[nodiscard]] std::uint32_t ids_left() const {
        return max_client_ - std::min(last_client_, max_client_);
    }

    /// Keeps the ids up to this one from being given to clients.
    void reserve(ClientId last) { last_client_ = std::max(last_client_, to_number(last)); }

    [[nodiscard]] ClientId last_client() const { return ClientId{last_client_}; }
    [[nodiscard]] Session* find(ClientId client) const;
    /// Null also for a client that is on another server of a mesh.
    [[nodiscard]] Session* find_resident(ClientId client) const;
    [[nodiscard]] Result<Session*> find_joined(ClientId client) const;
    /// In the order of their ids.
    [[nodiscard]] std::span<Session* const> all() const { return sessions_; }
    [[nodiscard]] std::span<const ClientId> clients() const { return roll_.clients(); }
    [[nodiscard]] std::uint64_t foreign_datagrams() const { return foreign_datagrams_; }
    [[nodiscard]] Time now() const { return now_; }

private:
    /// A session that was ended on purpose, in case its client missed that and tries to resume.
    struct Expulsion {
        ResumeToken token;
        Error reason;
        Time expiry{};
    };

    void connected(PeerId peer) override;
    void received(PeerId peer, Bytes datagram) override;
    void disconnected(PeerId peer, const Error& reason) override;

    /// Takes the datagrams that were held back, but for the last `kept`.
    void take_arrivals(std::size_t kept = 0);
    void take_datagram(PeerId peer, Bytes datagram);
    void from_pending(PeerId peer, Bytes datagram);
    void from_session(Session& session, Bytes datagram);
    /// Returns false if the session has passed the limit, and is gone.
    bool charge(Session& session, base::Allowance& allowance, std::size_t amount,
                const connection::Limit& limit);
    void take_control(Session& session, const Control& control);
    void take_packet(Session& session, Bytes datagram);
    /// Refuses a join, resumes a session, or starts a new one.
    void take_join(PeerId peer, const Join& join);
    /// Returns false if the token is of no session that is or lately was here.
    bool resume(PeerId peer, const ResumeToken& token);
    /// Asks the listener where the session is. Returns false if it is nowhere.
    bool refer(PeerId peer, const Join& join);
    Session& add(ClientId id);
    void attach(Session& session, PeerId peer);
    void detach(Session& session);
    void interrupt(Session& session, const Error& reason);
    void remove(Session& session, const Error& reason);
    void check_timeouts(Session& session);
    [[nodiscard]] Result<Session*> find_asking(ClientId client) const;
    [[nodiscard]] Error full() const;

    Transport* transport_;
    const schema::Catalog* catalog_;
    const ServerSettings* settings_;
    const Cadence* cadence_;
    Listener* listener_;
    Tick tick_{};
    Time now_{};
    base::ListeningClock listening_{world::TickRate{catalog_->tick_rate}.span_of(1)};
    std::optional<Error> stopped_;
    bool is_draining_ = false;
    std::uint32_t last_client_;
    std::uint32_t max_client_ = ~std::uint32_t{0};
    std::uint64_t foreign_datagrams_ = 0;
    std::random_device entropy_;

    entt::dense_map<ClientId, std::unique_ptr<Session>> by_id_;
    entt::dense_map<PeerId, Session*> by_peer_;
    PendingPeers pending_{*transport_};
    std::vector<Session*> sessions_;
    ClientRoll roll_;
    base::Ring<Expulsion> expulsions_;
    JoinAnswers answers_{*transport_, *catalog_, *settings_, *cadence_, listening_};
    ArrivalQueue arrivals_;
    InputPacket inputs_;
};

} // namespace entangle::server
