#include "game.hpp"

namespace manual {

entangle::Result<entangle::Schema> describe_game() {
    entangle::SchemaBuilder types;
    types.tick_rate(30);
    types.component<Position>(1, "Position")
        .field("value", &Position::value, entangle::precision(0.01F));
    types.component<Health>(2, "Health").field("points", &Health::points, entangle::range(0, 100));
    types.component<Target>(3, "Target").field("entity", &Target::entity);
    types.archetype(Kind::player, "Player").updates<Position, Health>().may_have<Target>();
    return types.build();
}

void describe_visuals(entangle::SchemaBuilder& types) {
    types.recipe(Kind::player, [](entt::handle player, entangle::Role role) {
        if (role != entangle::Role::authority) {
            add_model(player);
        }
    });
}

struct Vec3 {
    float x, y, z;
};

} // namespace manual

using manual::Vec3;

template <>
struct entangle::Adapter<Vec3> {
    static auto parts(Vec3& v) { return std::tie(v.x, v.y, v.z); }
};
