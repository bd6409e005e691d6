#pragma once

#include "server/messages/server_messages.hpp"
#include "server/send/sender.hpp"

namespace entangle::server {

/// Ends sessions at the game's wish, after the messages that it has sent them.
class Departures {
public:
    Departures(SessionTable& sessions, ServerMessages& messages, Sender& sender,
               Transport& transport, Duration send_interval)
        : sessions_{&sessions},
          messages_{&messages},
          sender_{&sender},
          transport_{&transport},
          send_interval_{send_interval} {}

    /// With no patience, the messages are sent once and the session ends now.
    void kick(Session& session, const Error& reason, Duration patience);
    void stop(const Error& reason, Duration patience);
    /// Ends the sessions whose messages have arrived, or whose time is up.
    void update();

private:
    void finish(Session& session);

    SessionTable* sessions_;
    ServerMessages* messages_;
    Sender* sender_;
    Transport* transport_;
    Duration send_interval_;
    std::vector<ClientId> departing_;
};

} // namespace entangle::server
