#include "script/script.hpp"

namespace sim {

Script::Script(Fixture& fixture)
    : fixture_{fixture}, fire_chance_{fixture.random.one_of({0.0, 0.02, 0.06})} {
    for (const auto list : {lifecycle_operations, component_operations, interest_operations,
                            message_operations, player_operations}) {
        std::ranges::copy(list(), std::back_inserter(operations_));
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
    do {
        fixture.add_player();
    } while (
        fixture.participants.size() < fixture.plan.residents ||
        (fixture.participants.size() < fixture.plan.most_players && fixture.random.chance(0.6)));
}

void Script::before_tick() {
    // Players cannot move in memory, so only the last can be taken away.
    while (fixture_.participants.size() > fixture_.plan.residents &&
           fixture_.participants.back().is_gone()) {
        fixture_.harness.players.pop_back();
        fixture_.participants.pop_back();
    }
    if (!resting_stamp_) {
        perform(fixture_.plan.operations_per_tick * 0.7);
    }
    end_migrations(fixture_, fixture_.server.tick());
    for (Participant& participant : fixture_.participants) {
        tend(participant);
        steer(participant);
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
    perform(fixture_.plan.operations_per_tick * 0.3);
    fixture_.step = nullptr;
}

void Script::calm() {
    fixture_.trace("all links heal");
    resting_stamp_ = ++fixture_.stamp;
    end_migrations(fixture_, Tick{INT64_MAX});
    const entangle::Faults healthy{.delay = std::chrono::milliseconds{20}};
    for (Participant& participant : fixture_.participants) {
        participant.set_faults({healthy, healthy});
        participant.player.frozen = false;
        participant.recovery.reset();
    }
}

void Script::resume() {
    resting_stamp_.reset();
    for (Participant& participant : fixture_.participants) {
        participant.recovery = fixture_.server.tick();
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
        if (operation.perform(fixture_)) {
            ++fixture_.tally[operation.name];
        } else {
            fixture_.trace("  does nothing");
        }
    }
}

void Script::tend(Participant& participant) {
    if (participant.recovery && *participant.recovery <= fixture_.server.tick()) {
        participant.recovery.reset();
        participant.player.frozen = false;
        participant.set_faults({random_faults(fixture_.plan, fixture_.random),
                                random_faults(fixture_.plan, fixture_.random)});
    }
}

void Script::steer(Participant& participant) {
    if (participant.player.frozen || participant.is_gone()) {
        return;
    }
    Random& random = fixture_.random;
    entangle::Client& client = participant.player.client;
    if (random.chance(0.1)) {
        participant.heading = {random.between(-1, 1), random.between(-1, 1)};
    }
    const auto owned = participant.player.registry.view<entangle::Owner, entangle::Identity>(
        entt::exclude<entangle::Despawning, entangle::OutOfView>);
    for (const auto [entity, owner, identity] : owned.each()) {
        if (owner.client != client.id() || identity.archetype != Kind::pawn) {
            continue;
        }
        Command command = resting_input(client.id());
        if (!resting_stamp_) {
            command = {client.id(), ++fixture_.stamp, participant.heading.x, participant.heading.y};
            command.shots = random.chance(fire_chance_) ? random.between<std::uint8_t>(1, 3) : 0;
        }
        require(client.set_input(entity, command), "Client::set_input");
    }
}

} // namespace sim
