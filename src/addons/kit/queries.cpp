#include "addons/kit/queries.hpp"

#include <tuple>

namespace entangle::kit {

namespace {

/// Ties go by the normal, so the order in which things are found never matters.
auto rank_of(const auto& touch) {
    return std::tie(touch.distance, touch.normal.x, touch.normal.y, touch.normal.z);
}

Bounds bounds_of(const Ray& ray, float from, float to) {
    return Bounds::of(std::array{ray.at(from), ray.at(to)}).grown(ray.radius + 0.01F);
}

} // namespace

std::optional<Hit> Queries::cast(const Ray& ray, const std::function<bool(entt::entity)>& accept) {
    std::optional<Hit> first;
    std::vector<entt::entity> nearby = std::move(found_);
    bodies_.find(bounds_of(ray, 0, ray.length), nearby);
    for (const entt::entity entity : nearby) {
        const auto touch = registry_.get<Binding>(entity).has_triangles
                               ? cast_at_triangles(entity, ray)
                               : kit::cast(registry_.get<Collider>(entity).shape,
                                           registry_.get<Transform>(entity), ray);
        if (touch && (!accept || accept(entity)) && (!first || rank_of(*touch) < rank_of(*first))) {
            first = Hit{entity, touch->distance, touch->normal};
        }
    }
    found_ = std::move(nearby);
    return first;
}

/// The box around a long ray would hold much of a mesh, so the ray goes in pieces.
std::optional<Touch> Queries::cast_at_triangles(entt::entity entity, const Ray& ray) {
    const Binding& binding = registry_.get<Binding>(entity);
    const Bounds bounds = binding.bounds.at(binding.known.state.transform);
    const float to_middle = glm::dot((bounds.low + bounds.high) / 2.0F - ray.origin, ray.direction);
    const float reach = glm::distance(bounds.low, bounds.high) / 2 + ray.radius;
    const float start = std::max(to_middle - reach, 0.0F);
    const float length = std::min(to_middle + reach, ray.length) - start;
    constexpr int max_pieces = 1024;
    const float piece = std::max(2.0F, length / max_pieces);

    std::optional<Touch> first;
    for (int index = 0; index <= max_pieces && piece * static_cast<float>(index) <= length;
         ++index) {
        const float from = start + piece * static_cast<float>(index);
        if (first && first->distance <= from) {
            break;
        }
        bodies_.find_triangles(entity, bounds_of(ray, from, std::min(from + piece, start + length)),
                               triangles_);
        for (const Triangle& triangle : triangles_) {
            if (const auto touch = kit::cast(triangle, ray);
                touch && (!first || rank_of(*touch) < rank_of(*first))) {
                first = touch;
            }
        }
    }
    return first;
}

std::span<const entt::entity> Queries::within(glm::vec3 point, float radius) {
    bodies_.find(Bounds{point, point}.grown(radius), within_);
    std::erase_if(within_, [&](entt::entity entity) { return !is_within(entity, point, radius); });
    return within_;
}

bool Queries::is_within(entt::entity entity, glm::vec3 point, float radius) {
    if (!registry_.get<Binding>(entity).has_triangles) {
        const auto [collider, pose] = registry_.get<Collider, Transform>(entity);
        return separation(collider.shape, pose, point).distance <= radius;
    }
    bodies_.find_triangles(entity, Bounds{point, point}.grown(radius), triangles_);
    return std::ranges::any_of(triangles_, [&](const Triangle& triangle) {
        return separation(triangle, point).distance <= radius;
    });
}

} // namespace entangle::kit
