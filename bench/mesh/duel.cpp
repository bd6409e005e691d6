#include "mesh/duel.hpp"

#include <glm/geometric.hpp>

namespace bench::duel {

namespace {

constexpr float target_radius = 0.25F;
constexpr double orbit_radius = 8;
constexpr double drone_speed = 10;

void judge(entangle::Step& step, entt::entity fighter, const Controls& controls,
           Verdicts& verdicts) {
    ++verdicts.shots;
    const std::optional<Place> seen = step.as_seen_by<Place>(fighter, controls.target);
    if (!seen) {
        return;
    }
    const float error = glm::distance(seen->value, controls.aim);
    verdicts.worst_error = std::max(verdicts.worst_error, error);
    if (error <= target_radius) {
        ++verdicts.hits;
        must(step.server()->send(entangle::Recipients::authority_of(controls.target), Hit{}));
    }
    if (step.registry().all_of<entangle::Ghost>(controls.target)) {
        const glm::vec2 present = step.registry().get<Place>(controls.target).value;
        ++verdicts.across;
        verdicts.hits_across += error <= target_radius ? 1U : 0U;
        verdicts.hits_across_without_rewind +=
            glm::distance(present, controls.aim) <= target_radius ? 1U : 0U;
    }
}

} // namespace

entangle::Schema make_schema() {
    using entangle::precision;
    entangle::SchemaBuilder types;
    types.tick_rate(tick_rate);
    types.component<Place>(1, "Place")
        .interest_position("value", &Place::value, precision(0.01F))
        .predicted()
        .interpolated();
    types.component<Shots>(2, "Shots").field("fired", &Shots::fired).predicted();
    types.saved<Orbit>(3, "Orbit").field("centre", &Orbit::centre);
    types.input<Controls>(1, "Controls")
        .field("run", &Controls::run, precision(0.01F), entangle::range(-1, 1))
        .press("fire", &Controls::fire)
        .field("target", &Controls::target)
        .field("aim", &Controls::aim, precision(0.01F));
    types.message<Hit>(1, "Hit").field("damage", &Hit::damage);
    types.archetype(Kind::fighter, "Fighter").updates<Place, Shots>();
    types.archetype(Kind::drone, "Drone").updates<Place>();
    return must(types.build());
}

void run(entangle::Step& step) {
    step.view<const Controls, Place, Shots>().each(
        [&](const Controls& controls, Place& place, Shots& shots) {
            place.value.x += controls.run * run_speed * step.dt();
            shots.fired += controls.fire ? 1 : 0;
        });
}

void play(entangle::Step& step, Verdicts& verdicts) {
    run(step);
    const double angle =
        ratio(static_cast<std::int64_t>(step.tick()), tick_rate) * drone_speed / orbit_radius;
    step.view<const Orbit, Place>().each([&](const Orbit& orbit, Place& place) {
        place.value = orbit.centre +
                      glm::vec2{orbit_radius * std::cos(angle), orbit_radius * std::sin(angle)};
    });
    for (const auto [fighter, controls] : step.view<const Controls>().each()) {
        if (controls.fire) {
            judge(step, fighter, controls, verdicts);
        }
    }
}

} // namespace bench::duel
