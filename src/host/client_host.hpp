#pragma once

#include "host/tap.hpp"
#include "host/uplink.hpp"
#include "prediction/foresight.hpp"

namespace entangle::host {

/// The parts of a client, and the order in which they work.
class ClientHost final : Uplink::Listener {
public:
    ClientHost(entt::registry& registry, const Schema& schema, Transport& transport,
               ClientSettings given);

    void update(Time now, const Systems& systems);
    Result<> send(detail::AnyValue message);

    ClientSettings settings;
    world::Lifecycle lifecycle;
    prediction::Foresight foresight;
    Uplink uplink;
    Taps taps;
    bool synced = false;
    float progress = 0;

private:
    void joined(const Welcome& welcome) override;
    bool packet(Bytes datagram) override;
    void changed(Event::Kind kind, const Error& reason) override;

    void take_progress(const FrameHeader& header);
    Result<> take_deliveries();
    Result<> take_transfer(Bytes bytes);
    void release_letters();
    void send_packet(bool ticked);

    std::optional<replication::Decoder> decoder_;
    /// Messages that wait for the timeline, or for an earlier one that does; and their weight.
    std::vector<Letter> held_;
    std::size_t held_bytes_ = 0;
    std::optional<Time> last_send_;
    Letter letter_;
    schema::Codec codec_;
    wire::BitWriter scratch_;
};

} // namespace entangle::host
