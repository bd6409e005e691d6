#include "addons/kit/characters.hpp"

namespace entangle::kit {

/// A character that is dead, or has no input, stands still and keeps its heading.
Controls Characters::controls_of(entt::entity entity) const {
    const auto [controls, health] = registry_.try_get<Controls, Health>(entity);
    if (controls != nullptr && (health == nullptr || health->points > 0)) {
        return *controls;
    }
    const glm::quat& facing = registry_.get<Transform>(entity).rotation;
    return {.yaw = 2 * std::atan2(facing.y, facing.w)};
}

bool Characters::is_solid(entt::entity entity) const {
    const auto* health = registry_.try_get<Health>(entity);
    return registry_.all_of<Solid>(entity) && !registry_.all_of<Seated>(entity) &&
           (health == nullptr || health->points > 0);
}

std::optional<Attachment> Characters::seat_of(entt::entity entity) const {
    const auto* seated = registry_.try_get<Seated>(entity);
    if (seated == nullptr || !registry_.all_of<Solid>(entity) ||
        !registry_.valid(seated->vehicle) ||
        !registry_.all_of<Vehicle, Transform, Binding>(seated->vehicle)) {
        return std::nullopt;
    }
    const std::vector<glm::vec3>& seats = registry_.get<Vehicle>(seated->vehicle).seats;
    return seated->seat < seats.size() && std::isfinite(length(seats[seated->seat]))
               ? std::optional{Attachment{seated->vehicle, {seats[seated->seat]}}}
               : std::nullopt;
}

void Characters::walk(const Step& step) {
    if (step.server() != nullptr) {
        for (auto [entity, shared, gait] : registry_.view<SharedGait, Gait>().each()) {
            shared.gait = gait;
        }
    }
    riders_.clear();
    for (const entt::entity entity : step.view<Character, Collider, Motion, Binding>()) {
        riders_.push_back({order_of(registry_, entity), entity});
    }
    // Each meets the others where they are by then, so all machines must go in one order.
    std::ranges::sort(riders_, {}, &Rider::order);
    for (Rider& rider : riders_) {
        // The listeners of a push may have destroyed it.
        if (!registry_.all_of<Character, Collider, Motion, Binding>(rider.entity)) {
            continue;
        }
        const auto [own, shared] = registry_.try_get<Gait, SharedGait>(rider.entity);
        if (const std::optional<Attachment> seat = seat_of(rider.entity)) {
            rider.on = *seat;
            rider.is_seated = true;
        } else if (own != nullptr || shared != nullptr) {
            keep_place(rider.entity);
            rider.on.parent = move(rider.entity, own != nullptr ? *own : shared->gait, step);
        }
        if (!rider.is_seated && rider.on.parent != entt::null &&
            registry_.all_of<Transform>(rider.on.parent) &&
            registry_.all_of<Transform>(rider.entity)) {
            rider.on.offset = relative_to(registry_.get<Transform>(rider.on.parent),
                                          registry_.get<Transform>(rider.entity));
        }
    }
}

/// Rounding turns a platform by a little more or less than it has carried its riders. Each goes
/// back to its place on the platform, unless it is further off than rounding explains.
void Characters::keep_place(entt::entity entity) {
    constexpr float most_turn = 0.002F;
    const auto* on = registry_.try_get<Attachment>(entity);
    if (on == nullptr || !registry_.valid(on->parent) ||
        !registry_.all_of<Platform, Transform, Motion>(on->parent) ||
        registry_.get<Motion>(on->parent).angular == glm::vec3{0}) {
        return;
    }
    const float most_slide = most_turn * (1 + length(on->offset.position));
    glm::vec3& position = registry_.get<Transform>(entity).position;
    const glm::vec3 kept = compose(registry_.get<Transform>(on->parent), on->offset).position;
    position = distance(position, kept) < most_slide ? kept : position;
}

entt::entity Characters::move(entt::entity entity, const Gait& gait, const Step& step) {
    auto [collider, pose, motion, state] =
        registry_.get<Collider, Transform, Motion, Character>(entity);
    const bool was_grounded = state.grounded;
    Controller controller{gait, collider.shape, pose, motion, state};
    controller.steer(controls_of(entity), step.dt());
    gather_obstacles(entity, pose.position, controller.reach(step.dt()));
    const bool is_near_platform = std::ranges::any_of(obstacles_, &Obstacle::carries);
    const Obstacle* before =
        is_near_platform && was_grounded ? controller.ground(obstacles_) : nullptr;
    controller.advance(obstacles_, step.dt());
    const Obstacle* after =
        is_near_platform && state.grounded ? controller.ground(obstacles_) : nullptr;

    // On a platform, a character's velocity is relative to that.
    if (!state.grounded) {
        motion.linear += velocity_of(before, pose.position);
    } else if (!was_grounded) {
        motion.linear -= velocity_of(after, pose.position) * glm::vec3{1, 0, 1};
    }
    // A character at rest still shifts by what rounding will undo, which must wake no props.
    const bool has_moved = motion.linear != glm::vec3{0};
    for (const Obstacle& obstacle : obstacles_) {
        if (obstacle.pressed) {
            push_obstacle(obstacle, gait, step);
        }
    }
    if (has_moved || !bodies_.awake().empty()) {
        bodies_.update(entity);
    }
    return after != nullptr && after->carries ? after->entity : entt::entity{entt::null};
}

glm::vec3 Characters::velocity_of(const Obstacle* ground, glm::vec3 point) const {
    const auto* motion =
        ground != nullptr && ground->carries ? registry_.try_get<Motion>(ground->entity) : nullptr;
    return motion != nullptr ? velocity_at(ground->pose, *motion, point) : glm::vec3{0};
}

void Characters::gather_obstacles(entt::entity self, glm::vec3 centre, float reach) {
    obstacles_.clear();
    const Bounds box = Bounds{centre, centre}.grown(reach);
    const auto add = [&](const Obstacle& obstacle) {
        if (obstacle.separation_of(centre).distance <= reach) {
            obstacles_.push_back(obstacle);
        }
    };
    bodies_.find(box, found_);
    for (const entt::entity entity : found_) {
        if (registry_.all_of<Character>(entity) &&
            (entity == self || !is_solid(self) || !is_solid(entity))) {
            continue;
        }
        const Binding& binding = registry_.get<Binding>(entity);
        Obstacle obstacle{.shape = binding.known.shape,
                          .pose = registry_.get<Transform>(entity),
                          .pushable = has_mass(registry_.try_get<RigidBody>(entity)),
                          .carries = registry_.all_of<Platform>(entity),
                          .entity = entity};
        if (!binding.has_triangles) {
            add(obstacle);
            continue;
        }
        bodies_.find_triangles(entity, box, triangles_);
        for (const Triangle& triangle : triangles_) {
            obstacle.triangle = triangle;
            add(obstacle);
        }
    }
}

void Characters::push_obstacle(const Obstacle& obstacle, const Gait& gait, const Step& step) {
    // Props do not roll back, so a replay must not push them again.
    if ((step.replaying() && !bodies_.is_predicted(obstacle.entity)) ||
        !registry_.all_of<Binding, RigidBody>(obstacle.entity)) {
        return;
    }
    const Ray& press = *obstacle.pressed;
    const glm::vec3 velocity = registry_.get<Binding>(obstacle.entity).known.state.motion.linear;
    const float lacking = gait.push_speed - glm::dot(velocity, press.direction);
    const float impulse = std::min(lacking * registry_.get<RigidBody>(obstacle.entity).mass,
                                   gait.push_force * step.dt());
    if (impulse > 0) {
        // Push at the height of the obstacle's centre, so that it slides rather than topples.
        glm::vec3 point = press.at(press.length);
        point.y = obstacle.pose.position.y;
        bodies_.push(obstacle.entity, press.direction * impulse, point);
    }
}

void Characters::ride(Step& step) {
    for (Rider& rider : riders_) {
        if (!registry_.all_of<Character, Transform, Motion>(rider.entity)) {
            continue;
        }
        if (rider.on.parent != entt::null && !registry_.all_of<Transform>(rider.on.parent)) {
            rider.on.parent = entt::null;
        }
        if (rider.on.parent != entt::null) {
            const Transform& parent = registry_.get<Transform>(rider.on.parent);
            auto [pose, motion, state] = registry_.get<Transform, Motion, Character>(rider.entity);
            if (rider.is_seated) {
                const auto* carrying = registry_.try_get<Motion>(rider.on.parent);
                pose = compose(parent, rider.on.offset);
                motion = {carrying != nullptr ? carrying->linear : glm::vec3{0}};
                state.grounded = false;
            } else {
                // The controls say which way a standing character faces.
                pose.position = compose(parent, rider.on.offset).position;
                rider.on.offset = relative_to(parent, pose);
            }
            bodies_.update(rider.entity);
        }
        if (registry_.all_of<Solid>(rider.entity)) {
            attach(rider, step);
        }
    }
}

/// Getting into a seat or out of one is a teleport, so that nobody sees the character glide there.
void Characters::attach(const Rider& rider, Step& step) {
    const auto* before = registry_.try_get<Attachment>(rider.entity);
    const entt::entity was_on = before != nullptr ? before->parent : entt::entity{entt::null};
    const bool was_seated = registry_.valid(was_on) && registry_.all_of<Vehicle>(was_on);
    const bool has_changed_seat =
        was_on != rider.on.parent ||
        (was_seated && distance(before->offset.position, rider.on.offset.position) > 0.1F);
    if ((was_seated || rider.is_seated) && has_changed_seat) {
        step.teleport(rider.entity);
    }
    if (rider.on.parent == entt::null) {
        registry_.remove<Attachment>(rider.entity);
    } else {
        detail::put({registry_, rider.entity}, rider.on);
    }
}

} // namespace entangle::kit
