#pragma once

#include "oracle/conditions.hpp"

namespace sim {

/// Checks that one client's events tell what happened to its copies.
class EventCheck {
public:
    explicit EventCheck(const ClientContext& context) : context_{context} {}

    /// Call after each of the client's frames.
    void check_frame();

private:
    /// Two predicted components, and one that is not.
    using Watched = entt::type_list<Position, Motion, Stats>;
    using Presence = std::array<bool, Watched::size>;

    template <typename Component>
    void follow();
    void check_last_state(entt::entity entity);

    ClientContext context_;
    /// Which components each copy in view has, going by the events.
    std::map<entt::entity, Presence> announced_;
};

} // namespace sim
