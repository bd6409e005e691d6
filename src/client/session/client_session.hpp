#pragma once

#include "client/session/packet_sender.hpp"
#include "client/session/schema_fetcher.hpp"
#include "client/types.hpp"
#include "protocol/snapshot_header.hpp"

#include <entangle/client.hpp>

namespace entangle::client {

/// A client's session with a server: joining, staying, resuming and leaving.
class ClientSession final : TransportListener {
public:
    /// Whoever uses the session.
    class Listener {
    public:
        /// A new session has begun, and nothing from an earlier one holds. A resume is no join.
        virtual void joined(const Welcome& welcome) = 0;
        /// Returns whether the packet was accepted.
        virtual bool packet_received(Bytes datagram) = 0;
        /// A report for the input clock has come between snapshots; see `SnapshotHeader::lead`.
        virtual void lead_reported(std::uint16_t /*lead*/) {}
        /// `kind` is `synced`, `interrupted`, `resumed` or `disconnected`.
        virtual void state_changed(Event::Kind kind, const Error& reason) = 0;

    protected:
        ~Listener() = default;
    };

    /// Whoever turns the game's messages into events.
    class MessageListener {
    public:
        /// A message has come in an interim packet. An error closes the session.
        virtual Result<> receive(Bytes bytes) = 0;
        /// The session is over, and `disconnected` comes next.
        virtual void deliver_all() = 0;

    protected:
        ~MessageListener() = default;
    };

    enum class State : std::uint8_t {
        joining,
        connected,
        /// The server was lost, and the client is trying to resume.
        interrupted,
        closed,
    };

    /// The other arguments must outlive the session.
    ClientSession(Transport& transport, const Schema& schema, const ClientSettings& settings,
                  Listener& listener);
    /// A session that another server of the mesh holds ready under `token`. It has what `present`
    /// knows of the servers' schema.
    ClientSession(Transport& transport, const ClientSession& present, const ResumeToken& token,
                  const ClientSettings& settings, Listener& listener);

    /// Leaves the server without a farewell, and goes on with the connection of `next`, whose
    /// transport must last from now on.
    void take_over(ClientSession& next);
    /// Ends the session without a farewell.
    void abandon() { end({Cause::moved, "the client stays with another server"}); }
    /// For this long after an interruption, the client is still in a mesh's world. So it does not
    /// join afresh, and does not give up if a stranger has its server's address.
    void insist_for(Duration patience) { patience_ = patience; }
    [[nodiscard]] Duration silence() const { return listening_.now() - last_heard_; }

    /// Without one, messages in interim packets are dropped.
    void set_message_listener(MessageListener& listener) { messages_ = &listener; }

    /// Polls the transport, carries the handshake on, and acts on timeouts.
    void update(Time now);
    /// Sends waiting messages and an acknowledgement. The first packet carries `payload`, unless
    /// that is empty. `mark` is any number of the caller's. Nothing goes if that would pass the
    /// server's limit on datagrams, or if there is nothing new to say.
    void send(const wire::BitWriter& payload, std::uint64_t mark = 0);
    /// Calls `on_delivered(mark)` for each payload with a mark other than 0 that has become known
    /// to have arrived, in the order sent.
    void take_deliveries(const auto& on_delivered) {
        if (sender_) {
            sender_->take_outcomes();
            for (auto& marks = sender_->delivered(); !marks.empty(); marks.pop()) {
                on_delivered(marks.front());
            }
        }
    }
    /// Notes how much of what was in view at the join has arrived.
    void take_progress(const SnapshotHeader& header, protocol::SnapshotNumber snapshot);
    /// Says farewell to the server, and ends the session. If the game is leaving, its waiting
    /// messages are sent once first.
    void close(const Error& reason);
    /// As `close`, once the reliable messages have arrived or `patience` has run out.
    void drain(const Error& reason, Duration patience);

    [[nodiscard]] State state() const { return state_; }
    /// The newest snapshot after which an interim packet has come, or 0.
    [[nodiscard]] SnapshotNumber interim_after() const { return interim_after_; }
    [[nodiscard]] bool is_draining() const { return drain_.has_value(); }
    [[nodiscard]] ClientState client_state() const;
    [[nodiscard]] float progress() const { return progress_; }
    [[nodiscard]] const Error& reason() const { return reason_; }
    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] Transport& transport() const { return *transport_; }
    [[nodiscard]] std::size_t max_datagram() const { return transport_->max_datagram(); }
    /// The server's terms and the connection. Both are set once the client has joined.
    [[nodiscard]] const std::optional<Welcome>& welcome() const { return welcome_; }
    /// Null unless the client has joined a server of another schema.
    [[nodiscard]] const std::shared_ptr<mapping::Adaptation>& adaptation() const {
        return adaptation_;
    }
    /// The server's, once the client has joined.
    [[nodiscard]] std::uint32_t tick_rate() const {
        return (adaptation_ ? adaptation_->server() : schemas_.own()).tick_rate;
    }
    [[nodiscard]] std::optional<connection::Connection>& connection() { return connection_; }
    [[nodiscard]] const auto& connection() const { return connection_; }

private:
    struct Drain {
        Error reason;
        Time since{};
        Duration patience{};
    };

    void connected(PeerId peer) override;
    void received(PeerId peer, Bytes datagram) override;
    void disconnected(PeerId peer, const Error& reason) override;

    [[nodiscard]] bool is_handshaking() const {
        return state_ == State::joining || state_ == State::interrupted;
    }
    [[nodiscard]] bool insists() const {
        return state_ == State::interrupted && listening_.now() - interrupted_at_ < patience_;
    }
    void take_control(const Control& control);
    void take_welcome(const Welcome& welcome);
    void take_piece(const SchemaPiece& piece);
    void take_farewell(Error reason);
    bool take_interim(Bytes datagram);
    void continue_handshake();
    void continue_draining();
    void send_join();
    /// Closes the session if not.
    bool ticket_fits();
    void start_attempt();
    void interrupt(const Error& reason);
    /// As `close`, without the farewell.
    void end(const Error& reason);

    Transport* transport_;
    const ClientSettings* settings_;
    SchemaFetcher schemas_;
    std::shared_ptr<mapping::Adaptation> adaptation_;
    Listener* listener_;
    MessageListener* messages_ = nullptr;
    State state_ = State::joining;
    /// Whether all that was in view at the join has arrived, and what fraction of it has.
    bool synced_ = false;
    float progress_ = 0;
    /// The number of the level that the progress is of, and the first snapshot seen to name it.
    std::uint32_t level_ = 0;
    protocol::SnapshotNumber level_since_ = 0;
    /// Why the session was last interrupted, and why it closed.
    Error interruption_;
    Error reason_;
    std::optional<PeerId> peer_;
    /// The token to present before there is a welcome.
    std::optional<ResumeToken> invitation_;
    Duration patience_{};
    std::optional<Welcome> welcome_;
    std::optional<connection::Connection> connection_;
    std::optional<PacketSender> sender_;
    std::optional<Drain> drain_;
    SnapshotNumber interim_after_ = 0;
    /// The ticket that the session was joined with, and the first that this attempt has offered.
    std::vector<std::byte> joined_with_;
    std::optional<std::vector<std::byte>> offered_;

    Time now_{};
    base::ListeningClock listening_;
    /// These two are by `listening_`.
    Time last_heard_{};
    Time interrupted_at_{};

    Time next_join_{};
    std::uint32_t joins_sent_ = 0;
    /// When to ask the transport for a new connection. Empty while an attempt is under way.
    std::optional<Time> next_attempt_ = Time::min();
};

} // namespace entangle::client
