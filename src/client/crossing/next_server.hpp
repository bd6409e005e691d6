#pragma once

#include "client/replica/standby.hpp"
#include "client/session/payload_sender.hpp"
#include "client/session/receiver.hpp"
#include "protocol/notices.hpp"

namespace entangle::client {

/// A client's connection to the server that it is about to change over to. That server sends the
/// world and is sent the inputs, but nothing of it reaches the game yet.
class NextServer final : ClientSession::Listener, ClientSession::MessageListener, Receiver::Target {
public:
    /// It speaks as `present` does, and presents the token and the ticket.
    NextServer(std::unique_ptr<Transport> link, const ClientSession& present,
               const world::EntityTable& entities, ClientTimeline& timeline, InputSender& inputs,
               ClientSettings given, const protocol::ResumeToken& token);

    /// Whether all that the client is to see there has arrived.
    [[nodiscard]] bool is_synced() const { return session.client_state() == ClientState::playing; }

    std::unique_ptr<Transport> transport;
    ClientSettings settings;
    ClientSession session;
    Receiver receiver{session, *this, settings.limits};
    /// Set from the welcome on.
    std::optional<Standby> standby;
    SnapshotNumber newest = 0;
    /// The presses, numbered anew for this server.
    CommandOutbox commands;
    PayloadSender payloads;
    /// Set once the server steps the client's entities.
    std::optional<Tick> taken;
    /// What has come after that notice.
    std::vector<base::Buffer> messages;

private:
    void joined(const protocol::Welcome& welcome) override;
    bool packet_received(Bytes datagram) override { return receiver.take_packet(datagram); }
    void state_changed(Event::Kind /*kind*/, const Error& /*reason*/) override {}

    [[nodiscard]] SnapshotNumber newest_snapshot() const override { return newest; }
    [[nodiscard]] SnapshotNumber max_lateness() const override { return max_lateness_; }
    Decoder::Parsed parse(wire::BitReader& in, const Decoder::Source& source) override {
        return standby->parse(in, source);
    }
    void packet_arrived(SnapshotNumber snapshot, const SnapshotHeader& header, Time now) override;
    Result<> apply(Horizon oldest) override;
    Result<> receive(Bytes message) override;
    void deliver_all() override {}

    const world::EntityTable* entities_;
    ClientTimeline* timeline_;
    SnapshotNumber max_lateness_ = 0;
    std::size_t message_bytes_ = 0;
};

} // namespace entangle::client
