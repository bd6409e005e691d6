#include "scene/model.hpp"

namespace bench {

namespace {

/// The scenes also build against release 1.0, which has no intervals.
void set_intervals(auto& body) {
    if constexpr (requires { body.send_interval(2, 25); }) {
        body.send_interval(2, 25).send_interval(4, 50);
    } else {
        throw std::runtime_error{"this release has no send intervals"};
    }
}

} // namespace

entangle::Schema body_schema(SchemaChoices choices,
                             const std::function<void(entangle::SchemaBuilder&)>& more) {
    entangle::SchemaBuilder types;
    types.tick_rate(scene_rate);

    auto position = types.component<Position>(1, "Position");
    if (choices.spatial) {
        position.interest_position("value", &Position::value, entangle::precision(position_step));
    } else {
        position.field("value", &Position::value, entangle::precision(position_step));
    }
    auto yaw = types.component<Yaw>(2, "Yaw");
    yaw.field("radians", &Yaw::radians, entangle::angle(yaw_bits));
    if (choices.interpolated) {
        position.interpolated();
        yaw.interpolated();
    }
    auto body = types.archetype(body_archetype, "Body").updates<Position, Yaw>();
    if (choices.health) {
        types.component<Health>(3, "Health").field("points", &Health::points);
        body.updates<Health>();
    }
    if (choices.intervals) {
        set_intervals(body);
    }
    if (choices.players) {
        types.input<Wheel>(1, "Wheel")
            .field("turn", &Wheel::turn, entangle::precision(0.01F), entangle::range(-2, 2));
        types.component<Steering>(4, "Steering")
            .field("turn", &Steering::turn, entangle::precision(0.01F))
            .predicted();
        body.may_have<Steering>();
    }
    if (choices.shots) {
        types.archetype(shot_archetype, "Shot").updates<Position>();
    }
    if (more) {
        more(types);
    }
    return must(types.build());
}

} // namespace bench
