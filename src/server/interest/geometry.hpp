#pragma once

#include "base/simd.hpp"

#include <glm/common.hpp>
#include <glm/vec3.hpp>

namespace entangle::interest {

ENTANGLE_INLINE float squared_distance(glm::vec3 a, glm::vec3 b) {
    const float x = a.x - b.x;
    const float y = a.y - b.y;
    const float z = a.z - b.z;
    return x * x + y * y + z * z;
}

/// The sphere that a viewpoint sees. The default reaches nothing.
struct Reach {
    glm::vec3 anchor{};
    /// Squared radii. An entity comes into sight within `enter`, and stays until beyond `leave`.
    float enter = -1;
    float leave = -1;

    [[nodiscard]] bool holds(glm::vec3 point, bool seen) const {
        return squared_distance(point, anchor) <= (seen ? leave : enter);
    }
};

/// Whether a move of a point, or of a viewpoint, brought the point within the entering radius or
/// took it beyond the leaving one. It has no branch, so that a loop of calls vectorises.
ENTANGLE_INLINE bool crosses(glm::vec3 from, const Reach& before, glm::vec3 to,
                             const Reach& after) {
    const float was = squared_distance(from, before.anchor);
    const float is = squared_distance(to, after.anchor);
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
