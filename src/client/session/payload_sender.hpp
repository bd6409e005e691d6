#pragma once

#include "client/prediction/input_sender.hpp"
#include "client/session/client_session.hpp"
#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

/// Decides when a client sends a packet, writes its payload, and passes on which payloads arrived.
class PayloadSender {
public:
    PayloadSender(const world::EntityTable& entities, ClientSession& session,
                  ClientTimeline& timeline, InputSender& inputs, CommandOutbox& commands)
        : entities_{&entities},
          session_{&session},
          timeline_{&timeline},
          inputs_{&inputs},
          commands_{&commands} {}

    /// Starts over on a new server.
    void start();
    /// Goes on with the payloads that the sender of another connection has in flight.
    void take_over(PayloadSender& next) {
        first_mark_ = next.first_mark_;
        sent_ = std::move(next.sent_);
    }
    void take_deliveries(Time now);
    /// Inputs go out the moment that a send's worth of them exists. A client with no inputs sends
    /// about as often, by the time.
    void send(Time now);

private:
    /// A payload whose outcome is not known.
    struct Sent {
        /// Its ticks that no earlier payload had.
        Tick first_new{};
        Tick newest{};
        /// From `CommandOutbox::write`.
        std::uint64_t commands = 0;
    };

    [[nodiscard]] bool are_inputs_due();
    [[nodiscard]] std::size_t max_bits() const { return session_->max_datagram() * 8 * 2 / 3; }

    const world::EntityTable* entities_;
    ClientSession* session_;
    ClientTimeline* timeline_;
    InputSender* inputs_;
    /// The inputs' own, unless this sends to the server that the client will change over to.
    CommandOutbox* commands_;
    std::optional<Time> last_send_;
    Time last_update_{};
    Tick last_tick_{};
    /// The newest tick whose gathered inputs have been measured.
    Tick measured_{};
    /// The session's mark for the first of `sent_`.
    std::uint64_t first_mark_ = 1;
    base::Ring<Sent> sent_;
    wire::BitWriter payload_;
};

} // namespace entangle::client
