#pragma once

#include "server/messages/message_sender.hpp"

namespace entangle::server {

/// How a mesh takes part in routing the game's messages to clients.
class Relay {
public:
    /// Which server's game sent a message, and the message's number among that server's. The origin
    /// is 0 for this server's.
    struct Stamp {
        std::uint32_t origin = 0;
        std::uint64_t serial = 0;
    };

    /// Before a snapshot's messages.
    virtual void begin_routing(MessageSender& sender) = 0;
    /// Before each message goes to its recipients here. For `observers`, `recipients.ref` is set.
    virtual void routing(const detail::Addressees& recipients, const EncodedMessage& message,
                         Stamp stamp) = 0;
    /// Whether a session that `is_crossing` is to be sent that message now.
    virtual bool admits(const Session& session, const EncodedMessage& message) = 0;

protected:
    ~Relay() = default;
};

} // namespace entangle::server
