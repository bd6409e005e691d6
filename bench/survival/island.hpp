#pragma once

#include "costs/rig.hpp"

namespace bench::survival {

using costs::Bag, costs::Name, costs::Voxels;

inline constexpr std::size_t player_count = 64;

enum class Kind : std::uint8_t { player = 1, animal, tree, building, chest, chunk };

entangle::Schema island_schema();

/// One entity, in the benchmark's own record of the world.
struct Thing {
    Kind kind{};
    entangle::NetRef ref;
    entt::entity entity = entt::null;
    float range = 0;
    glm::vec3 position{};
};

/// The game of `survival`: fills a server's registry, and changes it between updates.
class Island {
public:
    explicit Island(entangle::Server& server);

    /// Plays the tick that the server steps next.
    void advance();
    void add_viewpoint(std::size_t player, entangle::ClientId client);

    /// The players come first, and then the animals.
    [[nodiscard]] std::span<const Thing> things() const { return things_; }
    [[nodiscard]] static std::string name_of(std::size_t index);

    // What a thing was at the end of a tick. A position is null if that tick is forgotten.
    [[nodiscard]] const glm::vec3* position_at(std::size_t index, entangle::Tick tick) const;
    [[nodiscard]] Bag bag_at(std::size_t index, entangle::Tick tick) const;
    void voxels_at(std::size_t index, entangle::Tick tick, Voxels& voxels) const;

private:
    struct Walker {
        double heading = 0;
        double speed = 0;
        double turn = 0;
    };

    /// What an element held until a tick changed it.
    struct Undo {
        entangle::Tick tick{};
        std::size_t element = 0;
        costs::Slot slot;
        std::uint8_t voxel = 0;
    };

    void add(Kind kind, std::size_t count, float range, const auto& finish);
    void walk(std::size_t index);
    [[nodiscard]] std::size_t nearest(Kind kind, glm::vec3 position) const;

    entangle::Server& server_;
    Random random_{11};
    std::vector<Thing> things_;
    std::vector<Walker> walkers_;
    /// For each of the last ticks, where the walkers were.
    std::array<std::vector<glm::vec3>, 128> trail_;
    entangle::Tick tick_{};
    std::map<Kind, std::pair<std::size_t, std::size_t>> spans_;
    std::map<std::size_t, std::vector<Undo>> undos_;
};

} // namespace bench::survival
