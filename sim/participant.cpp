#include "fixture.hpp"

namespace sim {
namespace {

entangle::ClientSettings settings_for(const Plan& plan, Participant& participant) {
    entangle::ClientSettings settings = plan.client;
    settings.on_warning = {};
    settings.on_rollback = [&participant](const entangle::RollbackReport& report) {
        participant.prediction.check_rollback(report);
    };
    return settings;
}

Conditions random_conditions(const Plan& plan, Random& random) {
    const std::uint32_t wanted = random.one_of(
        {plan.tick_rate, plan.tick_rate, plan.tick_rate, 10U, 15U, 20U, 30U, 60U, 60U, 144U, 240U});
    const Duration second = std::chrono::seconds{1};
    const Duration frame = second / std::min(wanted, plan.highest_frame_rate);
    // No frame is longer than a tenth of a second.
    const double most_uneven = std::chrono::duration<double>{second / 10} / frame - 1;
    return {.path = plan.longest_path / random.one_of({2, 2, 2, 5}),
            .frame = frame,
            .unevenness = std::min(random.one_of({0.0, 0.0, 0.3, 0.9}), most_uneven),
            .send_interval = plan.span_of(plan.ticks_per_send()),
            .hold = plan.client_hold()};
}

} // namespace

Participant::Participant(Fixture& fixture)
    : player{fixture.harness.add_player({}, settings_for(fixture.plan, *this),
                                        fixture.next_players_schema())},
      conditions{random_conditions(fixture.plan, fixture.random)},
      context{player.client, conditions,      fixture.harness,
              fixture.plan,  fixture.history, fixture.findings},
      traffic{fixture.server, player.client},
      leaks{context, fixture.messages},
      prediction{context, fixture.inputs} {
    player.frame_length = [this, random = Random{fixture.random.bits()}]() mutable {
        const double scale = 1 + conditions.unevenness * (2 * random.fraction() - 1);
        return std::chrono::round<Duration>(conditions.frame * scale);
    };
    note_trouble();
}

void Participant::set_link(Conditions::Link link, const Damage& to_server,
                           const Damage& from_server) {
    if (link != Conditions::Link::clean || conditions.link != Conditions::Link::clean) {
        note_trouble();
    }
    conditions.link = link;
    longest_delay_ = std::max(to_server.longest_delay, from_server.longest_delay);
    entangle::LinkFaults faults{to_server.faults, from_server.faults};
    faults.outgoing.delay += conditions.path;
    faults.incoming.delay += conditions.path;
    traffic.tap(faults);
    player.link.faults() = std::move(faults);
}

void Participant::note_trouble() {
    conditions.trouble_until =
        std::max(conditions.trouble_until, context.harness.now() + longest_delay_);
}

} // namespace sim
