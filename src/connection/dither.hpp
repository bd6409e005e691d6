#pragma once

#include <entangle/time.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <utility>

namespace entangle::connection {

/// Keeps a sender out of step with loss that has a rhythm. What is lost goes again a round trip
/// later, and a steady world fills its packets in the same order in every send. So a link that
/// loses every fifth packet could lose the same message, or the same entities, for ever.
class Dither {
public:
    /// What is kept of a packet until its outcome is taken.
    struct Mark {
        /// Its place in its send, modulo `places`.
        std::uint8_t place : 3 = 0;
        /// How many packets were lost in that place before it, each in the send that followed the
        /// news of the last. It is likely to carry what they did. The count stops at
        /// `most_retries`.
        std::uint8_t retries : 3 = 0;
        bool acknowledges : 1 = false;

        /// Whether to lose this packet too is unlikely to be chance.
        [[nodiscard]] bool is_suspect() const { return retries >= suspect_retries; }
    };

    explicit Dither(Duration send_interval) : send_interval_{send_interval} {}

    void begin_send(Time now) {
        send_time_ = now;
        retries_ = std::exchange(next_retries_, {});
        if (const std::uint32_t packets = std::exchange(packets_, 0); lossy_sends_ > 0) {
            pick_beat(packets);
        }
    }
    Mark mark_packet(bool acknowledges, Time now) {
        last_packet_ = now;
        const std::size_t place = packets_++ % places;
        // A packet between two sends carries no retry.
        const unsigned retries = now == send_time_ ? retries_[place] : 0U;
        return {static_cast<std::uint8_t>(place & 7U), static_cast<std::uint8_t>(retries & 7U),
                acknowledges};
    }

    /// Whether the news that the suspect packet with this mark was lost should wait for a later
    /// send. `early` is the time from that packet to the next that arrived. The news waits for 0, 1
    /// or 2 times that, by the mark's count of retries.
    bool holds_back(Mark mark, Duration early);
    /// Lets no news wait any more, as no later send will come.
    void stop_holding() { may_hold_ = false; }
    void lost(Mark mark);

    /// True in about a third of sends while packets are being lost, and with no period.
    [[nodiscard]] bool is_offbeat() const { return is_offbeat_; }
    /// Whether this send should end with an empty packet, which moves all later ones along.
    [[nodiscard]] bool wants_spacer() const { return wants_spacer_; }

private:
    static constexpr std::size_t places = 8;
    static constexpr int suspect_retries = 2;
    static constexpr int most_retries = 5;

    /// `packets` went since the last send began.
    void pick_beat(std::uint32_t packets);

    Duration send_interval_;
    Time send_time_{};
    Time last_packet_{};
    /// The news that waits is taken once a packet has been sent at this time or later.
    std::optional<Time> held_until_;
    /// By place, for this send and for the next.
    std::array<std::uint8_t, places> retries_{};
    std::array<std::uint8_t, places> next_retries_{};
    std::minstd_rand random_{1};
    std::uint32_t packets_ = 0;
    /// The sends until the last loss is forgotten.
    int lossy_sends_ = 0;
    std::uint16_t phase_ = 0;
    bool may_hold_ = true;
    /// A suspect packet has been lost, and loss has not stopped since.
    bool is_in_step_ = false;
    bool is_offbeat_ = false;
    bool wants_spacer_ = false;
};

} // namespace entangle::connection
