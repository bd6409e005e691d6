#include "riding/game.hpp"

#include "report.hpp"

namespace sim::riding {

entangle::Schema make_schema(std::uint32_t tick_rate) {
    using entangle::precision;
    using entangle::range;
    entangle::SchemaBuilder types;
    types.tick_rate(tick_rate);
    types.allow_time_scale();
    types.component<Place>(1, "Place")
        .interest_position("value", &Place::value, precision(0.001F))
        .predicted()
        .interpolated();
    types.component<Roll>(2, "Roll")
        .field("velocity", &Roll::velocity, precision(0.001F))
        .predicted();
    types.component<Dial>(3, "Dial")
        .field("turned", &Dial::turned, precision(0.0001F))
        .field("phase", &Dial::phase, precision(0.001F), entangle::wraps(0, 1))
        .field("gear", &Dial::gear, precision(1), entangle::discrete())
        .field("tremor", &Dial::tremor, precision(0.001F), entangle::tolerance(0.01F))
        .predicted()
        .interpolated();
    types.component<Seat>(4, "Seat")
        .field("cart", &Seat::cart)
        .field("offset", &Seat::offset)
        .interpolated()
        .attaches<Place>(&Seat::cart, [](const Place& cart, const Seat& seat) {
            return Place{cart.value + seat.offset};
        });
    types.component<Hand>(5, "Hand")
        .field("writer", &Hand::writer)
        .field("reach", &Hand::reach, precision(0.01F), range(0, hand_reach))
        .interpolated()
        .written_by_owner(2);
    types.input<Steering>(1, "Steering")
        .field("heading", &Steering::heading, precision(0.25F), range(-1, 1))
        .field("pace", &Steering::pace)
        .field("aim", &Steering::aim)
        .press("horn", &Steering::horn)
        .latching(&Steering::aim);
    types.share_input<Steering>(6);
    types
        .archetype(Kind::cart, "Cart",
                   {.predicted_within = carts_within, .max_correction_speed = 5})
        .updates<Place, Dial, Hand>()
        .may_have<Steering>();
    types.archetype(Kind::ball, "Ball", {.predicted_within = balls_within}).updates<Place, Roll>();
    types.archetype(Kind::rider, "Rider").updates<Place>().may_have<Seat>();
    const auto schema = types.build();
    require(schema, "SchemaBuilder::build");
    return *schema;
}

void play(entangle::Step& step) {
    for (auto [cart, place, dial, steering] : step.view<Place, Dial, Steering>().each()) {
        place.value =
            clamp(place.value + steering.heading * 8.0F * step.dt(), -field_edge, field_edge);
        dial.turned += static_cast<float>(steering.pace) * step.dt();
        dial.phase = glm::fract(phase_swing * std::sin(dial.turned));
        dial.gear = static_cast<int>(dial.turned) % 2 == 0 ? 0 : high_gear;
        dial.tremor = step.server() != nullptr ? static_cast<float>(step.tick() % 8) * 0.001F : 0;
    }
    for (auto [ball, place, roll] : step.view<Place, Roll>().each()) {
        for (const auto [cart, at, steering] : step.view<Place, Steering>().each()) {
            if (steering.heading != glm::vec2{0} && distance(at.value, place.value) < 2) {
                roll.velocity = steering.heading * 10.0F;
            }
        }
        const float speed = length(roll.velocity);
        roll.velocity *= speed > 0 ? std::max(1 - 12 * step.dt() / speed, 0.0F) : 0;
        place.value = clamp(place.value + roll.velocity * step.dt(), -field_edge, field_edge);
    }
    for (auto [rider, place, seat] : step.view<Place, Seat>().each()) {
        if (step.server() != nullptr) {
            place.value = step.registry().get<Place>(seat.cart).value + seat.offset;
        }
    }
}

} // namespace sim::riding
