#pragma once

#include "scene/scene.hpp"

namespace bench {

/// The game of a scene: fills a server's registry, and moves its entities between updates.
class Crowd {
public:
    Crowd(const Scene& scene, entangle::Server& server);

    /// One tick: the movers walk, and a hundredth of all entities get a new health.
    void advance();
    void walk();
    /// Shrinks the square to this side at once, with the movers in it.
    void gather(double side);

    /// Gives the scene's client number `index` its viewpoint.
    void add_viewpoint(std::size_t index, entangle::ClientId client);
    [[nodiscard]] Sight sight(std::size_t index) const;

    [[nodiscard]] const Truth& truth() const { return truth_; }
    /// The movers inside each client's radius, summed over the clients.
    [[nodiscard]] std::uint64_t movers_in_view() const;
    /// The sum of all coordinates and healths, which shows that two programs played the same game.
    [[nodiscard]] double checksum() const;

private:
    [[nodiscard]] entt::handle entity(std::size_t index) const;

    Scene scene_;
    entangle::Server& server_;
    Truth truth_;
    Random health_random_{0};
};

} // namespace bench
