#include "script/script.hpp"

namespace sim {

Script::Script(Fixture& fixture)
    : fixture_{fixture},
      salvos_per_second_{fixture.random.one_of({0.0, 0.5, 1.5})},
      presses_per_second_{fixture.random.one_of({0.0, 1.0, 4.0})} {
    for (const auto list : {lifecycle_operations, component_operations, interest_operations,
                            message_operations, player_operations, mover_operations}) {
        std::ranges::copy(list(), std::back_inserter(operations_));
    }
    if (fixture.plan.is_rich) {
        std::ranges::copy(rich_operations(), std::back_inserter(operations_));
    }
    if (fixture.plan.is_patched) {
        std::ranges::copy(patch_operations(), std::back_inserter(operations_));
    }
    if (fixture.plan.harness.server.overlap_sends) {
        std::ranges::copy(overlap_operations(), std::back_inserter(operations_));
    }
    for (std::size_t index = 0; index < operations_.size(); ++index) {
        if (weighted_.empty() || fixture.random.chance(fixture.plan.variety)) {
            weighted_.insert(weighted_.end(), static_cast<std::size_t>(operations_[index].weight),
                             index);
        }
    }
    for (std::size_t count = 0; count < fixture.plan.max_entities * 2 / 3; ++count) {
        spawn_entity(fixture);
    }
    spawn_movers(fixture);
    do {
        fixture.add_player();
    } while (
        fixture.participants.size() < fixture.plan.residents ||
        (fixture.participants.size() < fixture.plan.most_players && fixture.random.chance(0.6)));
}

void Script::before_tick() {
    // A player who joins in the calm gets a pawn, which may roll.
    if (resting_stamp_) {
        fixture_.registry.view<Motion>().each([](Motion& motion) { motion.velocity = {}; });
    }
    // Players cannot move in memory, so only the last can be taken away.
    while (fixture_.participants.size() > fixture_.plan.residents &&
           fixture_.participants.back().is_gone()) {
        fixture_.participants.back().meddler.reset();
        fixture_.harness.players.pop_back();
        fixture_.participants.pop_back();
    }
    if (operating_) {
        perform(fixture_.plan.operations_per_tick * 0.7);
    }
    bool& frozen = fixture_.harness.server_frozen;
    frozen =
        fixture_.harness.now() < fixture_.hitch_until && !(frozen && fixture_.hitch_is_slow_sends);
    end_migrations(fixture_, fixture_.server.tick());
    check_unsaved(fixture_);
    for (Participant& participant : fixture_.participants) {
        tend(participant);
    }
}

void Script::during_step(entangle::Step& step) {
    if (resting_stamp_) {
        return;
    }
    for (auto [entity, position, drift] : fixture_.registry.view<Position, Drift>().each()) {
        position.value += drift.velocity * step.dt();
        if (glm::length(position.value) > world_edge &&
            glm::dot(position.value, drift.velocity) > 0) {
            drift.velocity = -drift.velocity;
        }
    }
    fixture_.step = &step;
    stir_movers(fixture_);
    juggle(fixture_);
    if (operating_) {
        perform(fixture_.plan.operations_per_tick * 0.3);
    }
    fixture_.step = nullptr;
}

void Script::heal(Participant& participant, Conditions::Link link) {
    operating_ = false;
    fixture_.hitch_until = {};
    const Damage damage = link == Conditions::Link::dotted ? periodic_loss(5, 1) : Damage{};
    participant.set_link(link, damage, damage);
    participant.player.frozen = false;
    // A client learns of its drift a round trip late, and its margin is one tick.
    const std::chrono::duration<double> lag =
        participant.conditions.round_trip() + std::chrono::milliseconds{300};
    participant.player.clock_rate =
        std::max(participant.player.clock_rate, 1 - 0.5 / (lag.count() * fixture_.plan.tick_rate));
    participant.recovery.reset();
    participant.chatters_until = {};
}

void Script::cruise() {
    fixture_.trace("all links heal");
    end_migrations(fixture_, Tick{INT64_MAX});
    for (Participant& participant : fixture_.participants) {
        const bool stays_dotted = !participant.is_parting && fixture_.random.chance(0.2);
        heal(participant, stays_dotted ? Conditions::Link::dotted : Conditions::Link::clean);
        // The operations may have left a backlog, even on a clean link.
        participant.note_trouble();
        if (participant.is_gone() || participant.is_parting) {
            continue;
        }
        entangle::Client& client = participant.player.client;
        if (fixture_.random.chance(0.6) && fixture_.server.set_budget(client.id(), 0)) {
            fixture_.sessions[client.id()].budget = 0;
        }
        for (const entt::entity copy :
             client.registry().view<Motion>(entt::exclude<entangle::OutOfView>)) {
            if (fixture_.random.chance(0.5)) {
                predict_prop(fixture_, participant, copy, true);
            }
        }
    }
}

void Script::calm() {
    fixture_.trace("all links heal, and the world comes to rest");
    resting_stamp_ = ++fixture_.stamp;
    end_migrations(fixture_, Tick{INT64_MAX});

    for (Participant& participant : fixture_.participants) {
        heal(participant, Conditions::Link::clean);
    }
}

void Script::resume() {
    operating_ = true;
    if (std::exchange(resting_stamp_, std::nullopt)) {
        for (Participant& participant : fixture_.participants) {
            participant.recovery = fixture_.harness.now();
        }
    }
}

Command Script::resting_input(ClientId client) const {
    return {.author = client, .stamp = resting_stamp_.value_or(0)};
}

void Script::perform(double mean_count) {
    for (auto count = static_cast<int>(mean_count + fixture_.random.fraction()); count > 0;
         --count) {
        const Operation& operation = operations_[fixture_.random.among(weighted_)];
        if (fixture_.step != nullptr && !operation.in_step) {
            continue;
        }
        fixture_.trace("{}", operation.name);
        const Watermark before = fixture_.watermark;
        if (operation.perform(fixture_)) {
            fixture_.findings.count(operation.name);
        } else {
            fixture_.trace("  does nothing");
        }
        if (fixture_.watermark != before) {
            fixture_.history.note_texts(fixture_.server, before);
        }
        fixture_.history.note_places_of_texts(fixture_.server);
    }
}

void Script::tend(Participant& participant) {
    if (participant.player.frozen || fixture_.harness.server_frozen) {
        participant.note_trouble();
    }
    if (participant.recovery && *participant.recovery <= fixture_.harness.now()) {
        participant.recovery.reset();
        participant.player.frozen = false;
        fixture_.trace("client {} recovers", number(participant.player.client.id()));
        fixture_.draw_link(participant);
    }
}

void Script::after_frame(Participant& participant) {
    if (participant.is_gone()) {
        return;
    }
    Random& random = fixture_.random;
    entangle::Client& client = participant.player.client;
    const double seconds = std::chrono::duration<double>{participant.conditions.frame}.count();
    if (random.chance(3 * seconds)) {
        participant.heading = {random.between(-1, 1), random.between(-1, 1)};
    }
    if (fixture_.harness.now() < participant.chatters_until && !participant.is_parting) {
        // Half of the lower of the two limits that a plan may have.
        constexpr double messages_per_second = 30;
        for (auto count = static_cast<int>(messages_per_second * seconds + random.fraction());
             count > 0; --count) {
            send_plain(fixture_, client);
        }
    }
    fixture_.rewinds.note_frame(client.id());
    const std::span<const Sighting> sightings = participant.timeline.sightings();
    const auto owned = participant.player.registry.view<entangle::Owner, entangle::Identity>(
        entt::exclude<entangle::Despawning, entangle::OutOfView>);
    for (const auto [entity, owner, identity] : owned.each()) {
        if (owner.client != client.id() || identity.archetype != Kind::pawn) {
            continue;
        }
        Command command = resting_input(client.id());
        if (!resting_stamp_) {
            command = {client.id(), ++fixture_.stamp, participant.heading.x, participant.heading.y};
            command.shots = random.chance(salvos_per_second_ * seconds)
                                ? random.between<std::uint8_t>(1, 3)
                                : 0;
            command.fire = random.chance(presses_per_second_ * seconds);
            if (command.fire) {
                fixture_.trace("client {} presses for {} in input {}, after its tick {}",
                               number(client.id()), name(identity.ref), command.stamp,
                               number(client.tick()));
            }
            if (!sightings.empty()) {
                fixture_.rewinds.note_given(command, random.among(sightings));
            }
        }
        require(client.set_input(entity, command), "Client::set_input");
        fixture_.inputs.note_given(client, entity, command);
    }
}

} // namespace sim
