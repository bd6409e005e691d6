#pragma once

#include "addons/mesh/clients/client_relay.hpp"
#include "addons/mesh/clients/residents.hpp"
#include "addons/mesh/links/links.hpp"

namespace entangle::mesh {

/// The former server's side of a crossing: has a client connect to the next server, waits until it
/// is ready there, and lets it go.
class Redirects {
public:
    Redirects(const Context& context, Links& links, Residents& residents, const ClientRelay& relay)
        : context_{context}, links_{&links}, residents_{&residents}, relay_{&relay} {}

    /// Starts or goes on with the client's move. Returns whether it can be handed off now. If the
    /// server `is_urgent`, a client that takes too long goes without a second connection.
    bool prepare(ClientId client, RunId to, bool is_urgent);
    /// Ends the moves that have not been prepared since the last call.
    void cancel_unprepared();
    /// The server that the client is connecting to, unless that has taken too long.
    [[nodiscard]] RunId destination(ClientId client) const;
    [[nodiscard]] bool has_move(ClientId client) const { return moves_.contains(client); }
    /// Whether the client is to go, and has not been trying for too long.
    [[nodiscard]] bool is_leaving(ClientId client) const;

    void take(RunId from, const Expecting& expecting);
    void take(Session& session, const protocol::Ready& ready);
    /// For each ordered message of the client's that the game is given.
    void count_message(ClientId client);

    /// The session stays, to deliver what it has been given.
    Passage depart(ClientId client);
    /// The clients that have departed so far are in a checkpoint.
    void committed();
    void update();
    void forget(ClientId client);

private:
    struct Move {
        RunId to{};
        std::uint32_t number = 0;
        /// When it was first wanted, and when this attempt began.
        Time wanted{};
        Time begun{};
        bool is_prepared = true;
        bool is_redirected = false;
        std::optional<protocol::Ready> ready{};
        /// The client's messages since `ready`, of which the next server has copies.
        std::uint64_t used = 0;
        /// The next server will not send it these messages, so this one must.
        Cut missed{};
    };

    struct Leaver {
        /// Set once the hand-off is in a checkpoint.
        std::optional<Time> committed{};
        bool is_released = false;
    };

    void begin(Session& session, Move& move);
    void cancel(ClientId client, Move& move);
    [[nodiscard]] std::optional<server::InputBuffer::Used> used_if_ready(ClientId client,
                                                                         const Move& move) const;

    Context context_;
    Links* links_;
    Residents* residents_;
    const ClientRelay* relay_;
    std::map<ClientId, Move> moves_;
    std::map<ClientId, Leaver> leavers_;
    /// By server: the clients that have been sent there, and are not ready.
    std::map<RunId, int> connecting_;
    std::uint32_t last_number_ = 0;
};

} // namespace entangle::mesh
