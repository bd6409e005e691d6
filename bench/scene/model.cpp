#include "scene/model.hpp"

namespace bench {

entangle::Schema body_schema(SchemaChoices choices) {
    entangle::SchemaBuilder types;
    types.tick_rate(scene_rate);

    auto position = types.component<Position>(1, "Position");
    if (choices.spatial) {
        position.interest_position("value", &Position::value, entangle::precision(position_step));
    } else {
        position.field("value", &Position::value, entangle::precision(position_step));
    }
    types.component<Yaw>(2, "Yaw").field("radians", &Yaw::radians, entangle::angle(yaw_bits));
    auto body = types.archetype(body_archetype, "Body").updates<Position, Yaw>();
    if (choices.health) {
        types.component<Health>(3, "Health").field("points", &Health::points);
        body.updates<Health>();
    }
    if (choices.intervals) {
        body.send_interval(2, 25).send_interval(4, 50);
    }
    return must(types.build());
}

} // namespace bench
