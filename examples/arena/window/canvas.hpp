#pragma once

#include <entangle/kit_shapes.hpp>

#include <glm/glm.hpp>

#include <span>
#include <vector>

namespace arena {

/// A parallel projection. It maps the world to pixels across, pixels down and metres away.
struct Lens {
    glm::mat3 axes{1};
    glm::vec3 offset{0};
    float pixels_per_metre = 1;

    /// Puts `focus` in the middle of a picture of this size.
    static Lens looking_at(glm::vec3 focus, glm::vec3 direction, float pixels_per_metre,
                           glm::ivec2 size);

    [[nodiscard]] glm::vec3 project(glm::vec3 point) const { return axes * point + offset; }
    [[nodiscard]] glm::vec3 unproject(glm::vec3 pixel) const {
        return inverse(axes) * (pixel - offset);
    }
};

/// Draws solids with outlines and sun shadows on the processor, so it needs no graphics driver.
class Canvas {
public:
    static constexpr glm::ivec2 size{1280, 720};
    /// The way that the camera looks.
    static constexpr glm::vec3 gaze{-0.36F, -0.7071F, -0.6086F};

    void begin(glm::vec3 focus, float pixels_per_metre);
    /// A flat convex polygon, anticlockwise from the front. It casts no shadow.
    void patch(std::span<const glm::vec3> corners, glm::vec3 colour);
    void box(const entangle::kit::Transform& pose, glm::vec3 half_extents, glm::vec3 colour);
    void capsule(const entangle::kit::Transform& pose, const entangle::kit::Shape& shape,
                 glm::vec3 colour);
    /// The picture, as rows of 0xRRGGBB.
    [[nodiscard]] std::span<const std::uint32_t> finish();

    [[nodiscard]] const Lens& camera() const { return camera_; }

private:
    static constexpr glm::ivec2 shadow_size{1536, 1280};

    void face(std::span<const glm::vec3> corners, glm::vec3 colour, bool casts_shadow);
    void next_outline();

    Lens camera_;
    Lens sun_;
    std::uint32_t outline_ = 0;
    /// A colour, a number that tells neighbouring surfaces apart, and whether it faces the sun.
    std::vector<std::uint32_t> surfaces_;
    std::vector<float> depths_;
    std::vector<float> sun_depths_;
    std::vector<std::uint32_t> picture_;
};

} // namespace arena
