#pragma once

#include "findings.hpp"
#include "oracle/history.hpp"

namespace sim {

/// A message as it was handed to the library.
struct SentMessage {
    Channel channel{};
    NetRef about;
    std::string text;
    bool to_server = false;
    /// The receivers or, for a message to the server, the sender.
    std::vector<ClientId> clients;
    /// If set, the message may also reach any other client that joins before it is sent.
    std::optional<ClientId> all_but;
    /// If set, the message goes to the clients that see this entity, in place of `clients`.
    NetRef observed;
    /// The first tick that can carry the message.
    Tick tick{};
    /// `about` must resolve on arrival if the client has seen that entity ever since this tick.
    Tick about_known{};
    /// The server's tick after the update that sent it.
    std::optional<Tick> routed;
};

/// Follows each message from its sender to its receivers.
class MessageCheck {
public:
    MessageCheck(const History& history, Findings& findings, std::int64_t ticks_per_send)
        : history_{history}, findings_{findings}, ticks_per_send_{ticks_per_send} {}

    /// Notes a message that is about to be sent, and returns the serial number that it must carry.
    std::uint32_t note_sent(SentMessage sent);
    /// The session is about to end, and its reliable messages in one direction must still arrive.
    void note_last_words(ClientId client, bool to_server);
    /// The session is being ended, which hands over the waiting messages as they are.
    void note_end(ClientId client) { ended_.insert(client); }
    /// Call after each of the server's updates that made a send.
    void note_send();
    void receive(const entangle::Event& event, const entangle::Server& server);
    void receive(const entangle::Event& event, const entangle::Client& client);

    /// Whether a message with this watermark may go to the client.
    [[nodiscard]] bool is_for(ClientId client, Watermark mark) const;
    /// The size of the reliable messages to or from the client that have yet to arrive.
    [[nodiscard]] std::size_t bytes_outstanding(ClientId client, bool to_server) const;
    /// The same to the client, with all that may yet arrive.
    [[nodiscard]] std::size_t most_bytes_outstanding(ClientId client) const;
    /// How many of the client's own reliable messages have yet to arrive.
    [[nodiscard]] std::size_t count_outstanding(ClientId client) const;
    /// Describes one of the last words that has yet to arrive; blank if all have.
    [[nodiscard]] std::string outstanding_last_words() const;
    /// Describes a reliable message to or from the client that has yet to arrive; blank if all
    /// have.
    [[nodiscard]] std::string outstanding(ClientId client) const;
    /// Call only when nothing is in flight.
    void forget();

private:
    /// One direction of one session.
    struct Route {
        ClientId client{};
        bool to_server = false;

        auto operator<=>(const Route&) const = default;
    };

    /// The serial numbers of one route's messages. `pending` holds the reliable ones yet to arrive.
    struct Deliveries {
        std::set<std::uint32_t> pending;
        std::set<std::uint32_t> received;
        std::map<Channel, std::uint32_t> newest;
    };

    const SentMessage& receive(const entangle::Event& event, const entangle::World& world,
                               Route route);
    void check_fresh(const SentMessage& sent, const entangle::Client& client);
    void check_timed(const SentMessage& sent, const entangle::Client& client, bool is_null);
    void expect(std::uint32_t serial, ClientId client);
    [[nodiscard]] bool is_addressed(const SentMessage& sent, Route route) const;
    [[nodiscard]] std::string arrival_fault(std::uint32_t serial, Route route);
    [[nodiscard]] std::string about_fault(const SentMessage& sent, ClientId client,
                                          Reference about) const;

    const History& history_;
    Findings& findings_;
    std::int64_t ticks_per_send_;
    std::uint32_t last_serial_ = 0;
    std::map<std::uint32_t, SentMessage> messages_;
    /// The server's messages that no send has passed yet, so that not all receivers are known.
    std::deque<std::uint32_t> undecided_;
    std::map<Route, Deliveries> deliveries_;
    std::set<Route> ending_;
    std::set<ClientId> ended_;
};

} // namespace sim
