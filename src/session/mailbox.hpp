#pragma once

#include "session/tap.hpp"
#include "session/uplink.hpp"
#include "world/lifecycle.hpp"

namespace entangle::session {

/// A client's messages: queues those going out, and holds those coming in until their time.
class Mailbox {
public:
    Mailbox(world::Lifecycle& lifecycle, Uplink& uplink, const ClientLimits& limits)
        : lifecycle_{&lifecycle},
          uplink_{&uplink},
          max_held_{limits.max_buffered_bytes, "ClientLimits::max_buffered_bytes"} {}

    Result<> send(detail::AnyValue message);
    Result<> receive(Bytes message, const Taps& taps);
    /// Raises events for the held messages that the timeline has reached.
    void release(double timeline);
    void clear() { held_ = {}; }

private:
    void announce(Letter& letter);

    world::Lifecycle* lifecycle_;
    Uplink* uplink_;
    connection::Limit max_held_;
    HeldLetters held_;
    Letter letter_;
    schema::Codec codec_;
    wire::BitWriter out_;
};

} // namespace entangle::session
