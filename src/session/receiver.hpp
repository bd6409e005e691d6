#pragma once

#include "prediction/foresight.hpp"
#include "session/frame_header.hpp"
#include "session/mailbox.hpp"

namespace entangle::session {

/// Takes a server's packets apart on a client, and hands each part to where it belongs.
class Receiver final : public Uplink::Listener {
public:
    struct Parts {
        world::Lifecycle* lifecycle = nullptr;
        prediction::Foresight* foresight = nullptr;
        Uplink* uplink = nullptr;
        Mailbox* mailbox = nullptr;
        const Taps* taps = nullptr;
        const ClientLimits* limits = nullptr;
    };

    explicit Receiver(const Parts& parts) : parts_{parts} {}

    [[nodiscard]] bool synced() const { return synced_; }
    [[nodiscard]] float progress() const { return progress_; }

private:
    void joined(const Welcome& welcome) override;
    bool packet(Bytes datagram) override;
    void changed(Event::Kind kind, const Error& reason) override;

    void take_progress(const FrameHeader& header);
    Result<> take_deliveries();
    Result<> take_transfer(Bytes bytes);

    Parts parts_;
    std::optional<replication::Decoder> decoder_;
    bool synced_ = false;
    float progress_ = 0;
};

} // namespace entangle::session
