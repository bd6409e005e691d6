#pragma once

#include "session/receiver.hpp"

namespace entangle::host {

/// The parts of a client, and the order in which they work.
class ClientHost {
public:
    ClientHost(entt::registry& registry, const Schema& schema, Transport& transport,
               ClientSettings given);

    void update(Time now, const detail::Systems& systems);

    ClientSettings settings;
    world::Lifecycle lifecycle;
    prediction::Foresight foresight;
    session::Receiver receiver;
    session::Uplink uplink;
    session::Mailbox mailbox;
    session::Taps taps;

private:
    void send_packet(bool ticked);

    std::optional<Time> last_send_;
    wire::BitWriter scratch_;
};

} // namespace entangle::host

namespace entangle::detail {

inline host::ClientHost& host_of(const Client& client) {
    return Access::host(client);
}

} // namespace entangle::detail
