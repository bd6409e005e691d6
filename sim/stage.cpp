#include "stage.hpp"

namespace sim {

Stage::Stage(Plan chosen, Tally& counts, bool traced)
    : plan{std::move(chosen)},
      tally{counts},
      tracing{traced},
      dice{~plan.seed},
      schema{make_schema(plan.tick_rate)},
      harness{schema, settings()},
      history{settings().server.interest},
      messages{history, plan.harness.server.ticks_per_send} {}

entangle::testing::HarnessSettings Stage::settings() {
    entangle::testing::HarnessSettings chosen = plan.harness;
    if (plan.fog) {
        chosen.server.interest.predicate = [this](ClientId client, entt::entity entity) {
            const Fog* fog = std::as_const(registry).try_get<Fog>(entity);
            return fog == nullptr || !fog->hides_from(client);
        };
    }
    return chosen;
}

void Stage::add_player() {
    Player& player = harness.add_player({}, plan.client);
    player.systems = [this](entangle::Step& predicted) {
        inputs.note_predicted(predicted);
        play(predicted);
    };
    Seat& seat = seats.emplace_back(player, server, history, plan);
    seat.is_resident = seats.size() <= plan.residents;
    seat.set_faults({random_faults(plan, dice), random_faults(plan, dice)});
}

} // namespace sim
