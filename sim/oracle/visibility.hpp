#pragma once

#include "oracle/history.hpp"

namespace sim {

[[nodiscard]] bool is_replicated(const entt::registry& registry, entt::entity entity);

/// The documented rules of interest, applied by brute force to the server's registry as it stands.
class Visibility {
public:
    Visibility(const entt::registry& registry, const entangle::InterestSettings& interest,
               const Sessions& sessions);

    [[nodiscard]] Sight sight(entt::entity entity) const;
    /// The leader or parent that the entity is seen with; null if it follows its own rules.
    [[nodiscard]] entt::entity above(entt::entity entity) const;
    [[nodiscard]] bool is_member(entt::entity entity) const;

private:
    struct ViewSphere {
        std::uint64_t client = 0;
        glm::vec3 place{};
        float radius = 0;
    };

    template <typename Test>
    [[nodiscard]] std::uint64_t clients_that(Test test) const;
    [[nodiscard]] entt::entity named_above(entt::entity entity) const;
    [[nodiscard]] Sight by_own_rules(entt::entity entity) const;
    [[nodiscard]] Sight by_distance(glm::vec3 place) const;

    const entt::registry& registry_;
    const entangle::InterestSettings& interest_;
    const Sessions& sessions_;
    std::vector<ViewSphere> spheres_;
};

} // namespace sim
