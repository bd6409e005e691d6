#include "addons/kit/geometry.hpp"

#include <algorithm>
#include <cmath>

namespace entangle::kit {

namespace {

/// Beyond this, a float's steps pass 6 cm, and the squares that collision takes soon overflow.
constexpr float max_coordinate = 1e6F;
/// A hull must be this thick.
constexpr float min_thickness = 1e-3F;

Error unsound(std::string why) {
    return {Cause::invalid_argument, std::move(why)};
}

bool is_in_range(float number) {
    return std::abs(number) <= max_coordinate;
}

Result<> check_points(std::span<const glm::vec3> points, const std::string& what) {
    const auto bad = std::ranges::find_if_not(points, [](glm::vec3 point) {
        return is_in_range(point.x) && is_in_range(point.y) && is_in_range(point.z);
    });
    if (bad == points.end()) {
        return {};
    }
    return unsound(what + " " + std::to_string(bad - points.begin()) +
                   " is NaN, infinite or beyond 1,000 km");
}

/// Twice the triangle's area in length.
glm::vec3 area_normal(const Triangle& triangle) {
    return glm::cross(triangle[1] - triangle[0], triangle[2] - triangle[0]);
}

bool is_sliver(const TriangleMesh& mesh, std::size_t first) {
    const auto corner = [&](std::size_t index) {
        return mesh.vertices[mesh.indices[first + index]];
    };
    return glm::length(area_normal({corner(0), corner(1), corner(2)})) < 1e-9F;
}

std::size_t count_slivers(const TriangleMesh& mesh) {
    std::size_t count = 0;
    for (std::size_t first = 0; first < mesh.indices.size(); first += 3) {
        count += is_sliver(mesh, first) ? 1U : 0U;
    }
    return count;
}

/// Whether a point lies over the triangle, or beyond an edge by at most `slack`.
bool is_over(const Triangle& triangle, glm::vec3 normal, glm::vec3 point, float slack) {
    for (std::size_t index = 0; index < 3; ++index) {
        const glm::vec3 edge = triangle[(index + 1) % 3] - triangle[index];
        if (glm::dot(glm::cross(edge, point - triangle[index]), normal) <
            -slack * glm::length(edge)) {
            return false;
        }
    }
    return true;
}

} // namespace

Bounds Bounds::of(std::span<const glm::vec3> points) {
    Bounds bounds{points[0], points[0]};
    for (const glm::vec3 point : points) {
        bounds = {glm::min(bounds.low, point), glm::max(bounds.high, point)};
    }
    return bounds;
}

Bounds Bounds::at(const Transform& pose) const {
    const glm::mat3 axes = glm::mat3_cast(pose.rotation);
    const glm::vec3 centre = pose.position + axes * ((low + high) / 2.0F);
    const glm::vec3 half =
        glm::mat3{glm::abs(axes[0]), glm::abs(axes[1]), glm::abs(axes[2])} * ((high - low) / 2.0F);
    return {centre - half, centre + half};
}

Result<Bounds> measure(const TriangleMesh& mesh) {
    if (mesh.indices.empty() || mesh.indices.size() % 3 != 0) {
        return unsound("its TriangleMesh has " + std::to_string(mesh.indices.size()) +
                       " indices, and needs three for each of at least one triangle");
    }
    if (const std::uint32_t most = std::ranges::max(mesh.indices); most >= mesh.vertices.size()) {
        return unsound("its TriangleMesh has the index " + std::to_string(most) + ", but only " +
                       std::to_string(mesh.vertices.size()) + " vertices");
    }
    if (const Result<> checked = check_points(mesh.vertices, "its TriangleMesh's vertex");
        !checked) {
        return checked.error();
    }
    if (count_slivers(mesh) == mesh.indices.size() / 3) {
        return unsound("no triangle of its TriangleMesh has any area");
    }
    return Bounds::of(mesh.vertices);
}

std::optional<TriangleMesh> without_slivers(const TriangleMesh& mesh) {
    if (count_slivers(mesh) == 0) {
        return std::nullopt;
    }
    TriangleMesh kept{mesh.vertices};
    for (std::size_t first = 0; first < mesh.indices.size(); first += 3) {
        if (!is_sliver(mesh, first)) {
            const auto corners = std::span{mesh.indices}.subspan(first, 3);
            kept.indices.insert(kept.indices.end(), corners.begin(), corners.end());
        }
    }
    return kept;
}

Result<Bounds> measure(const HeightField& field) {
    const std::size_t length = field.row_length;
    if (length < 2 || field.heights.size() % length != 0 || field.heights.size() / length < 2) {
        return unsound("its HeightField has " + std::to_string(field.heights.size()) +
                       " heights, which are not two or more rows of " + std::to_string(length) +
                       ", with two or more in each");
    }
    if (const auto bad = std::ranges::find_if_not(field.heights, is_in_range);
        bad != field.heights.end()) {
        const auto place = static_cast<std::size_t>(bad - field.heights.begin());
        return unsound("height " + std::to_string(place % length) + " in row " +
                       std::to_string(place / length) +
                       " of its HeightField is NaN, infinite or beyond 1,000 km");
    }
    const glm::vec2 half =
        glm::vec2{length - 1, field.heights.size() / length - 1} * (field.spacing / 2);
    if (!is_in_range(half.x) || !is_in_range(half.y) || field.spacing < min_thickness) {
        return unsound("its HeightField needs a spacing from 1 mm, and must end within 1,000 km");
    }
    const auto [lowest, highest] = std::ranges::minmax(field.heights);
    return Bounds{{-half.x, lowest, -half.y}, {half.x, highest, half.y}};
}

Result<Bounds> measure(const ConvexHull& hull) {
    if (const Result<> checked = check_points(hull.points, "its ConvexHull's point"); !checked) {
        return checked.error();
    }
    // Three times over, take the direction in which the points reach furthest out of the line or
    // plane so far.
    std::vector<glm::vec3> left = hull.points;
    for (glm::vec3& point : left) {
        point -= hull.points[0];
    }
    for (int dimension = 0; dimension < 3; ++dimension) {
        const auto length = [](glm::vec3 point) { return glm::length(point); };
        const glm::vec3 furthest = left.empty() ? glm::vec3{0} : std::ranges::max(left, {}, length);
        if (length(furthest) < min_thickness) {
            return unsound("its ConvexHull is flat, or has fewer than four points");
        }
        const glm::vec3 direction = glm::normalize(furthest);
        for (glm::vec3& point : left) {
            point -= direction * glm::dot(point, direction);
        }
    }
    return Bounds::of(hull.points);
}

Separation separation(const Triangle& triangle, glm::vec3 point) {
    const glm::vec3 normal = glm::normalize(area_normal(triangle));
    const float height = glm::dot(point - triangle[0], normal);
    const Separation from_face{std::abs(height), height < 0 ? -normal : normal};
    if (is_over(triangle, normal, point, 0)) {
        return from_face;
    }
    glm::vec3 shortest{std::numeric_limits<float>::infinity()};
    for (std::size_t index = 0; index < 3; ++index) {
        const glm::vec3 edge = triangle[(index + 1) % 3] - triangle[index];
        const glm::vec3 way = point - triangle[index];
        const glm::vec3 out =
            way - edge * std::clamp(glm::dot(way, edge) / glm::dot(edge, edge), 0.0F, 1.0F);
        shortest = glm::dot(out, out) < glm::dot(shortest, shortest) ? out : shortest;
    }
    const float distance = glm::length(shortest);
    return {distance, distance > touching_distance ? shortest / distance : from_face.normal};
}

std::optional<Touch> cast(const Triangle& triangle, const Ray& ray) {
    if (ray.radius > 0) {
        return cast_at_convex(ray, [&](glm::vec3 point) { return separation(triangle, point); });
    }
    const glm::vec3 normal = glm::normalize(area_normal(triangle));
    const float approach = glm::dot(normal, ray.direction);
    const float distance = glm::dot(triangle[0] - ray.origin, normal) / approach;
    // Neighbours overlap a little, so that no ray slips between them.
    if (distance >= 0 && distance <= ray.length &&
        is_over(triangle, normal, ray.at(distance), 10 * touching_distance)) {
        return Touch{distance, approach > 0 ? -normal : normal};
    }
    return std::nullopt;
}

} // namespace entangle::kit
