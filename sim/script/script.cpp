#include "script/script.hpp"

namespace sim {

Script::Script(Stage& stage)
    : stage_{stage}, trigger_happiness_{stage.dice.one_of({0.0, 0.02, 0.06})} {
    for (const auto list : {lifecycle_operations, component_operations, interest_operations,
                            message_operations, player_operations}) {
        std::ranges::copy(list(), std::back_inserter(operations_));
    }
    for (std::size_t index = 0; index < operations_.size(); ++index) {
        if (lots_.empty() || stage.dice.chance(stage.plan.variety)) {
            lots_.insert(lots_.end(), static_cast<std::size_t>(operations_[index].weight), index);
        }
    }
    for (std::size_t count = 0; count < stage.plan.population * 2 / 3; ++count) {
        spawn_entity(stage);
    }
    do {
        stage.add_player();
    } while (stage.seats.size() < stage.plan.residents ||
             (stage.seats.size() < stage.plan.most_players && stage.dice.chance(0.6)));
}

void Script::before_tick() {
    // Players cannot move in memory, so only the last can be taken away.
    while (stage_.seats.size() > stage_.plan.residents && stage_.seats.back().is_gone()) {
        stage_.harness.players.pop_back();
        stage_.seats.pop_back();
    }
    if (!resting_stamp_) {
        perform(stage_.plan.operations_per_tick * 0.7);
    }
    end_voyages(stage_, stage_.server.tick());
    for (Seat& seat : stage_.seats) {
        tend(seat);
        steer(seat);
    }
}

void Script::during_step(entangle::Step& step) {
    if (resting_stamp_) {
        return;
    }
    for (auto [entity, position, drift] : stage_.registry.view<Position, Drift>().each()) {
        position.value += drift.velocity * step.dt();
        if (glm::length(position.value) > world_edge &&
            glm::dot(position.value, drift.velocity) > 0) {
            drift.velocity = -drift.velocity;
        }
    }
    stage_.step = &step;
    perform(stage_.plan.operations_per_tick * 0.3);
    stage_.step = nullptr;
}

void Script::calm() {
    stage_.trace("all links heal");
    resting_stamp_ = ++stage_.stamp;
    end_voyages(stage_, Tick{INT64_MAX});
    const entangle::Faults healthy{.delay = std::chrono::milliseconds{20}};
    for (Seat& seat : stage_.seats) {
        seat.set_faults({healthy, healthy});
        seat.player.frozen = false;
        seat.recovery.reset();
    }
}

void Script::resume() {
    resting_stamp_.reset();
    for (Seat& seat : stage_.seats) {
        seat.recovery = stage_.server.tick();
    }
}

Command Script::resting_input(ClientId client) const {
    return {.author = client, .stamp = resting_stamp_.value_or(0)};
}

void Script::perform(double mean_count) {
    for (auto count = static_cast<int>(mean_count + stage_.dice.fraction()); count > 0; --count) {
        const Operation& operation = operations_[stage_.dice.among(lots_)];
        if (stage_.step != nullptr && !operation.in_step) {
            continue;
        }
        stage_.trace("{}", operation.name);
        if (operation.perform(stage_)) {
            ++stage_.tally[operation.name];
        } else {
            stage_.trace("  does nothing");
        }
    }
}

void Script::tend(Seat& seat) {
    if (seat.recovery && *seat.recovery <= stage_.server.tick()) {
        seat.recovery.reset();
        seat.player.frozen = false;
        seat.set_faults(
            {random_faults(stage_.plan, stage_.dice), random_faults(stage_.plan, stage_.dice)});
    }
}

void Script::steer(Seat& seat) {
    if (seat.player.frozen || seat.is_gone()) {
        return;
    }
    Dice& dice = stage_.dice;
    entangle::Client& client = seat.player.client;
    if (dice.chance(0.1)) {
        seat.heading = {dice.between(-1, 1), dice.between(-1, 1)};
    }
    const auto owned = seat.player.registry.view<entangle::Owner, entangle::Identity>(
        entt::exclude<entangle::Despawning, entangle::OutOfView>);
    for (const auto [entity, owner, identity] : owned.each()) {
        if (owner.client != client.id() || identity.archetype != Kind::pawn) {
            continue;
        }
        Command command = resting_input(client.id());
        if (!resting_stamp_) {
            command = {client.id(), ++stage_.stamp, seat.heading.x, seat.heading.y};
            command.shots = dice.chance(trigger_happiness_) ? dice.between<std::uint8_t>(1, 3) : 0;
        }
        require(client.set_input(entity, command), "Client::set_input");
    }
}

} // namespace sim
