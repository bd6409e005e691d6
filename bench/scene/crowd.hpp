#pragma once

#include "scene/scene.hpp"
#include "scene/shots.hpp"

namespace bench {

/// The game of a scene: fills a server's registry, and moves its entities between updates.
class Crowd {
public:
    Crowd(const Scene& scene, entangle::Server& server);

    /// One tick: the movers walk, a hundredth of all entities get a new health, and shots fly.
    void advance();
    void walk();
    /// Shrinks the square to this side at once, with the movers in it.
    void gather(double side);

    /// Gives the scene's client number `index` its viewpoint, and its player if the scene has
    /// those.
    void add_viewpoint(std::size_t index, entangle::ClientId client);
    [[nodiscard]] Sight sight(std::size_t index) const;

    [[nodiscard]] const Truth& truth() const { return truth_; }
    [[nodiscard]] const Shots& shots() const { return shots_; }
    /// The movers inside each client's radius, summed over the clients.
    [[nodiscard]] std::uint64_t movers_in_view() const;
    /// The sum of all coordinates and healths, which shows that two programs played the same game.
    [[nodiscard]] double checksum() const;

private:
    /// The wounds and each mover have a generator, numbered from this one.
    [[nodiscard]] std::uint32_t first_stream() const { return scene_.seed * 0x10'0001U; }
    [[nodiscard]] entt::handle entity(std::size_t index) const;

    Scene scene_;
    entangle::Server& server_;
    Truth truth_;
    Random health_random_{first_stream()};
    Shots shots_{server_, scene_.seed};
};

} // namespace bench
