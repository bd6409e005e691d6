#include "simulation.hpp"

#include "crash_report.hpp"
#include "diagnostics/validate.hpp"
#include "oracle/convergence.hpp"

namespace sim {
namespace {

using EventKind = entangle::Event::Kind;

/// The name under which a client's event is counted; blank for those that are not.
std::string_view tallied_as(EventKind kind) {
    switch (kind) {
    case EventKind::joined:
        return "joins";
    case EventKind::resumed:
        return "resumes";
    case EventKind::spawn_confirmed:
        return "spawns confirmed";
    case EventKind::spawn_refused:
        return "spawns refused";
    case EventKind::left_view:
        return "exits from view";
    case EventKind::returned:
        return "returns from frozen";
    default:
        return {};
    }
}

bool changes_connection(EventKind kind) {
    return kind == EventKind::joined || kind == EventKind::interrupted ||
           kind == EventKind::resumed || kind == EventKind::disconnected;
}

} // namespace

Simulation::Simulation(Plan plan, Tally& tally, bool traced)
    : fixture_{std::move(plan), tally, traced}, script_{fixture_} {
    fixture_.harness.systems = [this](entangle::Step& stepped) { step(stepped); };
}

void Simulation::run(std::int64_t ticks) {
    script_.resume();
    for (; ticks > 0; --ticks) {
        advance();
    }
}

void Simulation::steer(std::uint64_t seed) {
    fixture_.random = Random{seed};
    advance();
}

double Simulation::converge() {
    script_.calm();
    const std::int64_t allowed = fixture_.plan.ticks_to_converge();
    // A match can be luck while old datagrams are under way, so it has to last.
    const std::int64_t lasting = fixture_.plan.ticks_in(std::chrono::milliseconds{500});
    std::int64_t last_difference = 0;
    for (std::int64_t ticks = 1; ticks <= last_difference + lasting; ++ticks) {
        advance();
        if (const std::string wrong = divergence(ticks > allowed); !wrong.empty()) {
            last_difference = ticks;
            if (ticks > allowed) {
                fail("no convergence {} ticks after the links healed: {}", allowed, wrong);
            }
        }
    }
    return static_cast<double>(last_difference) / static_cast<double>(allowed);
}

void Simulation::disconnect_non_residents() {
    for (Participant& participant : fixture_.participants) {
        if (!participant.is_resident) {
            participant.player.client.disconnect();
            participant.has_left = true;
        }
    }
}

void Simulation::forget() {
    // A large value of an earlier tick may still be on its way to a client that looks converged.
    for (std::int64_t ticks = fixture_.plan.ticks_to_converge(); ticks > 0; --ticks) {
        advance();
    }
    fixture_.history.keep_last(2 * std::size_t{fixture_.plan.harness.server.ticks_per_send});
    fixture_.messages.forget();
    for (Participant& participant : fixture_.participants) {
        participant.replica.forget();
    }
}

entangle::NetId Simulation::highest_id() const {
    return fixture_.history.latest().entries.back().ref.id;
}

void Simulation::step(entangle::Step& step) {
    try {
        fixture_.tally["inputs on time"] += fixture_.inputs.check_applied(step);
        play(step);
        script_.during_step(step);
    } catch (const Violation&) {
        deferred_ = std::current_exception();
    }
}

void Simulation::advance() {
    set_tick_under_way(tick() + 1);
    script_.before_tick();
    fixture_.harness.run();
    validate();
    if (deferred_) {
        std::rethrow_exception(deferred_);
    }
    follow_server();
    for (Participant& participant : fixture_.participants) {
        follow(participant);
    }
    ++fixture_.tally["ticks"];
}

void Simulation::validate() const {
    entangle::diagnostics::validate(fixture_.server);
    for (const Participant& participant : fixture_.participants) {
        entangle::diagnostics::validate(participant.player.client);
        entangle::diagnostics::validate(fixture_.server, participant.player.client);
    }
}

void Simulation::follow_server() {
    for (const entangle::Event& event : fixture_.server.events()) {
        if (changes_connection(event.kind)) {
            fixture_.trace("server: event {} for client {} {}", number(event.kind),
                           number(event.client), event.error().message);
        }
        if (event.kind == EventKind::joined) {
            fixture_.sessions[event.client].budget = fixture_.plan.harness.server.budget;
            spawn_pawn(fixture_, event.client);
        } else if (event.kind == EventKind::disconnected) {
            fixture_.sessions.erase(event.client);
        } else if (event.kind == EventKind::spawn_failed) {
            fail("a spawn failed on the server: {}", event.error().message);
        }
    }
    fixture_.history.record(fixture_.server, fixture_.sessions);
    fixture_.history.keep_last(60 * std::size_t{fixture_.plan.tick_rate});
    fixture_.messages.follow_server();
    for (const entangle::Event& event : fixture_.server.events()) {
        if (event.kind == EventKind::message) {
            fixture_.messages.receive(event, fixture_.server, event.client, true);
            ++fixture_.tally["messages checked"];
        }
    }
}

void Simulation::follow(Participant& participant) {
    const entangle::Client& client = participant.player.client;
    // A server that gives up on a client before its welcome has got through closes the connection.
    const bool never_joined = client.id() == ClientId::none &&
                              client.disconnect_reason().cause == entangle::Cause::closed;
    if (participant.is_gone() && !participant.has_left && !never_joined) {
        fail("client {} was disconnected: {}", number(client.id()),
             client.disconnect_reason().message);
    }
    if (participant.is_gone() || participant.player.frozen) {
        participant.traffic.check(false, 0);
        return;
    }
    bool steady = client.state() == entangle::ClientState::playing ||
                  client.state() == entangle::ClientState::syncing;
    for (const entangle::Event& event : client.events()) {
        steady = steady && !changes_connection(event.kind);
        if (event.kind == EventKind::message) {
            fixture_.messages.receive(event, client, client.id(), false);
            ++fixture_.tally["messages checked"];
        } else if (const std::string_view counted = tallied_as(event.kind); !counted.empty()) {
            fixture_.trace("client {}: {} {}", number(client.id()), counted,
                           name(identity_of(client.registry(), event.entity)));
            ++fixture_.tally[counted];
        }
    }
    fixture_.tally["entity states checked"] += participant.replica.check();
    const auto session = fixture_.sessions.find(client.id());
    const bool known = session != fixture_.sessions.end();
    participant.traffic.check(steady && known, known ? session->second.budget : 0);
}

std::string Simulation::divergence(bool in_detail) const {
    for (const Participant& participant : fixture_.participants) {
        if (participant.is_gone()) {
            continue;
        }
        const ClientId client = participant.player.client.id();
        if (const auto found =
                find_divergence(participant.player.client, fixture_.history.latest())) {
            const bool lists_changes = in_detail && found->entity;
            return fmt::format(
                "client {}: {}\n{}", number(client), found->what,
                lists_changes ? fixture_.history.describe_changes(client, found->entity) : "");
        }
        if (std::string unheard = unheard_input(client); !unheard.empty()) {
            return unheard;
        }
        if (std::string pending = fixture_.messages.outstanding(client); !pending.empty()) {
            return pending;
        }
    }
    return {};
}

std::string Simulation::unheard_input(ClientId client) const {
    const entt::registry& registry = fixture_.registry;
    for (const entt::entity pawn : fixture_.server.entities(Kind::pawn)) {
        const auto [owner, command] = registry.try_get<entangle::Owner, Command>(pawn);
        if (fixture_.history.latest().must_see(client, fixture_.server.ref(pawn)) &&
            owner != nullptr && owner->client == client &&
            (command == nullptr || *command != script_.resting_input(client))) {
            return fmt::format("client {}: its input does not reach entity {}", number(client),
                               name(identity_of(registry, pawn)));
        }
    }
    return {};
}

} // namespace sim
