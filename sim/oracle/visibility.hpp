#pragma once

#include "oracle/history.hpp"

namespace sim {

[[nodiscard]] bool is_replicated(const entt::registry& registry, entt::entity entity);

/// Of an entity that has a `VisibleRange`.
[[nodiscard]] std::optional<float> range_of(const entt::registry& registry, entt::entity entity);
[[nodiscard]] Sight by_distance(std::span<const ViewSphere> spheres,
                                const entangle::InterestSettings& interest, glm::vec3 place,
                                std::optional<float> range);

/// The documented rules of interest, applied by brute force to the server's registry as it stands.
class Visibility {
public:
    Visibility(const entt::registry& registry, const entangle::InterestSettings& interest,
               const Sessions& sessions);

    [[nodiscard]] Sight sight(entt::entity entity) const;
    /// The leader or parent that the entity is seen with; null if it follows its own rules.
    [[nodiscard]] entt::entity above(entt::entity entity) const;
    [[nodiscard]] bool is_member(entt::entity entity) const;
    [[nodiscard]] const std::vector<ViewSphere>& spheres() const { return spheres_; }

private:
    template <typename Test>
    [[nodiscard]] std::uint64_t clients_that(Test test) const;
    [[nodiscard]] entt::entity named_above(entt::entity entity) const;
    [[nodiscard]] Sight by_own_rules(entt::entity entity) const;

    const entt::registry& registry_;
    const entangle::InterestSettings& interest_;
    const Sessions& sessions_;
    std::vector<ViewSphere> spheres_;
};

} // namespace sim
