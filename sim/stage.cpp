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
    // The script makes on purpose the mistakes that are warned of.
    chosen.server.on_warning = {};
    if (plan.fog) {
        chosen.server.interest.predicate = [](ClientId client, entt::const_handle entity) {
            const Fog* fog = entity.try_get<Fog>();
            return fog == nullptr || !fog->hides_from(client);
        };
    }
    return chosen;
}

void Stage::add_player() {
    entangle::ClientSettings quiet = plan.client;
    quiet.on_warning = {};
    Player& player = harness.add_player({}, quiet);
    player.systems = [this](entangle::Step& predicted) {
        inputs.note_predicted(predicted);
        play(predicted);
    };
    Seat& seat = seats.emplace_back(player, server, history, plan);
    seat.is_resident = seats.size() <= plan.residents;
    seat.set_faults({random_faults(plan, dice), random_faults(plan, dice)});
}

} // namespace sim
