#pragma once

#include "connection/connection.hpp"
#include "session/handshake.hpp"

#include <entangle/client.hpp>

namespace entangle::session {

/// A client's session with a server: joining, staying, resuming and leaving.
class Uplink final : TransportListener {
public:
    /// The rest of the client.
    class Listener {
    public:
        /// A session has begun, which is not the one before, if there was one.
        virtual void joined(const Welcome& welcome) = 0;
        /// Returns whether the packet was accepted.
        virtual bool packet(Bytes datagram) = 0;
        /// `interrupted`, `resumed` or `disconnected`.
        virtual void changed(Event::Kind kind, const Error& reason) = 0;

    protected:
        ~Listener() = default;
    };

    enum class State : std::uint8_t {
        joining,
        /// The schemas differ, and the server's is on its way so that the error can say how.
        mismatched,
        connected,
        interrupted,
        closed,
    };

    /// All must outlive this.
    Uplink(Transport& transport, const schema::Catalog& catalog, const ClientSettings& settings,
           Listener& listener);

    /// Receives, and acts on timeouts.
    void update(Time now);
    /// Sends waiting messages and an acknowledgement. The first packet carries `payload`, if there
    /// is one.
    void send(const wire::BitWriter& payload);
    void close(const Error& reason);

    [[nodiscard]] State state() const { return state_; }
    [[nodiscard]] ClientState client_state(bool synced) const;
    [[nodiscard]] const Error& reason() const { return reason_; }
    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] std::size_t max_datagram() const { return transport_->max_datagram(); }
    /// Both are there from the first welcome on.
    [[nodiscard]] const std::optional<Welcome>& welcome() const { return welcome_; }
    [[nodiscard]] std::optional<connection::Connection>& connection() { return connection_; }
    [[nodiscard]] const std::optional<connection::Connection>& connection() const {
        return connection_;
    }

private:
    void connected(PeerId peer) override;
    void received(PeerId peer, Bytes datagram) override;
    void disconnected(PeerId peer, const Error& reason) override;

    [[nodiscard]] bool is_asking() const {
        return state_ == State::joining || state_ == State::interrupted;
    }
    void take_control(const Control& control);
    void take_welcome(const Welcome& welcome);
    void take_description(Bytes datagram);
    void ask();
    void start_attempt();
    void interrupt(const Error& reason);
    void end(const Error& reason);

    Transport* transport_;
    const schema::Catalog* catalog_;
    const ClientSettings* settings_;
    Listener* listener_;
    State state_ = State::joining;
    Error interruption_;
    Error reason_;
    std::optional<PeerId> peer_;
    std::optional<Welcome> welcome_;
    std::optional<connection::Connection> connection_;
    wire::BitWriter out_;

    Time now_{};
    Time heard_{};
    Time interrupted_{};
    Time next_join_{};
    /// Set while no attempt to connect is under way.
    std::optional<Time> next_attempt_ = Time::min();
};

} // namespace entangle::session
