#pragma once

#include <glm/vec3.hpp>

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace bench {

struct MotionSample {
    std::int64_t id = 0;
    glm::vec3 position{};
    float yaw = 0;
};

/// The entities that exist at each tick, from the file's first tick to its last.
using MotionTrace = std::vector<std::vector<MotionSample>>;

/// Reads `tick,id,x,y,z,yaw` in metres and radians, sorted by tick. `name` is for errors.
MotionTrace read_motion_trace(std::istream& in, const std::string& name);

} // namespace bench
