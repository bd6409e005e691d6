#pragma once

#include "base/pauses.hpp"
#include "server/send/load_control.hpp"
#include "server/send/packet_writer.hpp"

namespace entangle::server {

/// A client that has been sent nothing for this long gets an interim packet.
inline constexpr Duration interim_interval = std::chrono::milliseconds{250};

/// Writes a snapshot's packets, on as many threads as the executor has, and sends them. When there
/// is no time to serve all clients, they take turns.
class Sender {
public:
    Sender(Scopes& scopes, const SharedRecords& shared, std::size_t max_datagram,
           Executor& executor, LoadControl& load)
        : scopes_{&scopes},
          load_{&load},
          writers_{executor, {scopes, shared, max_datagram}},
          interim_writer_{scopes, shared, max_datagram} {}

    /// Decides whom the send serves. It is the only step that asks `LoadControl`.
    void choose_turns(std::span<Session* const> sessions, Time now);
    void write(std::span<Session* const> sessions, Time now);
    /// Hands the packets to the transport, in an order that does not depend on the threads.
    void send(Transport& transport);

    /// Keeps in touch with the clients that no snapshot has gone to lately.
    void send_interim(std::span<Session* const> sessions, Transport& transport, Time now);
    /// Sends all of a client's waiting messages once, whatever its budget.
    void send_last(Session& session, Transport& transport, Time now);

    /// Which shared records the clients could have used, as a mean over the last few sends.
    [[nodiscard]] Demand& demand() { return demand_; }
    [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }
    [[nodiscard]] std::uint64_t sends() const { return sends_; }
    [[nodiscard]] std::uint64_t sends_skipped() const { return sends_skipped_; }

private:
    /// A session's `Interest::locality`, and its index.
    using Turn = std::pair<std::uint32_t, std::uint32_t>;

    void arrange(std::span<Session* const> sessions);
    /// The next `count` sessions in rotation, in the order of `order_`.
    std::span<const Turn> take_turns(std::span<Session* const> sessions, std::size_t count);
    void prefetch(std::span<Session* const> sessions, std::span<const Turn> coming) const;

    Scopes* scopes_;
    LoadControl* load_;
    base::Workers<PacketWriter> writers_;
    PacketWriter interim_writer_;
    Demand demand_;
    /// Clients that stand close together are written one after another, as they read the same rows.
    std::vector<Turn> order_;
    std::vector<Turn> turns_;
    /// Of the send under way: its clients, and how many send intervals it stands for.
    std::span<const Turn> chosen_;
    double intervals_ = 1;
    /// The rotation goes on from the first session with at least this id.
    ClientId next_turn_{};
    base::SteadySpacing spacing_;
    SnapshotNumber written_ = 0;
    /// Until then, no client can be due an interim packet.
    Time next_interim_ = Time::min();
    std::uint64_t sends_ = 0;
    std::uint64_t sends_skipped_ = 0;
    std::uint64_t bytes_sent_ = 0;
};

} // namespace entangle::server
