#include "mesh/realm.hpp"

#include <glm/common.hpp>

namespace sim::realm {

Schema make_schema(std::uint32_t tick_rate, const std::function<void(SchemaBuilder&)>& more) {
    SchemaBuilder types;
    types.tick_rate(tick_rate);
    types.component<Position>(1, "Position")
        .interest_position("value", &Position::value, precision(0.01F),
                           predicted_at(precision(0.0005F)))
        .predicted()
        .interpolated();
    types.component<Heading>(2, "Heading").field("value", &Heading::value, precision(0.01F));
    types.component<Purse>(3, "Purse").field("coins", &Purse::coins);
    types.component<Presses>(4, "Presses").field("count", &Presses::count).predicted().owner_only();
    types.component<Quarry>(5, "Quarry").field("entity", &Quarry::entity);
    types.singleton<Weather>(6, "Weather").field("wind", &Weather::wind);
    types.saved<Diary>(7, "Diary")
        .field("gifts", &Diary::gifts, max_size(1000))
        .field("last_shout", &Diary::last_shout)
        .field("shouts", &Diary::shouts);
    types.saved<Mood>(8, "Mood").field("value", &Mood::value).on_ghosts();
    types.input<Steer>(1, "Steer")
        .field("direction", &Steer::direction, precision(0.01F), range(-1, 1))
        .press("press", &Steer::press);
    types.message<Gift>(1, "Gift")
        .field("stream", &Gift::stream)
        .field("number", &Gift::number)
        .field("coins", &Gift::coins);
    types.message<Shout>(2, "Shout").field("number", &Shout::number);
    types.message<News>(3, "News").field("stream", &News::stream).field("number", &News::number);

    types.archetype(pawn, "Pawn").updates<Position, Purse, Presses>();
    types.archetype(drifter, "Drifter").updates<Position, Heading, Purse>().may_have<Quarry>();
    types.archetype(trinket, "Trinket").updates<Purse>();
    types.local_archetype(shadow, "Shadow");
    if (more) {
        more(types);
    }
    return types.build().value();
}

void move(Step& step) {
    for (auto [entity, position, presses, steer] :
         step.view<Position, Presses, const Steer>().each()) {
        position.value =
            glm::clamp(position.value + steer.direction * pawn_speed * step.dt(), 0.0F, side);
        presses.count += steer.press ? 1 : 0;
    }
    for (auto [entity, position, heading] : step.view<Position, Heading>().each()) {
        position.value += heading.value * step.dt();
        for (int axis = 0; axis < 2; ++axis) {
            if (position.value[axis] * heading.value[axis] >
                std::max(side * heading.value[axis], 0.0F)) {
                heading.value[axis] = -heading.value[axis];
            }
        }
    }
}

} // namespace sim::realm
