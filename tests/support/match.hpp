#pragma once

#include "support/observer.hpp"

#include <entangle/testing.hpp>

namespace entangle::test {

/// A client of a `Match`.
struct Guest : Observer {
    Guest(const Server& authority, testing::Harness::Player& added)
        : Observer{authority, added.client}, player{added} {}

    [[nodiscard]] Faults& downlink() const { return player.link.faults().incoming; }
    [[nodiscard]] Faults& uplink() const { return player.link.faults().outgoing; }
    void set_loss(double loss) const { downlink().loss = uplink().loss = loss; }
    void drive(entt::entity original, Controls controls) const;
    [[nodiscard]] std::uint64_t rollbacks() const;

    testing::Harness::Player& player;
    /// Called after each of the client's frames.
    std::function<void()> watch;
};

/// Half of all datagrams lost, and the rest late, repeated and out of order.
LinkFaults terrible_link();
/// A 150 ms round trip, with 20 ms of jitter and 5% loss each way.
LinkFaults typical_link();

/// The test game on the harness, with `play` as every step and all events kept.
class Match : public testing::Harness {
public:
    explicit Match(ServerSettings settings = {}, const Schema& schema = game_schema(),
                   std::size_t max_datagram = 1200);

    /// Adds a client that has yet to join.
    Guest& connect(LinkFaults faults = {}, ClientSettings settings = {},
                   const std::optional<Schema>& schema = std::nullopt);
    /// Adds a client, runs until it plays, and forgets its events. Throws if it never does.
    Guest& join(LinkFaults faults = {}, ClientSettings settings = {});
    /// Runs until all clients match the server, and their views have caught up.
    [[nodiscard]] AssertionResult catch_up(std::size_t max_ticks = 600);

    entt::entity crate(int points = 0);
    std::vector<entt::entity> crates(int count);
    /// Something with a position on the x axis.
    entt::entity place(float x, Kind kind = Kind::mover);
    /// A viewpoint that is not replicated.
    entt::entity camera(const Guest& guest, float x, float radius);
    /// A pawn that the guest owns, predicts and looks far from. Runs until the clock has settled.
    entt::entity pawn(const Guest& guest);

    [[nodiscard]] int& health(entt::entity entity);
    [[nodiscard]] float& x(entt::entity entity);
    void set_speed(entt::entity entity, float speed);
    [[nodiscard]] SessionStatistics statistics(const Guest& guest) const;
    /// The bytes sent to the guest over the next ticks.
    [[nodiscard]] std::uint64_t bytes_over(const Guest& guest, std::size_t ticks);

    Journal events;

private:
    std::deque<Guest> guests_;
};

} // namespace entangle::test
