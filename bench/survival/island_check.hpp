#pragma once

#include "report.hpp"
#include "scene/check.hpp"
#include "survival/island.hpp"

namespace bench::survival {

/// Compares clients with the island's own record, and judges how their animals move.
class IslandCheck {
public:
    explicit IslandCheck(const Island& island) : island_{island} {}

    /// The client must hold what has been in range for a while, nothing that has long been beyond
    /// it, and all as it was at its confirmed tick and no older than a second.
    void check_world(std::size_t player, const entangle::Client& client);
    /// Call it after each `present`.
    void check_frame(std::size_t player, const entangle::Client& client);
    void add_to(Report& report) const;

private:
    struct Share {
        std::uint64_t all = 0;
        std::uint64_t counted = 0;

        void add(bool counts) {
            ++all;
            counted += counts ? 1 : 0;
        }
        [[nodiscard]] double value() const { return ratio(counted, all); }
    };

    void check_thing(std::size_t index, const entangle::Client& client, entt::entity copy);
    void expect(bool holds, std::size_t index, std::string_view otherwise);

    const Island& island_;
    Tally tally_;
    /// Frames in which an animal is drawn past its newest state: within 100 m, 300 m, and beyond.
    std::array<Share, 3> starved_;
    /// Frames in which an animal within 100 m has the newest snapshot that has arrived.
    Share current_;
    std::unique_ptr<Voxels> voxels_ = std::make_unique<Voxels>();
};

} // namespace bench::survival
