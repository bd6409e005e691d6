#include "oracle/play/rewind_check.hpp"

namespace sim {

void RewindCheck::note_given(const Command& command, const Sighting& sighting) {
    const Tick now = history_.latest().tick;
    aims_[command.stamp] = {command.author, std::nullopt, sighting, now};
    while (now - aims_.begin()->second.noted > plan_.ticks_in(plan_.harness.server.max_rewind)) {
        aims_.erase(aims_.begin());
    }
}

void RewindCheck::forget(NetRef target) {
    std::erase_if(aims_, [&](const auto& entry) { return entry.second.sighting.ref == target; });
}

void RewindCheck::note_frame(ClientId client) {
    std::erase_if(aims_, [&](const auto& entry) {
        return entry.second.author == client && !entry.second.taken;
    });
}

/// Null unless the server can reach back from `tick` to what the input was aimed at.
const RewindCheck::Aim* RewindCheck::find(const Command& command, Tick tick) const {
    constexpr std::int64_t sends_in_history = 62;
    const auto found = aims_.find(command.stamp);
    const std::int64_t reach = std::min(plan_.ticks_in(plan_.harness.server.max_rewind),
                                        sends_in_history * plan_.ticks_per_send());
    if (found == aims_.end() ||
        static_cast<double>(tick - reach) > found->second.sighting.view_tick) {
        return nullptr;
    }
    const Sighting& sighting = found->second.sighting;
    const bool mispredicted =
        sighting.predicted &&
        history_.any(found->second.noted, tick, [&](const TickState& tick_state) {
            const Entry* entry = tick_state.find(sighting.ref);
            return !tick_state.must_see(command.author, sighting.ref) || entry->disturbed ||
                   entry->teleported;
        });
    return mispredicted ? nullptr : &found->second;
}

void RewindCheck::check_server(entangle::Step& step, const InputCheck& inputs) {
    const entangle::Server& server = *step.server();
    // An input that stands in for a missing one may equal it, but its view is only a guess.
    const std::map<ClientId, std::uint64_t> before = std::exchange(missing_, {});
    for (const ClientId client : server.clients()) {
        missing_[client] = server.statistics(client)->inputs.missing;
    }
    for (const auto [pawn, command] : step.view<const Command>().each()) {
        const Aim* aim = find(command, step.tick());
        const auto missed = before.find(command.author);
        const bool is_on_time = inputs.was_on_time(server.ref(pawn)) && missed != before.end() &&
                                missed->second == missing_[command.author];
        const bool has_own_view =
            command.fire && !inputs.may_have_moved(server.ref(pawn), command.stamp);
        if (aim == nullptr || (!has_own_view && !is_on_time)) {
            continue;
        }
        const entt::entity target = server.resolve(aim->sighting.ref);
        if (target != entt::null && server.owner_of(target) != command.author) {
            compare(step, pawn, target, aim->sighting);
        }
    }
}

void RewindCheck::check_client(entangle::Step& step, const entangle::Client& client) {
    const std::uint64_t restarts = client.statistics().prediction.resynchronisations;
    for (const auto [pawn, command] : step.view<const Command>().each()) {
        if (const auto found = aims_.find(command.stamp);
            found != aims_.end() && !step.replaying()) {
            found->second.taken = restarts;
        }
        const Aim* aim = find(command, step.tick());
        // Starting over may have dropped the states of an older view.
        if (aim == nullptr || command.author != client.id() || aim->taken != restarts) {
            continue;
        }
        const entt::entity target = aim->sighting.copy;
        if (client.resolve(aim->sighting.ref) == target && client.owner_of(target) != client.id() &&
            step.registry().all_of<entangle::AutonomousProxy>(target) == aim->sighting.predicted) {
            compare(step, pawn, target, aim->sighting);
        }
    }
}

void RewindCheck::compare(entangle::Step& step, entt::entity pawn, entt::entity target,
                          const Sighting& sighting) {
    if (!step.registry().all_of<Position>(target)) {
        return;
    }
    findings_.count(sighting.predicted ? "rewinds to predicted entities checked"
                                       : "rewinds checked");
    const std::optional<Position> seen = step.as_seen_by<Position>(pawn, target);
    if (seen &&
        glm::distance(seen->value, sighting.place) <= 2 * position_step + sighting.speed / 64) {
        return;
    }
    const char* const client_side = step.replaying() ? "a client's replay" : "a client's step";
    findings_.add(
        promise::rewind,
        "{} of tick {} has {}entity {} {} from where the owner of {} drew it, at view tick "
        "{:.3f} and a speed of {} a tick\n{}",
        step.server() != nullptr ? "the server's step" : client_side, number(step.tick()),
        sighting.predicted ? "predicted " : "", name(sighting.ref),
        seen ? fmt::format("{}", glm::distance(seen->value, sighting.place)) : "missing",
        name(identity_of(step.registry(), pawn)), sighting.view_tick, sighting.speed,
        history_.describe_changes(step.registry().get<Command>(pawn).author, sighting.ref));
}

} // namespace sim
