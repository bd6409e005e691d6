#pragma once

#include "addons/mesh/clients/sessions.hpp"
#include "addons/mesh/links/links.hpp"

namespace entangle::mesh {

/// The next server's side of a crossing: a client that is about to come is shown the world, and
/// what it sends is kept for its arrival.
class Visitors {
public:
    struct Visitor {
        RunId from{};
        std::uint32_t redirect = 0;
        Time since{};
        std::deque<protocol::InputPacket> inputs{};
        std::vector<Delivery> messages{};
        std::size_t message_bytes = 0;
    };

    Visitors(const Context& context, Links& links) : context_{context}, links_{&links} {}

    /// Returns whether the client now has a session.
    bool take(RunId from, const Expect& expect, Cut missed);
    [[nodiscard]] bool contains(ClientId client) const { return visitors_.contains(client); }
    /// Keeps a packet's inputs and the session's messages. Fails if there are too many.
    Result<> keep(Session& session, const protocol::InputPacket& packet);
    /// Nothing unless the client has come by the passage's redirect.
    std::optional<Visitor> receive(const Passage& passage);
    /// Drops those that have not come in time.
    void update();
    void forget(ClientId client) { visitors_.erase(client); }

private:
    Context context_;
    Links* links_;
    std::map<ClientId, Visitor> visitors_;
};

} // namespace entangle::mesh
