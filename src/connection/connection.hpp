#pragma once

#include "connection/inbox.hpp"
#include "connection/outbox.hpp"
#include "connection/rate_control.hpp"

#include <entangle/statistics.hpp>

namespace entangle::connection {

/// One end of a stream of numbered packets, each a header, message fragments and then a payload
/// that is the caller's. It outlives any one transport connection, which is how a session resumes.
class Connection {
public:
    struct Settings {
        Duration send_interval{};
        /// How often to acknowledge when no reliable message asks for it sooner.
        Duration ack_interval{};
        Inbox::Limits limits;
    };

    /// What a packet starts with. An acknowledgement follows if it `acknowledges`.
    struct Header {
        std::uint64_t truncated_sequence = 0;
        /// How many of the packets before it have a fate unknown to their sender.
        std::uint32_t unsettled = 0;
        bool acknowledges = false;

        static Header read(wire::BitReader& in);
    };

    /// A packet that has been read up to its payload.
    struct Arrival {
        Sequence sequence = 0;
        /// Our packet that the peer last knew the fate of, as we reported it.
        Receipts::Receipt echo;
    };

    explicit Connection(const Settings& settings)
        : ack_interval_{settings.ack_interval},
          rate_{settings.send_interval},
          inbox_{settings.limits} {}

    /// Writes the header of the next packet. `outbox().write` comes next.
    void begin_packet(wire::BitWriter& out, Time now);
    void end_packet(std::size_t bytes, Time now);
    [[nodiscard]] Sequence next_sequence() const {
        return settled_ + static_cast<Sequence>(flights_.size()) + 1;
    }
    [[nodiscard]] std::size_t unsettled() const { return flights_.size(); }
    /// A bound on the header and the empty fragment list of a further packet in this send.
    static constexpr std::size_t max_further_header_bits = 1 + sequence_bits + 27 + 1 + 1;
    /// The bytes that this send may use, under a cap if that is not 0.
    std::size_t take_budget(std::size_t cap, Time now);
    /// Whether so much is unacknowledged that only empty packets should be sent.
    [[nodiscard]] bool stalled() const { return flights_.size() > max_unsettled / 4; }
    /// Whether packet numbers would become ambiguous, so that the connection must end.
    [[nodiscard]] bool exhausted() const { return flights_.size() >= max_unsettled / 2; }

    /// Reads a packet's header and fragments, and changes nothing but counters.
    std::optional<Arrival> open(wire::BitReader& in);
    /// Takes in the packet last opened, once its payload is known to be sound.
    Result<> accept(const Arrival& arrival, Bytes packet, std::uint32_t tag, Time now);
    void count_malformed() { ++statistics_.datagrams_malformed; }
    void count_stale() { ++statistics_.datagrams_stale; }

    /// Calls `on_fate(delivered)` for each packet whose fate has become known, in order.
    template <typename OnFate>
    void settle(const OnFate& on_fate) {
        for (; settled_ < known_; flights_.pop()) {
            const bool delivered = !flights_.front().lost;
            outbox_.settle(++settled_, delivered);
            on_fate(delivered);
        }
    }

    void prefetch() const { flights_.prefetch(); }
    [[nodiscard]] Outbox& outbox() { return outbox_; }
    [[nodiscard]] const Outbox& outbox() const { return outbox_; }
    [[nodiscard]] Inbox& inbox() { return inbox_; }
    [[nodiscard]] RateControl& rate() { return rate_; }
    [[nodiscard]] const Receipts& receipts() const { return receipts_; }
    [[nodiscard]] ConnectionStatistics statistics() const;

private:
    struct Flight {
        Time sent{};
        std::uint32_t bytes = 0;
        bool lost = false;
    };

    Flight& flight(Sequence sequence) {
        return flights_[static_cast<std::size_t>(sequence - settled_ - 1)];
    }
    void take_acknowledgement(Time now);

    Duration ack_interval_;
    Time next_ack_ = Time::min();
    Time next_tidying_ = Time::min();
    /// Packets up to `known_` have a fate, and up to `settled_` it has been acted on.
    Sequence settled_ = 0;
    Sequence known_ = 0;
    base::Ring<Flight> flights_{32};
    Receipts receipts_;
    RateControl rate_;
    ConnectionStatistics statistics_;
    Outbox outbox_;
    Inbox inbox_;
    Acknowledgement opened_ack_;
};

/// Whether a datagram belongs to the handshake rather than to a `Connection`.
[[nodiscard]] inline bool is_control(Bytes datagram) {
    return !datagram.empty() && (datagram[0] & std::byte{1}) != std::byte{0};
}

} // namespace entangle::connection
