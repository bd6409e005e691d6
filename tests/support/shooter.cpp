#include "support/shooter.hpp"

namespace entangle::test {

Shooter::Shooter(std::uint32_t hertz, const LinkFaults& link, ClientSettings client,
                 ServerSettings server)
    : tick_rate{hertz},
      match{std::move(server), game_schema([&](SchemaBuilder& types) {
                types.tick_rate(hertz);
                types.input<Trigger>(100, "Trigger")
                    .field("run", &Trigger::run)
                    .field("aim", &Trigger::aim)
                    .press("fire", &Trigger::fire);
                types.archetype(Kind::extra, "Bullet", {.lifetime = 5 * hertz})
                    .updates<Position, Velocity>();
            })},
      guest{match.connect(link, std::move(client))} {
    match.systems = guest.player.systems = [this](Step& step) {
        for (auto [entity, position, trigger] : step.view<Position, Trigger>().each()) {
            position.value.x += 0.01F * static_cast<float>(trigger.run);
            if (trigger.fire) {
                step.spawn_for(entity, Kind::extra, position, Velocity{{0, rocket_speed, 0}})
                    .value();
            }
            if (trigger.fire && step.server() != nullptr) {
                shots.push_back(trigger.aim);
            }
        }
        play(step);
    };
    const bool joined =
        match.run_until([&] { return guest.client.state() == ClientState::playing; }, 20 * hertz);
    pawn = make(match.server, Kind::pawn, Owner{guest.id()}, Viewpoint{guest.id(), 10'000});
    if (!joined || !match.run_until([&] { return guest.has(pawn); }, 20 * hertz)) {
        throw std::logic_error{"the pawn never arrived"};
    }
    give({});
    match.run(hertz);
    guest.events.clear();
}

void Shooter::give(Trigger trigger) const {
    guest.client.set_input(guest.copy_of(pawn), trigger).value();
}

void Shooter::frame(Duration length) {
    const Duration tick = Duration{1s} / tick_rate;
    guest.player.frozen = true;
    for (; length > tick; length -= tick) {
        match.advance(tick);
    }
    guest.player.frozen = false;
    match.advance(length);
}

void Shooter::play_for(Duration span, Duration length) {
    for (const Time end = match.now() + span; match.now() < end;) {
        frame(length);
    }
}

entt::entity Shooter::shoot() {
    const std::size_t before = guest.events.count(On::spawned);
    give({.fire = true});
    if (!match.run_until([&] { return guest.events.count(On::spawned) > before; })) {
        throw std::logic_error{"no bullet was predicted"};
    }
    return guest.events.all(On::spawned).back().entity;
}

} // namespace entangle::test
