#include "oracle/play/prediction_check.hpp"

namespace sim {

void PredictionCheck::note_step(const entangle::Step& step) {
    const auto first_of = [&](Tick tick) { return stepped_.lower_bound({tick, entt::entity{}}); };
    stepped_.erase(first_of(step.tick()), first_of(step.tick() + 1));
    stepped_.erase(stepped_.begin(),
                   first_of(step.tick() - context_.plan.ticks_in(std::chrono::seconds{20})));
    for (const auto [pawn, command] : step.view<const Command>().each()) {
        stepped_[{step.tick(), pawn}] = command;
        if (command.fire && !step.replaying() && step.registry().all_of<Position>(pawn)) {
            bullets_[{context_.client.ref(pawn), command.stamp}] =
                context_.client.confirmed_tick(pawn).value_or(Tick{});
        }
    }
}

/// The prediction went on from the state that was confirmed before, so only what has happened since
/// can excuse a difference.
void PredictionCheck::check_rollback(const entangle::RollbackReport& report) {
    const entangle::Client& client = context_.client;
    context_.findings.count("rollbacks checked");
    const auto found = confirmed_.find(report.entity);
    if (found == confirmed_.end()) {
        return;
    }
    // Until an unowned entity travels with the client's own, some of its states are not compared.
    const bool is_owned = client.owner_of(report.entity) == client.id();
    Tick before = is_owned ? found->second.front() : found->second.back();
    for (const auto& [entity, ticks] : confirmed_) {
        if (!is_owned && client.owner_of(entity) == client.id()) {
            before = std::min(before, ticks.front());
        }
    }
    if (before > restarted_until_ && before < report.tick &&
        client.statistics().prediction.resynchronisations == restarts_ &&
        is_undisturbed(report.entity, before, report.tick)) {
        context_.findings.add(
            promise::prediction,
            "client {} rolled back for {} entity {}, undisturbed from tick {} to {}: {} was {}, "
            "not {}",
            number(client.id()), is_owned ? "its" : "unowned", name(client.ref(report.entity)),
            number(before), number(report.tick), report.field, report.predicted, report.confirmed);
    }
}

bool PredictionCheck::is_undisturbed(entt::entity entity, Tick after, Tick last) const {
    const NetRef ref = context_.client.ref(entity);
    return context_.history.always_seen(context_.client.id(), ref, after, last) &&
           !context_.history.any(after + 1, last, [&](const TickState& tick_state) {
               const Entry& entry = *tick_state.find(ref);
               const auto stepped = stepped_.find({tick_state.tick, entity});
               return entry.disturbed ||
                      !context_.plan.is_predictable(context_.client.id(), entry.owner) ||
                      entry.command != (stepped == stepped_.end() ? std::nullopt
                                                                  : std::optional{stepped->second});
           });
}

void PredictionCheck::check_frame() {
    const entangle::Client& client = context_.client;
    const std::uint64_t restarts = client.statistics().prediction.resynchronisations;
    const bool has_restarted = std::exchange(restarts_, restarts) != restarts;
    if (has_restarted) {
        // Prediction reaches back only so far, and gives up its spawns beyond that.
        const Tick reach = client.tick() - context_.plan.ticks_in(std::chrono::milliseconds{2900});
        if (std::ranges::any_of(confirmed_,
                                [&](const auto& entry) { return entry.second.front() < reach; })) {
            bullets_.clear();
        }
        restarted_until_ = std::max(restarted_until_, client.tick());
    }
    for (const entangle::Event& event : client.events()) {
        check_event(event);
    }

    std::erase_if(confirmed_, [&](const auto& entry) {
        return !client.registry().valid(entry.first) ||
               !client.registry().template all_of<entangle::Active>(entry.first);
    });
    std::size_t compared = 0;
    const bool was_starved = std::exchange(is_starved_, false);
    for (const entt::entity entity : client.registry().view<entangle::Active>()) {
        if (const std::optional<Tick> tick = client.confirmed_tick(entity)) {
            if (std::array<Tick, 3>& ticks = confirmed_[entity]; ticks[0] != *tick) {
                ticks = {*tick, ticks[0], ticks[1]};
                ++compared;
            }
            is_starved_ |= client.server_tick() - *tick >
                           context_.plan.ticks_in(std::chrono::milliseconds{500});
        }
    }
    context_.findings.count("predicted states confirmed", compared);
    // A frame that is longer than the last few can end behind the server, if the trip is short.
    const Conditions& conditions = context_.conditions;
    const bool may_fall_behind = conditions.longest_frame() - conditions.frame > conditions.path;
    if (has_restarted && !may_fall_behind && !was_starved && !is_starved_ &&
        conditions.has_recovered(context_.harness.now())) {
        context_.findings.add(promise::prediction,
                              "client {} started its prediction over, on a steady link",
                              number(client.id()));
    }
}

void PredictionCheck::check_event(const entangle::Event& event) {
    const entt::registry& registry = context_.client.registry();
    if (event.kind == entangle::Event::Kind::joined) {
        bullets_.clear();
    }
    if (event.kind != entangle::Event::Kind::spawned &&
        event.kind != entangle::Event::Kind::spawn_confirmed) {
        return;
    }
    const NetRef ref = identity_of(registry, event.entity);
    const TickState* last = ref ? context_.history.last_with(ref) : nullptr;
    if (last == nullptr || last->find(ref)->archetype != Kind::bullet) {
        return;
    }
    const Shot& shot = last->find(ref)->shot;
    const std::uint32_t stamp = shot.stamp;
    if (inputs_.may_have_moved(shot.pawn, stamp)) {
        return;
    }
    if (event.kind == entangle::Event::Kind::spawn_confirmed) {
        context_.findings.count("bullets matched");
        if (const std::uint32_t own = registry.get<Shot>(event.entity).stamp; own != stamp) {
            context_.findings.add(promise::spawns,
                                  "client {} took bullet {}, of press {}, for its own of press {}",
                                  number(context_.client.id()), name(ref), stamp, own);
        }
    } else if (const auto fired = bullets_.find({shot.pawn, stamp});
               fired != bullets_.end() && could_fire(shot.pawn, fired->second)) {
        context_.findings.add(
            promise::spawns,
            "client {} predicted the bullet of press {}, but got {} as another, at tick {}\n{}",
            number(context_.client.id()), stamp, name(ref),
            number(context_.client.confirmed_tick(event.entity).value_or(Tick{})),
            context_.history.describe_changes(context_.client.id(), ref));
    }
}

/// Whether no replay can have undone the pawn's shot.
bool PredictionCheck::could_fire(NetRef pawn, Tick since) const {
    const History& history = context_.history;
    return history.always_owned(context_.client.id(), pawn, since, history.latest().tick) &&
           !history.any(since, history.latest().tick, [&](const TickState& tick_state) {
               return !(*tick_state.find(pawn)->state)[part_of<Position>].present;
           });
}

} // namespace sim
