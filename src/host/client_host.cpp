#include "host/client_host.hpp"

namespace entangle::host {

ClientHost::ClientHost(entt::registry& registry, const Schema& schema, Transport& transport,
                       ClientSettings given)
    : settings{std::move(given)},
      lifecycle{registry, schema, world::Side::client, settings.on_warning},
      foresight{lifecycle, settings},
      receiver{{&lifecycle, &foresight, &uplink, &mailbox, &taps, &settings.limits}},
      uplink{transport, detail::catalog_of(schema), settings, receiver},
      mailbox{lifecycle, uplink, settings.limits} {}

void ClientHost::update(Time now, const detail::Systems& systems) {
    lifecycle.begin_update();
    uplink.update(now);
    const bool ticked = foresight.update(
        now, uplink.connection() ? uplink.connection()->rate().loss() : 0, systems);
    mailbox.release(foresight.timeline());
    if (uplink.state() == session::Uplink::State::connected) {
        send_packet(ticked);
    }
    lifecycle.end_update(now);
}

void ClientHost::send_packet(bool ticked) {
    // Inputs go out the moment they exist. Without any, a packet for each tick's length does.
    const Duration tick = world::TickRate{lifecycle.population().catalog().tick_rate}.span_of(1);
    const Duration wait = foresight.has_inputs() ? 2 * tick : tick - tick / 16;
    if ((ticked && foresight.has_inputs()) || !last_send_ || uplink.now() - *last_send_ >= wait) {
        last_send_ = uplink.now();
        scratch_.clear();
        foresight.write(scratch_, uplink.max_datagram() * 8 * 2 / 3, uplink.now());
        uplink.send(scratch_);
    }
}

} // namespace entangle::host
