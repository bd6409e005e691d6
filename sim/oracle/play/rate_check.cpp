#include "oracle/play/rate_check.hpp"

#include "oracle/state_check.hpp"

namespace sim {

void RateCheck::sample(const InputCheck& inputs, bool has_budget) {
    const Conditions& conditions = context_.conditions;
    const Plan& plan = context_.plan;
    const bool is_clean = conditions.link == Conditions::Link::clean;
    // The newest snapshot that has had time to arrive, with one more send for a lost one.
    Tick due = context_.history.latest().tick - 1 -
               plan.ticks_in(std::chrono::round<Duration>(conditions.path * 1.03) +
                             conditions.longest_frame());
    due -= (due - plan.harness.server.start_tick) % plan.ticks_per_send();
    due -= is_clean ? 0 : plan.ticks_per_send();
    snapshots_.add(context_.client.server_tick() < due);
    if (is_clean && !has_budget) {
        sample_entities(*context_.history.at(due));
    }
    if (is_clean) {
        sample_inputs(inputs, has_budget);
    }
}

void RateCheck::sample_entities(const TickState& due) {
    const entangle::Client& client = context_.client;
    const History& history = context_.history;
    // An entity that has just come into view may be too large for one send.
    const Tick since = due.tick - context_.plan.ticks_in(std::chrono::seconds{1} +
                                                         2 * context_.conditions.round_trip());
    for (const Entry& entry : due.entries) {
        if (!history.always_seen(client.id(), entry.ref, since, history.latest().tick)) {
            continue;
        }
        const entt::entity copy = copy_in_view(client, entry.ref);
        const std::optional<Tick> tick =
            copy == entt::null ? std::nullopt : client.confirmed_tick(copy);
        bool is_late = !tick;
        has_outgrown_rate_ = has_outgrown_rate_ || outgrows_rate(entry.ref);
        if (const Tick wanted = due.tick - context_.plan.extra_wait(entry.archetype);
            tick && *tick < wanted) {
            State shown;
            read_state(client, copy, shown);
            const TickState& then = *history.at(wanted);
            is_late = !StateCheck{client, then}.mismatch(*then.find(entry.ref), shown).empty();
        }
        entities_[entry.ref].add(is_late);
    }
}

/// The first rate is under a datagram a send at over 200 sends a second, and rises only on demand.
bool RateCheck::outgrows_rate(NetRef ref) const {
    constexpr double first_rate = 250'000;
    const entangle::Server& server = context_.harness.server;
    const double allowed =
        first_rate * std::chrono::duration<double>{context_.conditions.send_interval}.count();
    if (allowed > 1200) {
        return false;
    }
    const auto why = server.explain(context_.client.id(), server.resolve(ref));
    return why && why->reason == entangle::Reason::in_transfer &&
           static_cast<double>(server.statistics(context_.client.id())->connection.budget) >=
               allowed;
}

void RateCheck::sample_inputs(const InputCheck& inputs, bool has_budget) {
    const ClientId client = context_.client.id();
    const TickState& latest = context_.history.latest();
    const auto is_own_pawn = [&](const Entry& entry) {
        return entry.archetype == Kind::pawn && entry.owner == client;
    };
    // Inputs that do not fit a datagram take turns. A long frame's take more room.
    const std::size_t bytes_per_pawn =
        context_.plan.ticks_in(context_.conditions.frame) > 16 ? 96 : 64;
    if (std::cmp_greater(std::ranges::count_if(latest.entries, is_own_pawn),
                         context_.plan.harness.max_datagram / bytes_per_pawn)) {
        return;
    }
    const Tick since = latest.tick - context_.plan.ticks_in(std::chrono::seconds{1} +
                                                            3 * context_.conditions.round_trip());
    for (const Entry& entry : latest.entries) {
        if (inputs.was_on_time(entry.ref)) {
            driven_.insert(entry.ref);
        }
        // Under a budget, the client may not have heard of its pawn yet.
        if (is_own_pawn(entry) && (!has_budget || driven_.contains(entry.ref)) &&
            context_.history.always_seen(client, entry.ref, since, latest.tick)) {
            inputs_.add(!inputs.was_on_time(entry.ref));
        }
    }
}

void RateCheck::judge() {
    Findings& findings = context_.findings;
    const auto client = number(context_.client.id());
    const Share snapshots = std::exchange(snapshots_, {});
    findings.count("ticks checked for full rate", static_cast<std::uint64_t>(snapshots.all));
    if (snapshots.late * 10 > snapshots.all) {
        findings.add(
            promise::full_rate,
            "client {} lacked a snapshot that was due in {} ticks of {}, after its link had healed",
            client, snapshots.late, snapshots.all);
    }
    if (std::exchange(has_outgrown_rate_, false)) {
        entities_.clear();
    }
    for (const auto& [ref, share] : std::exchange(entities_, {})) {
        findings.count("states checked for full rate", static_cast<std::uint64_t>(share.all));
        if (share.late * 10 > snapshots.all) {
            findings.add(promise::full_rate,
                         "client {} was behind on entity {} in {} ticks of {}, after its link had "
                         "healed\n{}",
                         client, name(ref), share.late, share.all,
                         context_.history.describe_changes(context_.client.id(), ref));
        }
    }
    driven_.clear();
    // A client cannot know how long its next frame will be.
    const Share inputs = std::exchange(inputs_, {});
    findings.count("held inputs checked", static_cast<std::uint64_t>(inputs.all));
    if (inputs.late > (context_.conditions.unevenness > 0 ? inputs.all / 10 + 1 : 0)) {
        findings.add(promise::inputs, "{} of {} inputs of client {} were late, on a steady link",
                     inputs.late, inputs.all, client);
    }
}

} // namespace sim
