#include "simulation.hpp"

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
    : stage_{std::move(plan), tally, traced}, script_{stage_} {
    stage_.harness.systems = [this](entangle::Step& stepped) { step(stepped); };
}

void Simulation::run(std::int64_t ticks) {
    script_.resume();
    for (; ticks > 0; --ticks) {
        advance();
    }
}

void Simulation::steer(std::uint64_t seed) {
    stage_.dice = Dice{seed};
    advance();
}

double Simulation::converge() {
    script_.calm();
    const std::int64_t allowed = stage_.plan.ticks_to_converge();
    // A match can be luck while old datagrams are under way, so it has to last.
    const std::int64_t lasting = stage_.plan.ticks_in(std::chrono::milliseconds{500});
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

void Simulation::dismiss_guests() {
    for (Seat& seat : stage_.seats) {
        if (!seat.is_resident) {
            seat.player.client.disconnect();
            seat.dismissed = true;
        }
    }
}

void Simulation::forget() {
    // A large value of an earlier tick may still be on its way to a client that looks converged.
    for (std::int64_t ticks = stage_.plan.ticks_to_converge(); ticks > 0; --ticks) {
        advance();
    }
    stage_.history.keep_last(2 * std::size_t{stage_.plan.harness.server.ticks_per_send});
    stage_.messages.forget();
    for (Seat& seat : stage_.seats) {
        seat.replica.forget();
    }
}

entangle::NetId Simulation::highest_id() const {
    return stage_.history.latest().entries.back().ref.id;
}

void Simulation::step(entangle::Step& step) {
    try {
        stage_.tally["inputs on time"] += stage_.inputs.check_applied(step);
        play(step);
        script_.during_step(step);
    } catch (const Violation&) {
        deferred_ = std::current_exception();
    }
}

void Simulation::advance() {
    script_.before_tick();
    stage_.harness.run();
    if (deferred_) {
        std::rethrow_exception(deferred_);
    }
    follow_server();
    for (Seat& seat : stage_.seats) {
        follow(seat);
    }
    ++stage_.tally["ticks"];
}

void Simulation::follow_server() {
    for (const entangle::Event& event : stage_.server.events()) {
        if (changes_connection(event.kind)) {
            stage_.trace("server: event {} for client {} {}", number(event.kind),
                         number(event.client), event.error().message);
        }
        if (event.kind == EventKind::joined) {
            stage_.sessions[event.client].budget = stage_.plan.harness.server.budget;
            spawn_pawn(stage_, event.client);
        } else if (event.kind == EventKind::disconnected) {
            stage_.sessions.erase(event.client);
        } else if (event.kind == EventKind::spawn_failed) {
            fail("a spawn failed on the server: {}", event.error().message);
        }
    }
    stage_.history.record(stage_.server, stage_.sessions);
    stage_.history.keep_last(60 * std::size_t{stage_.plan.tick_rate});
    stage_.messages.follow_server();
    for (const entangle::Event& event : stage_.server.events()) {
        if (event.kind == EventKind::message) {
            stage_.messages.receive(event, stage_.server, event.client, true);
            ++stage_.tally["messages checked"];
        }
    }
}

void Simulation::follow(Seat& seat) {
    const entangle::Client& client = seat.player.client;
    // A server that gives up on a client before its welcome has got through closes the connection.
    const bool never_joined = client.id() == ClientId::none &&
                              client.disconnect_reason().cause == entangle::Cause::closed;
    if (seat.is_gone() && !seat.dismissed && !never_joined) {
        fail("client {} was disconnected: {}", number(client.id()),
             client.disconnect_reason().message);
    }
    if (seat.is_gone() || seat.player.frozen) {
        seat.traffic.check(false, 0);
        return;
    }
    bool steady = client.state() == entangle::ClientState::playing ||
                  client.state() == entangle::ClientState::syncing;
    for (const entangle::Event& event : client.events()) {
        steady = steady && !changes_connection(event.kind);
        if (event.kind == EventKind::message) {
            stage_.messages.receive(event, client, client.id(), false);
            ++stage_.tally["messages checked"];
        } else if (const std::string_view counted = tallied_as(event.kind); !counted.empty()) {
            stage_.trace("client {}: {} {}", number(client.id()), counted,
                         name(identity_of(client.registry(), event.entity)));
            ++stage_.tally[counted];
        }
    }
    stage_.tally["entity states checked"] += seat.replica.check();
    const auto session = stage_.sessions.find(client.id());
    const bool known = session != stage_.sessions.end();
    seat.traffic.check(steady && known, known ? session->second.budget : 0);
}

std::string Simulation::divergence(bool in_detail) const {
    for (const Seat& seat : stage_.seats) {
        if (seat.is_gone()) {
            continue;
        }
        const ClientId client = seat.player.client.id();
        if (const auto found = find_divergence(seat.player.client, stage_.history.latest())) {
            const bool has_story = in_detail && found->entity;
            return fmt::format("client {}: {}\n{}", number(client), found->what,
                               has_story ? stage_.history.story(client, found->entity) : "");
        }
        if (std::string unheard = unheard_input(client); !unheard.empty()) {
            return unheard;
        }
        if (std::string owed = stage_.messages.outstanding(client); !owed.empty()) {
            return owed;
        }
    }
    return {};
}

std::string Simulation::unheard_input(ClientId client) const {
    const entt::registry& registry = stage_.registry;
    for (const entt::entity pawn : stage_.server.entities(Kind::pawn)) {
        const auto [owner, command] = registry.try_get<entangle::Owner, Command>(pawn);
        if (stage_.history.latest().must_see(client, stage_.server.ref(pawn)) && owner != nullptr &&
            owner->client == client &&
            (command == nullptr || *command != script_.resting_input(client))) {
            return fmt::format("client {}: its input does not reach entity {}", number(client),
                               name(identity_of(registry, pawn)));
        }
    }
    return {};
}

} // namespace sim
