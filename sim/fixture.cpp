#include "fixture.hpp"

namespace sim {

Fixture::Fixture(Plan chosen, Tally& counts, bool traced)
    : plan{std::move(chosen)},
      findings{counts},
      tracing{traced},
      random{~plan.seed},
      schema{plan.schema(Patch::current)},
      harness{schema, settings()},
      history{settings().server.interest},
      messages{history, findings, plan.ticks_per_send()} {
    if (plan.meddling > 0) {
        meddler.emplace(*this, nullptr, plan.seed);
    }
}

entangle::testing::HarnessSettings Fixture::settings() {
    entangle::testing::HarnessSettings chosen = plan.harness;
    // The script makes on purpose the mistakes that are warned of.
    chosen.server.on_warning = {};
    chosen.server.executor = &executor;
    if (plan.fog) {
        chosen.server.interest.predicate = [](ClientId client, entt::const_handle entity) {
            const Fog* fog = entity.try_get<Fog>();
            return fog == nullptr || !fog->hides_from(client);
        };
    }
    return chosen;
}

entangle::Schema Fixture::next_players_schema() {
    constexpr std::array patches{Patch::behind, Patch::ahead, Patch::current};
    const std::uint64_t turn = plan.seed / 4 + players_added_++;
    const Patch patch = patches.at(static_cast<std::size_t>(turn % patches.size()));
    findings.count("players of another patch", plan.is_patched && patch != Patch::current ? 1 : 0);
    return plan.is_patched ? plan.schema(patch) : schema;
}

void Fixture::add_player() {
    Participant& participant = participants.emplace_back(*this);
    participant.is_resident = participants.size() <= plan.residents;
    if (plan.meddling > 0) {
        participant.meddler.emplace(*this, &participant.player.client, random.bits());
    }
    participant.player.systems = [this, &participant](entangle::Step& predicted) {
        on_step(participant, predicted);
    };
    participant.player.after_update = [this, &participant] { on_frame(participant); };
    const Conditions& conditions = participant.conditions;
    trace("player {} has {} ms each way, and {} frames a second, uneven by {:.1f}",
          participants.size(), conditions.path / std::chrono::milliseconds{1},
          std::chrono::seconds{1} / conditions.frame, conditions.unevenness);
    draw_link(participant);
}

void Fixture::draw_link(Participant& participant) {
    if (plan.severity == 0 || random.chance(0.15)) {
        trace("  a clean link");
        participant.set_link(Conditions::Link::clean);
        return;
    }
    const Damage to_server = random_damage(plan, random);
    const Damage from_server = random_damage(plan, random);
    trace("  to the server, {}; from it, {}", to_server.description, from_server.description);
    participant.set_link(Conditions::Link::faulty, to_server, from_server);
}

} // namespace sim
