#pragma once

#include <entangle/time.hpp>

#include <array>
#include <cstdint>
#include <utility>

namespace entangle::connection {

/// Keeps a sender out of step with loss that has a rhythm. What is lost goes again a round trip
/// later, and a steady world fills its packets in the same order in every send. So a link that loses
/// every fifth packet could lose the same message, or the same entities, for ever.
class Dither {
public:
    /// What is kept of a packet until its outcome is taken.
    struct Mark {
        /// Its place in its send, modulo `places`.
        std::uint8_t place : 3 = 0;
        /// How many packets were lost in that place, each in the send that followed the news of the
        /// one before, up to `suspect_retries`. It is likely to carry what they did.
        std::uint8_t retries : 2 = 0;
        bool acknowledges : 1 = false;

        /// Whether to lose this packet too is unlikely to be chance.
        [[nodiscard]] bool is_suspect() const { return retries == suspect_retries; }
    };

    explicit Dither(Duration send_interval) : send_interval_{send_interval} {}

    /// `intervals` is how many send intervals the send stands for.
    void begin_send(double intervals) {
        last_count_ = std::exchange(count_, 0);
        retries_ = std::exchange(next_retries_, {});
        if (lossy_sends_ > 0 || is_holding_) [[unlikely]] {
            advance(intervals);
        }
    }
    Mark mark_packet(bool acknowledges) {
        const std::size_t place = count_++ % places;
        return {static_cast<std::uint8_t>(place & 7U),
                static_cast<std::uint8_t>(retries_[place] & 3U), acknowledges};
    }

    /// Whether the news of a suspect packet's loss should wait for a later send. `early` is the
    /// time from that packet to the next that arrived: so much later, its retry would have too.
    bool holds_back(Duration early);
    void lost(Mark mark);

    /// True in about a third of sends while packets are being lost, and with no period.
    [[nodiscard]] bool is_offbeat() const { return is_offbeat_; }
    /// Whether this send should begin with an empty packet, which moves all later ones along.
    [[nodiscard]] bool wants_spacer() const { return wants_spacer_; }

private:
    static constexpr std::size_t places = 8;
    static constexpr int suspect_retries = 2;

    void advance(double intervals);

    Duration send_interval_;
    /// What is left of the wait, while `is_holding_`.
    Duration hold_{};
    /// By place, for this send and for the next.
    std::array<std::uint8_t, places> retries_{};
    std::array<std::uint8_t, places> next_retries_{};
    /// The packets of this send and of the last.
    std::uint32_t count_ = 0;
    std::uint32_t last_count_ = 0;
    std::uint16_t phase_ = 0;
    /// The sends until the last loss is forgotten.
    int lossy_sends_ = 0;
    bool is_holding_ = false;
    /// A suspect packet has been lost, and loss has not stopped since.
    bool is_in_step_ = false;
    bool is_offbeat_ = false;
    bool wants_spacer_ = false;
};

} // namespace entangle::connection
