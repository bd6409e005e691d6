#pragma once

#include "addons/mesh/links/messages.hpp"
#include "addons/mesh/signer.hpp"
#include "connection/connection.hpp"

namespace entangle::mesh {

/// One end of a connection on which one server sends another its messages, in order. Each end first
/// proves that it knows the secret, by signing a number that the other has drawn.
class Link {
public:
    /// The sending end names the run that it is for, and the receiving end none.
    Link(const Signer& signer, Transport& transport, RunId self, RunId to, Duration tick, Time now);

    void connected(PeerId peer) { peer_ = peer; }
    /// Returns false if the other end has failed the proof, or passed a limit.
    bool take(Bytes datagram, Time now);
    void push(Bytes message, Time now) {
        connection_.outbox().push(connection::Channel::ordered, message, now);
        last_pushed_ = now;
    }
    /// Sends what is due, and returns the bytes.
    std::size_t send(Time now);

    [[nodiscard]] connection::Inbox& inbox() { return connection_.inbox(); }
    [[nodiscard]] bool is_proven() const { return is_proven_; }
    [[nodiscard]] RunId from() const { return greeting_.from; }
    [[nodiscard]] std::optional<PeerId> peer() const { return peer_; }
    [[nodiscard]] Time last_heard() const { return last_heard_; }
    [[nodiscard]] Time last_pushed() const { return last_pushed_; }
    [[nodiscard]] bool is_overfull() const;
    [[nodiscard]] bool is_drained() const { return connection_.outbox().queued_reliable() == 0; }

private:
    /// It goes there, back and there again, and gains the numbers and a signature on the way.
    struct Greeting {
        enum class Stage : std::uint8_t { hello, challenge, proof };

        std::uint64_t version = protocol::protocol_version;
        Stage stage{};
        RunId from{};
        RunId to{};
        std::uint64_t senders_number = 0;
        std::uint64_t receivers_number = 0;

        bool operator==(const Greeting&) const = default;
        auto fields() {
            return std::tie(version, stage, from, to, senders_number, receivers_number);
        }
    };

    bool take_greeting(Bytes sealed);
    std::size_t send_greeting();
    std::size_t send_packet(Time now);

    const Signer* signer_;
    Transport* transport_;
    bool is_sender_;
    Duration tick_;
    Greeting greeting_;
    bool is_proven_ = false;
    std::optional<PeerId> peer_;
    connection::Connection connection_;
    bool owes_answer_ = false;
    Time last_heard_;
    Time last_pushed_;
    Time last_sent_ = Time::min();
    wire::BitWriter out_;
};

} // namespace entangle::mesh
