#pragma once

#include "protocol/handshake.hpp"
#include "schema/catalog.hpp"

namespace entangle::server {

/// Sends the server's schema, in pieces, to the clients that ask for it. It holds only what a
/// client is sent: no saved component, and no local archetype.
class SchemaSender {
public:
    /// How far one client has come.
    struct Progress {
        /// The pieces that it has said it has, and those that it has been sent.
        std::uint32_t held = 0;
        std::uint32_t sent = 0;
    };

    SchemaSender(Transport& transport, const schema::Catalog& catalog)
        : transport_{&transport}, catalog_{&catalog} {}

    /// Calls `on_sent(bytes)` for each datagram.
    void send(PeerId peer, bool may_adapt, const protocol::SchemaRequest& request,
              Progress& progress, const std::function<void(std::size_t)>& on_sent);

private:
    Transport* transport_;
    const schema::Catalog* catalog_;
    /// Empty until the first client asks.
    std::vector<std::byte> stored_;
};

} // namespace entangle::server
