#pragma once

#include "addons/kit/bodies.hpp"

namespace entangle::kit {

/// What a rate comes to in this tick. If that is less than `least`, which rounding would lose, it
/// is gathered over several ticks and given in one of them.
[[nodiscard]] inline float gathered(const Step& step, float rate, float least) {
    constexpr float most_ticks = 1000;
    const float ticks = std::clamp(std::ceil(least / (rate * step.dt())), 1.0F, most_ticks);
    return step.tick() % static_cast<std::int64_t>(ticks) == 0 ? rate * step.dt() * ticks : 0;
}

/// Wakes predicted bodies and puts them to sleep. An engine would go by its own history, which a
/// client lacks. This goes by the components alone, so both sides agree.
class Sleep {
public:
    Sleep(entt::registry& registry, Bodies& bodies) : registry_{registry}, bodies_{bodies} {}

    /// Before the engine's step. Whatever moves stirs the bodies that it touches, and those stir
    /// the ones that they touch. A body that nothing has stirred for a while falls asleep.
    void update(const Step& step);

private:
    [[nodiscard]] bool is_moving(entt::entity entity, const Motion& motion) const;
    [[nodiscard]] bool is_stirring(entt::entity entity) const;
    /// Where the body may reach within the tick, with any wheels.
    [[nodiscard]] Bounds reach_of(entt::entity entity, float dt) const;
    void stir(entt::entity entity);
    void stir_within(const Bounds& box);

    entt::registry& registry_;
    Bodies& bodies_;
    entt::dense_set<entt::entity> stirred_;
    /// The members of `stirred_`, in the order found.
    std::vector<entt::entity> queue_;
    std::vector<entt::entity> found_;
};

} // namespace entangle::kit
