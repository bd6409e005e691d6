#include "game/types.hpp"

namespace arena {

using entangle::angle;
using entangle::max_length;
using entangle::precision;
using entangle::range;

entangle::SchemaBuilder shared_types() {
    entangle::SchemaBuilder types;
    types.tick_rate(tick_rate);
    types.allow_time_scale();

    types.component<Fighter>(1, "Fighter")
        .field("team", &Fighter::team, range(Team::red, Team::blue));
    types.component<Ammunition>(2, "Ammunition")
        .field("rockets", &Ammunition::rockets, range(0, Ammunition::max_rockets))
        .field("cooldown", &Ammunition::cooldown)
        .field("reload", &Ammunition::reload)
        .owner_only()
        .predicted();
    types.component<Rocket>(3, "Rocket").field("shooter", &Rocket::shooter);
    types.component<Turret>(4, "Turret").field("target", &Turret::target);
    types.singleton<Score>(5, "Score").field("red", &Score::red).field("blue", &Score::blue);
    types.component<Name>(6, "Name").field("text", &Name::text, max_length(Name::max_bytes));

    types.input<Trigger>(1, "Trigger")
        .field("pitch", &Trigger::pitch, angle(14))
        .field("rocket", &Trigger::rocket)
        .field("rail", &Trigger::rail)
        .press("board", &Trigger::board);

    // Effects are released when the interpolated view reaches their tick, so that a blast is seen
    // together with the crates that it throws.
    types.message<Blast>(1, "Blast")
        .field("position", &Blast::position, precision(0.01F))
        .unreliable()
        .on_timeline();
    types.message<Beam>(2, "Beam")
        .field("from", &Beam::from, precision(0.01F))
        .field("to", &Beam::to, precision(0.01F))
        .unreliable()
        .on_timeline();
    types.message<BudgetRequest>(3, "BudgetRequest")
        .field("kbit_per_second", &BudgetRequest::kbit_per_second, range(64, 8192));
    types.message<Name>(4, "Name").field("text", &Name::text, max_length(Name::max_bytes));

    // In recordings of release 1.0, a fighter is the kit's Player.
    kit::register_types(types).player.at_spawn<Fighter>().updates<Ammunition, Name>();
    kit::register_dynamics(types, {.body = 5})
        .character.at_spawn<Fighter>()
        .updates<Ammunition, Name>();
    types.archetype(Kind::rocket, "Rocket", {.lifetime = 3 * tick_rate})
        .updates<kit::Transform, kit::Motion>()
        .at_spawn<Rocket>();
    types.archetype(Kind::turret, "Turret").updates<kit::Transform, Turret>();
    return types;
}

} // namespace arena
