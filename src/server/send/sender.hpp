#pragma once

#include "server/send/packet_writer.hpp"

namespace entangle::server {

/// Writes a snapshot's packets for all clients, on as many threads as the executor has, and sends
/// them.
class Sender {
public:
    Sender(Scopes& scopes, const SharedRecords& shared, std::size_t max_datagram,
           Executor& executor)
        : scopes_{&scopes}, writers_{executor, {scopes, shared, max_datagram}} {}

    void write(std::span<Session* const> sessions, Time now);
    /// Hands the packets to the transport, in an order that does not depend on the threads.
    void send(Transport& transport);

    /// Which shared records the clients could have used in the last send.
    [[nodiscard]] Demand& demand() { return demand_; }
    [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }

private:
    /// A session's `Interest::locality`, and its index.
    using Turn = std::pair<std::uint32_t, std::uint32_t>;

    void arrange(std::span<Session* const> sessions);
    void prefetch(std::span<Session* const> sessions, std::span<const Turn> coming) const;

    const Scopes* scopes_;
    base::Workers<PacketWriter> writers_;
    Demand demand_;
    /// Clients that stand close together are written one after another, as they read the same rows.
    std::vector<Turn> order_;
    SnapshotNumber written_ = 0;
    std::uint64_t bytes_sent_ = 0;
};

} // namespace entangle::server
