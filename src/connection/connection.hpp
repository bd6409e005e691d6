#pragma once

#include "connection/dither.hpp"
#include "connection/inbox.hpp"
#include "connection/outbox.hpp"
#include "connection/rate_control.hpp"

#include <entangle/statistics.hpp>

namespace entangle::connection {

/// All of a packet before its payload, as read from the wire.
struct Envelope {
    std::uint64_t truncated_sequence = 0;
    unsigned sequence_width = sequence_bits;
    /// How many earlier packets the sender did not yet know the outcome of.
    std::uint32_t in_flight = 0;
    /// The bits of the packet that `ack` took. With none, `ack.horizon` is 0.
    std::size_t ack_start = 0;
    std::size_t ack_end = 0;
    std::vector<LocatedFragment> fragments;
    Acknowledgement ack;

    /// `near` is the newest horizon that the reader knows.
    void read(wire::BitReader& in, Sequence near);
};

/// One end of a stream of numbered packets, each an envelope and then the caller's payload. A
/// connection outlives the transport's connections, which is how a session resumes.
class Connection {
public:
    struct Settings {
        Duration send_interval{};
        /// How often to acknowledge when no reliable message asks for it sooner.
        Duration ack_interval{};
        Inbox::Limits limits;
        /// The transport's. An envelope leaves two thirds of it to messages and the payload.
        std::size_t max_datagram = min_budget;
        /// How often this end updates, at least.
        Duration tick{};
    };

    /// A packet that has been read up to its payload.
    struct Arrival {
        Sequence sequence = 0;
        std::uint32_t in_flight = 0;
        /// The horizon that the sender knew when it wrote the packet: its newest packet that we had
        /// acknowledged, as far as it had heard.
        Receipts::Receipt echo;
    };

    explicit Connection(const Settings& settings);

    /// Writes the header of the next packet. `outbox().write` comes next.
    void begin_packet(wire::BitWriter& out, Time now);
    void end_packet(std::size_t bytes, Time now);
    [[nodiscard]] Sequence next_sequence() const {
        return handled_ + static_cast<Sequence>(flights_.size()) + 1;
    }
    /// The packets whose outcome has not been taken yet.
    [[nodiscard]] std::size_t in_flight() const { return flights_.size(); }
    /// The most bits in the envelope of a packet that is not the first of its send.
    static constexpr std::size_t max_further_header_bits = 1 + sequence_bits + 27 + 1 + 1;
    /// Begins a send. Returns the bytes that congestion control allows it, and at most `cap` unless
    /// that is 0. `intervals` is how many send intervals this send stands for.
    std::size_t begin_send(std::size_t cap, Time now, double intervals = 1);
    /// Whether so much is unacknowledged that only empty packets should be sent.
    [[nodiscard]] bool stalled() const { return flights_.size() > max_busy_in_flight; }
    /// Whether the peer has acknowledged nothing for so long that the connection must end.
    [[nodiscard]] bool exhausted() const {
        return flights_.size() >= max_in_flight - 1000 ||
               unanswered_sends_ >= max_unanswered_sends_;
    }

    /// Reads a packet's envelope, and changes nothing but counters.
    std::optional<Arrival> open(wire::BitReader& in);
    /// Takes in the packet last opened, once its payload is known to be sound. `user_data` comes
    /// back in the `echo` of later arrivals.
    Result<> accept(const Arrival& arrival, Bytes packet, std::uint32_t user_data, Time now);
    /// Has the next packet carry an acknowledgement.
    void acknowledge_soon() { next_ack_ = Time::min(); }
    /// Whether losses come faster than one acknowledgement a send can report them. A further
    /// packet should then follow, after `acknowledge_soon`.
    [[nodiscard]] bool owes_acknowledgement() const { return receipts_.is_behind(); }
    void count_malformed() { ++statistics_.datagrams_malformed; }
    void count_stale() { ++statistics_.datagrams_stale; }

    /// Calls `on_outcome(delivered)` for each packet whose outcome has become known, in order. A
    /// loss may be held back for a few sends; see `Dither`.
    template <typename OnOutcome>
    void take_outcomes(const OnOutcome& on_outcome) {
        for (bool delivered = true; handled_ < known_; flights_.pop()) {
            const bool is_in_gap = !delivered;
            delivered = flights_.front().outcome == Outcome::delivered;
            if (!delivered && !is_in_gap && !take_gap()) {
                return;
            }
            outbox_.take_outcome(++handled_, delivered);
            on_outcome(delivered);
        }
    }

    /// How much of this object a packet with no messages reads. The rest is at its end.
    static constexpr std::size_t usual_bytes() {
        return sizeof(Connection) - Outbox::queue_bytes();
    }
    /// These start loading what the object points to.
    void prefetch_sending() const { flights_.prefetch(1); }
    void prefetch_receiving() const {
        flights_.prefetch(1);
        receipts_.prefetch();
    }
    [[nodiscard]] Outbox& outbox() { return outbox_; }
    [[nodiscard]] const Outbox& outbox() const { return outbox_; }
    [[nodiscard]] Inbox& inbox() { return inbox_; }
    [[nodiscard]] RateControl& rate() { return rate_; }
    [[nodiscard]] Dither& dither() { return dither_; }
    [[nodiscard]] const Receipts& receipts() const { return receipts_; }
    [[nodiscard]] ConnectionStatistics statistics() const;

private:
    /// A send starts with at most this many packets in flight, and adds at most twice
    /// `max_full_datagrams`. So its further packets have short numbers.
    static constexpr std::size_t max_busy_in_flight = 12'000;
    static constexpr std::size_t max_full_datagrams = 2'000;

    enum class Outcome : std::uint8_t { unknown, delivered, lost };

    struct Flight {
        Time sent{};
        std::uint32_t bytes = 0;
        Outcome outcome = Outcome::unknown;
        Dither::Mark mark;
        /// How many packets from this one on have an outcome, at least. Repeats skip them.
        std::uint16_t decided = 0;
    };

    Flight& flight(Sequence sequence) {
        return flights_[static_cast<std::size_t>(sequence - handled_ - 1)];
    }
    /// Takes note of the run of lost packets that begins with the oldest, unless it is to wait. It
    /// waits whole, since the peer accepts only a horizon that it has reported.
    bool take_gap();
    void take_acknowledgement(Sequence carrier, Time now);
    /// Gives the outcome to those of these packets that have none.
    void decide(Sequence first, Sequence last, Outcome outcome);
    void report_round_trip();

    Duration send_interval_;
    Duration ack_interval_;
    std::size_t max_datagram_;
    std::int64_t max_unanswered_sends_;
    /// The sends since the horizon last moved. Packets before `next_send_` are part of the last.
    std::int64_t unanswered_sends_ = 0;
    Time next_send_ = Time::min();
    Time next_ack_ = Time::min();
    Time next_tidying_ = Time::min();
    /// Packets up to `known_` have an outcome, and up to `handled_` it has been taken.
    Sequence handled_ = 0;
    Sequence known_ = 0;
    /// The newest horizon heard, and when its packet was sent. It is past `known_` while a stretch
    /// before it is missing.
    Sequence horizon_ = 0;
    Time horizon_sent_{};
    /// The peer's packet with which the horizon last leapt. The short horizons of earlier packets
    /// could be misread.
    Sequence leap_ = 0;
    /// The least round trip seen in the update at `sample_time_`. Acknowledgements that waited for
    /// a late update show longer ones.
    std::optional<Duration> sample_;
    Time sample_time_{};
    base::Ring<Flight> flights_{32};
    Dither dither_;
    /// Whether the packet being written has an acknowledgement.
    bool acknowledges_ = false;
    Receipts receipts_;
    RateControl rate_;
    ConnectionStatistics statistics_;
    Inbox inbox_;
    Envelope opened_;
    Outbox outbox_;
};

/// Whether a datagram belongs to the handshake rather than to a `Connection`.
[[nodiscard]] inline bool is_control(Bytes datagram) {
    return !datagram.empty() && (datagram[0] & std::byte{1}) != std::byte{0};
}

} // namespace entangle::connection
