#pragma once

#include "base/pauses.hpp"
#include "client/session/send_pace.hpp"
#include "connection/connection.hpp"

namespace entangle::client {

/// Writes a client's packets on one `Connection`, and learns which of their payloads arrive.
class PacketSender {
public:
    /// The transport and the connection must outlive the sender.
    PacketSender(Transport& transport, connection::Connection& connection,
                 const protocol::Welcome& terms, std::uint32_t tick_rate);

    /// Follows a connection that has been moved.
    void rebind(connection::Connection& connection) { connection_ = &connection; }

    /// See `ClientSession::send`.
    void send(PeerId peer, const wire::BitWriter& payload, std::uint64_t mark, Time now);
    /// Sends every waiting message that the server's limits allow, whatever the budget.
    void send_last(PeerId peer, Time now);
    /// Notes that a packet has come, which the next must acknowledge.
    void heard() { has_news_ = true; }

    /// Passes the server's acknowledgements on to the outbox and to `delivered`.
    void take_outcomes();
    /// The marks of the payloads that have arrived, for the caller to pop.
    [[nodiscard]] base::Ring<std::uint64_t>& delivered() { return delivered_; }

private:
    struct Packet {
        /// Null for a packet with messages only.
        const wire::BitWriter* payload = nullptr;
        std::uint64_t mark = 0;
        /// The bytes that the packet may take beyond its payload.
        std::size_t budget = 0;
        std::size_t max_messages = 0;
    };

    [[nodiscard]] bool is_worth_sending(const wire::BitWriter& payload, Time now) const;
    /// Returns the packet's size, or 0 if it had no payload and no message fitted.
    std::size_t send_packet(PeerId peer, const Packet& packet, Time now);

    Transport* transport_;
    connection::Connection* connection_;
    Duration tick_;
    SendPace pace_;
    base::SteadySpacing spacing_;
    /// When `send` was last called, and when it last sent.
    std::optional<Time> last_call_;
    std::optional<Time> last_sent_;
    bool has_news_ = true;
    wire::BitWriter out_;
    /// For each packet in flight, the mark of its payload, or 0.
    base::Ring<std::uint64_t> marks_;
    base::Ring<std::uint64_t> delivered_;
};

} // namespace entangle::client
