#pragma once

#include "oracle/history.hpp"

namespace sim {

/// A message as it was handed to the library.
struct Letter {
    Channel channel{};
    NetRef subject;
    std::string text;
    bool to_server = false;
    /// The clients that it goes to, or the one that it comes from.
    std::vector<ClientId> clients;
    /// It may also reach those who join before it is sent, other than this client.
    std::optional<ClientId> all_but;
    /// In place of `clients`: it goes to those who see this entity.
    NetRef observed;
    /// The first tick that can carry it.
    Tick tick{};
    /// The subject must arrive with it if the client has seen it ever since this tick.
    Tick subject_known{};
};

/// Follows each message from its sender to its receivers.
class MessageCheck {
public:
    MessageCheck(const History& history, std::uint32_t ticks_per_send)
        : history_{history}, ticks_per_send_{ticks_per_send} {}

    /// Returns the serial number that the message must carry.
    std::uint32_t post(Letter letter);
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

    struct Mailbox {
        std::set<std::uint32_t> owed;
        std::set<std::uint32_t> received;
        std::map<Channel, std::uint32_t> newest;
    };

    void owe(std::uint32_t serial, ClientId client);
    [[nodiscard]] bool is_addressed(const Letter& letter, Route route) const;
    [[nodiscard]] std::string arrival_fault(std::uint32_t serial, Route route);
    [[nodiscard]] std::string subject_fault(const Letter& letter, ClientId client,
                                            Reference subject) const;

    const History& history_;
    std::int64_t ticks_per_send_;
    std::uint32_t last_serial_ = 0;
    std::map<std::uint32_t, Letter> letters_;
    /// Letters to observers whose send has not surely passed.
    std::deque<std::uint32_t> undecided_;
    std::map<Route, Mailbox> mailboxes_;
};

} // namespace sim
