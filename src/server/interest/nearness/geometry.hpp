#pragma once

#include "base/simd.hpp"

#include <glm/common.hpp>
#include <glm/vec3.hpp>

#include <limits>
#include <vector>

namespace entangle::interest {

ENTANGLE_INLINE float squared_distance(glm::vec3 a, glm::vec3 b) {
    const float x = a.x - b.x;
    const float y = a.y - b.y;
    const float z = a.z - b.z;
    return x * x + y * y + z * z;
}

/// How distances are measured.
struct Metric {
    /// `band` is the hysteresis. `counted` is 1 for each axis that counts, and 0 for the others.
    Metric(float band, glm::vec3 counted, std::vector<float> distances)
        : hysteresis{band}, axes{counted}, boundaries{std::move(distances)} {
        for (const float boundary : boundaries) {
            max_slack = std::min(max_slack, 0.08F * boundary);
            padded_boundaries.push_back((boundary + 2 * max_slack) * (boundary + 2 * max_slack));
        }
    }

    /// The width of the band beyond a radius, as a share of the radius.
    float hysteresis;
    glm::vec3 axes;
    /// The rising distances at which any archetype's interval between sends changes.
    std::vector<float> boundaries;
    /// The same between anchors, and squared. No entity within a boundary is beyond these.
    std::vector<float> padded_boundaries;
    /// The most that an anchor may lag, so that the boundaries stay sharp.
    float max_slack = std::numeric_limits<float>::infinity();
};

/// The sphere that a viewpoint sees. The default reaches nothing.
struct Reach {
    glm::vec3 anchor{};
    /// Squared radii. An entity comes into sight within `enter`, and stays until beyond `leave`.
    float enter = -1;
    float leave = -1;

    /// `stretch` multiplies the squared distance.
    [[nodiscard]] bool holds(glm::vec3 point, float stretch, bool seen) const {
        return squared_distance(point, anchor) * stretch <= (seen ? leave : enter);
    }
};

/// Whether a move, from one squared distance to another, came within the entering radius or went
/// beyond the leaving one. It has no branch, so that a loop of calls vectorises.
ENTANGLE_INLINE bool crosses(float was, const Reach& before, float is, const Reach& after) {
    const int entered = static_cast<int>(is <= after.enter) & static_cast<int>(was > before.enter);
    const int left = static_cast<int>(is > after.leave) & static_cast<int>(was <= before.leave);
    return (entered | left) != 0;
}

/// A range of cell coordinates, both ends included. The default is empty.
struct Box {
    glm::ivec3 low{1};
    glm::ivec3 high{0};

    bool operator==(const Box&) const = default;

    [[nodiscard]] bool contains(glm::ivec3 cell) const {
        return glm::clamp(cell, low, high) == cell && low.x <= high.x;
    }

    [[nodiscard]] Box within(const Box& other) const {
        const Box common{glm::max(low, other.low), glm::min(high, other.high)};
        return common.volume() > 0 ? common : Box{};
    }
    [[nodiscard]] double volume() const {
        const glm::dvec3 sides{glm::max(high - low + 1, 0)};
        return sides.x * sides.y * sides.z;
    }

    /// Visits the cells that are not in `other`.
    template <typename Visit>
    void each_outside(const Box& other, const Visit& visit) const {
        for (int z = low.z; z <= high.z; ++z) {
            for (int y = low.y; y <= high.y; ++y) {
                for (int x = low.x; x <= high.x; ++x) {
                    if (!other.contains({x, y, z})) {
                        visit(glm::ivec3{x, y, z});
                    }
                }
            }
        }
    }
};

} // namespace entangle::interest
