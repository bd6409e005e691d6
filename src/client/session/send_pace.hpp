#pragma once

#include "base/allowance.hpp"
#include "protocol/handshake.hpp"

namespace entangle::client {

/// Keeps what a client sends within the rates that its server allows. It uses only part of the
/// server's burst of one second, and leaves the rest for datagrams that the path bunches up.
class SendPace {
public:
    /// The bursts: for a further packet in one send, which must leave room for the first packets of
    /// later sends; for a first packet and for messages; and for all that goes just before leaving.
    static constexpr Duration further_burst = std::chrono::milliseconds{250};
    static constexpr Duration usual_burst = std::chrono::milliseconds{500};
    static constexpr Duration last_burst = std::chrono::milliseconds{900};

    SendPace() = default;
    /// A path may repeat datagrams, so they keep to half of the limit unless the ticks need more.
    SendPace(const protocol::Welcome& terms, std::uint32_t tick_rate)
        : datagram_rate_{std::clamp(1.25 * tick_rate, 0.5 * terms.max_datagrams_per_second,
                                    margin * terms.max_datagrams_per_second)},
          message_rate_{margin * terms.max_messages_per_second} {}

    [[nodiscard]] bool allows_datagram(Time now, Duration burst) const {
        return datagrams_.left(datagram_rate_, now, burst) > 0;
    }
    [[nodiscard]] std::size_t messages_left(Time now, Duration burst) const {
        return messages_.left(message_rate_, now, burst);
    }
    /// Notes a datagram that began this many messages.
    void sent(std::size_t messages, Time now) {
        datagrams_.take(1, datagram_rate_, now);
        messages_.take(messages, message_rate_, now);
    }

private:
    /// The client's clock may run faster than the server's.
    static constexpr double margin = 0.95;

    double datagram_rate_ = 1;
    double message_rate_ = 1;
    base::Allowance datagrams_;
    base::Allowance messages_;
};

} // namespace entangle::client
