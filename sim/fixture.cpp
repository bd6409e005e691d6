#include "fixture.hpp"

namespace sim {

Fixture::Fixture(Plan chosen, Tally& counts, bool traced)
    : plan{std::move(chosen)},
      tally{counts},
      tracing{traced},
      random{~plan.seed},
      schema{make_schema(plan.tick_rate)},
      harness{schema, settings()},
      history{settings().server.interest},
      messages{history, plan.harness.server.ticks_per_send} {}

entangle::testing::HarnessSettings Fixture::settings() {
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

void Fixture::add_player() {
    entangle::ClientSettings quiet = plan.client;
    quiet.on_warning = {};
    Player& player = harness.add_player({}, quiet);
    player.systems = [this](entangle::Step& predicted) {
        inputs.note_predicted(predicted);
        play(predicted);
    };
    Participant& participant = participants.emplace_back(player, server, history, plan);
    participant.is_resident = participants.size() <= plan.residents;
    participant.set_faults({random_faults(plan, random), random_faults(plan, random)});
}

} // namespace sim
