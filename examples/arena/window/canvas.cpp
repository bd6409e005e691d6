#include "window/canvas.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

namespace arena {

namespace {

constexpr glm::vec3 sunlight{0.42F, -0.85F, -0.318F};
constexpr std::uint32_t background = 0x1B2029;
constexpr std::uint32_t sunlit_bit = 1U << 31U;
constexpr std::uint32_t outline_bits = 0x7FU << 24U;
constexpr float far_away = 1e9F;

std::size_t area(glm::ivec2 size) {
    return static_cast<std::size_t>(size.x) * static_cast<std::size_t>(size.y);
}

std::uint32_t pack(glm::vec3 colour) {
    const glm::uvec3 bytes{clamp(colour, 0.0F, 1.0F) * 255.0F};
    return bytes.r << 16U | bytes.g << 8U | bytes.b;
}

/// Scales a packed colour by `share` / 256.
std::uint32_t dim(std::uint32_t colour, std::uint32_t share) {
    return ((colour & 0xFF00FFU) * share >> 8U & 0xFF00FFU) |
           ((colour & 0x00FF00U) * share >> 8U & 0x00FF00U);
}

/// The first pixel whose centre is at or past this coordinate, kept inside the picture.
int first_pixel(float coordinate, int limit) {
    return static_cast<int>(std::clamp(coordinate + 0.4999F, 0.0F, static_cast<float>(limit)));
}

/// Calls `plot(index, depth)` for each pixel of a convex polygon of up to eight corners.
template <typename Plot>
void fill(const Lens& lens, glm::ivec2 size, std::span<const glm::vec3> corners, Plot plot) {
    std::array<glm::vec3, 8> points{};
    glm::vec3 low{far_away};
    glm::vec3 high{-far_away};
    for (std::size_t i = 0; i < corners.size(); ++i) {
        points[i] = lens.project(corners[i]);
        low = min(low, points[i]);
        high = max(high, points[i]);
    }
    const glm::vec3 plane = cross(points[2] - points[0], points[3 % corners.size()] - points[1]);
    if (std::abs(plane.z) < 1e-3F || high.x < 0 || low.x > static_cast<float>(size.x)) {
        return;
    }
    const glm::vec2 slope = -glm::vec2{plane} / plane.z;
    for (int row = first_pixel(low.y, size.y); row < first_pixel(high.y, size.y); ++row) {
        const float y = static_cast<float>(row) + 0.5F;
        float left = far_away;
        float right = -far_away;
        for (std::size_t i = 0, before = corners.size() - 1; i < corners.size(); before = i++) {
            const auto [a, b] =
                std::minmax(points[before], points[i], [](auto p, auto q) { return p.y < q.y; });
            if (a.y <= y && y < b.y) {
                const float x = a.x + (b.x - a.x) * (y - a.y) / (b.y - a.y);
                left = std::min(left, x);
                right = std::max(right, x);
            }
        }
        const float start = points[0].z + dot(slope, glm::vec2{0.5F, y} - glm::vec2{points[0]});
        for (int x = first_pixel(left, size.x), end = first_pixel(right, size.x); x < end; ++x) {
            plot(std::ptrdiff_t{row} * size.x + x, start + slope.x * static_cast<float>(x));
        }
    }
}

} // namespace

Lens Lens::looking_at(glm::vec3 focus, glm::vec3 direction, float pixels_per_metre,
                      glm::ivec2 size) {
    const glm::vec3 right = normalize(cross(direction, {0, 1, 0}));
    const glm::vec3 down = cross(direction, right);
    const glm::mat3 axes =
        transpose(glm::mat3{right * pixels_per_metre, down * pixels_per_metre, direction});
    // Moving by whole pixels keeps edges from shimmering.
    return {axes, round(glm::vec3{size / 2, 0} - axes * focus), pixels_per_metre};
}

void Canvas::begin(glm::vec3 focus, float pixels_per_metre) {
    camera_ = Lens::looking_at(focus, gaze, pixels_per_metre, size);
    sun_ = Lens::looking_at(focus, sunlight, pixels_per_metre * 0.95F, shadow_size);
    // A spare row gives every pixel a neighbour below.
    surfaces_.assign(area(size + glm::ivec2{0, 1}), background);
    depths_.assign(area(size), far_away);
    sun_depths_.assign(area(shadow_size), far_away);
    picture_.resize(area(size));
    outline_ = 0;
}

void Canvas::next_outline() {
    outline_ = outline_ % 127 + 1;
}

void Canvas::patch(std::span<const glm::vec3> corners, glm::vec3 colour) {
    const std::uint32_t outline = std::exchange(outline_, 0);
    face(corners, colour, false);
    outline_ = outline;
}

void Canvas::face(std::span<const glm::vec3> corners, glm::vec3 colour, bool casts_shadow) {
    const glm::vec3 normal =
        normalize(cross(corners[2] - corners[0], corners[3 % corners.size()] - corners[1]));
    const float light = -dot(normal, sunlight);
    // Only the far side casts, so that no lit surface shades itself.
    if (casts_shadow && light < 0) {
        fill(sun_, shadow_size, corners, [depths = sun_depths_.data()](auto index, float depth) {
            depths[index] = std::min(depths[index], depth);
        });
    }
    if (dot(normal, gaze) < 0) {
        const float brightness = 0.62F + 0.45F * std::max(light, 0.0F) + 0.06F * normal.z;
        const std::uint32_t surface =
            pack(colour * brightness) | outline_ << 24U | (light > 0.1F ? sunlit_bit : 0);
        fill(camera_, size, corners,
             [surface, surfaces = surfaces_.data(), depths = depths_.data()](auto index,
                                                                             float depth) {
                 if (depth < depths[index]) {
                     depths[index] = depth;
                     surfaces[index] = surface;
                 }
             });
    }
}

void Canvas::box(const entangle::kit::Transform& pose, glm::vec3 half_extents, glm::vec3 colour) {
    const glm::mat3 axes = mat3_cast(pose.rotation);
    const auto half = [&](int axis) { return axes[axis % 3] * half_extents[axis % 3]; };
    for (int axis = 0; axis < 3; ++axis) {
        for (const float side : {-1.0F, 1.0F}) {
            const glm::vec3 centre = pose.position + half(axis) * side;
            const glm::vec3 u = half(axis + 1) * side;
            const glm::vec3 v = half(axis + 2);
            next_outline();
            face(std::array{centre - u - v, centre + u - v, centre + u + v, centre - u + v}, colour,
                 true);
        }
    }
}

void Canvas::capsule(const entangle::kit::Transform& pose, const entangle::kit::Shape& shape,
                     glm::vec3 colour) {
    constexpr int slices = 12;
    constexpr int rings = 8;
    constexpr float step = 2 * std::numbers::pi_v<float> / slices;
    const auto point = [&](int ring, int slice) {
        const bool upper = ring >= rings / 2;
        const float latitude = static_cast<float>(ring - (upper ? 4 : 3)) * step;
        const float longitude = static_cast<float>(slice) * step;
        const glm::vec3 out{std::cos(latitude) * std::sin(longitude), std::sin(latitude),
                            std::cos(latitude) * std::cos(longitude)};
        return pose.position +
               pose.rotation * (out * shape.radius + shape.half_extents * (upper ? 1.0F : -1.0F));
    };
    next_outline();
    for (int ring = 0; ring + 1 < rings; ++ring) {
        for (int slice = 0; slice < slices; ++slice) {
            face(std::array{point(ring, slice), point(ring, slice + 1), point(ring + 1, slice + 1),
                            point(ring + 1, slice)},
                 colour, true);
        }
    }
}

std::span<const std::uint32_t> Canvas::finish() {
    const glm::mat3 to_sun = sun_.axes * inverse(camera_.axes);
    const auto in_shadow = [&](glm::vec3 point) {
        const glm::uvec2 texel{glm::ivec2{point}};
        const glm::uvec2 limit{shadow_size};
        return texel.x < limit.x && texel.y < limit.y &&
               sun_depths_[texel.y * limit.x + texel.x] < point.z;
    };
    const auto width = static_cast<std::size_t>(size.x);
    for (std::size_t y = 0; y < static_cast<std::size_t>(size.y); ++y) {
        glm::vec3 along = sun_.project(camera_.unproject({0.5F, static_cast<float>(y) + 0.5F, 0}));
        for (std::size_t i = y * width; i < (y + 1) * width; ++i, along += to_sun[0]) {
            const std::uint32_t surface = surfaces_[i];
            const std::uint32_t change =
                (surface ^ surfaces_[i + 1]) | (surface ^ surfaces_[i + width]);
            if ((change & outline_bits) != 0) {
                picture_[i] = dim(surface, 135);
            } else if ((surface & sunlit_bit) != 0 && in_shadow(along + to_sun[2] * depths_[i])) {
                picture_[i] = dim(surface, 180);
            } else {
                picture_[i] = surface;
            }
        }
    }
    return picture_;
}

} // namespace arena
