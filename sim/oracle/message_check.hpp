#pragma once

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
};

/// Follows each message from its sender to its receivers.
class MessageCheck {
public:
    MessageCheck(const History& history, std::uint32_t ticks_per_send)
        : history_{history}, ticks_per_send_{ticks_per_send} {}

    /// Notes a message that is about to be sent, and returns the serial number that it must carry.
    std::uint32_t note_sent(SentMessage sent);
    /// Call after each tick is recorded.
    void follow_server();
    /// `client` is the sender if `world` is the server, else the receiver.
    void receive(const entangle::Event& event, const entangle::World& world, ClientId client,
                 bool at_server);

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

    void expect(std::uint32_t serial, ClientId client);
    [[nodiscard]] bool is_addressed(const SentMessage& sent, Route route) const;
    [[nodiscard]] std::string arrival_fault(std::uint32_t serial, Route route);
    [[nodiscard]] std::string about_fault(const SentMessage& sent, ClientId client,
                                          Reference about) const;

    const History& history_;
    std::int64_t ticks_per_send_;
    std::uint32_t last_serial_ = 0;
    std::map<std::uint32_t, SentMessage> messages_;
    /// Messages to an entity's observers whose receivers are not yet known, as no send has passed.
    std::deque<std::uint32_t> undecided_;
    std::map<Route, Deliveries> deliveries_;
};

} // namespace sim
