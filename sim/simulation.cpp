#include "simulation.hpp"

#include "crash_report.hpp"
#include "diagnostics/validate.hpp"
#include "server/server_host.hpp"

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

/// A late update runs several ticks, and a game has no way to see the registry as each ends.
class TickWatcher final : public entangle::world::Observer {
public:
    explicit TickWatcher(std::function<void()> on_tick) : on_tick_{std::move(on_tick)} {}
    virtual ~TickWatcher() = default;

    void tick_ended() override { on_tick_(); }

private:
    std::function<void()> on_tick_;
};

} // namespace

template <typename Check>
void Simulation::guarded(Check check) {
    const Meddler::Scope quiet{fixture_, false};
    try {
        if (!deferred_) {
            check();
        }
    } catch (const Violation&) {
        deferred_ = std::current_exception();
    }
}

Simulation::Simulation(Plan plan, Tally& tally, bool traced)
    : fixture_{std::move(plan), tally, traced}, script_{fixture_} {
    fixture_.harness.systems = [this](entangle::Step& step) {
        guarded([&] { step_server(step); });
    };
    fixture_.harness.after_update = [this] { guarded([&] { follow_server(); }); };
    fixture_.on_step = [this](Participant& participant, entangle::Step& step) {
        guarded([&] { step_client(participant, step); });
    };
    fixture_.on_frame = [this](Participant& participant) {
        guarded([&] { follow_frame(participant); });
    };
    tick_watcher_ = std::make_shared<TickWatcher>([this] { guarded([&] { record_tick(); }); });
    entangle::detail::host_of(fixture_.server).observers.add(tick_watcher_);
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

void Simulation::require_no_findings() const {
    if (!fixture_.findings.breaches().empty()) {
        const auto& [at, violation] = fixture_.findings.breaches().front();
        fail(violation.promise, "at tick {}, {}", number(at), violation.how());
    }
}

entangle::NetId Simulation::highest_id() const {
    return fixture_.history.latest().entries.back().ref.id;
}

void Simulation::advance() {
    const Tick before = tick();
    set_tick_under_way(before + 1);
    script_.before_tick();
    {
        const Meddler::Scope meddling{fixture_, script_.is_operating()};
        fixture_.harness.run();
    }
    validate();
    if (deferred_) {
        std::rethrow_exception(deferred_);
    }
    for (Participant& participant : fixture_.participants) {
        follow_link(participant, tick() == before + 1);
    }
    if (fixture_.harness.server_frozen && fixture_.hitch_is_slow_sends) {
        start_slow_send();
    }
}

void Simulation::start_slow_send() {
    {
        const Meddler::Scope meddling{fixture_, script_.is_operating()};
        fixture_.server.update(fixture_.harness.now(), fixture_.harness.systems);
    }
    if (fixture_.executor.is_holding()) {
        fixture_.findings.count("sends that outlast their tick");
        fixture_.messages.note_send();
    }
    // The links see this update's datagrams together with the next one's. Each has a budget.
    for (Participant& participant : fixture_.participants) {
        participant.budget_of_late_update = budget_of_update(participant);
    }
    guarded([&] { follow_server_events(); });
}

void Simulation::validate() const {
    entangle::diagnostics::validate(fixture_.server);
    for (const Participant& participant : fixture_.participants) {
        entangle::diagnostics::validate(participant.player.client);
        entangle::diagnostics::validate(fixture_.server, participant.player.client);
    }
}

void Simulation::step_server(entangle::Step& step) {
    fixture_.findings.set_tick(step.tick());
    for (const auto [pawn, command] : step.view<const Command>().each()) {
        if (command.fire) {
            fixture_.trace("server: {} has the press in input {}", name(fixture_.server.ref(pawn)),
                           command.stamp);
        }
    }
    fixture_.inputs.check_applied(step);
    fixture_.rewinds.check_server(step, fixture_.inputs);
    script_.during_step(step);
    fixture_.history.note_disturbances(fixture_.server);
    play(step);
}

void Simulation::record_tick() {
    const std::span<const ClientId> clients = fixture_.server.clients();
    std::erase_if(fixture_.sessions, [&](const auto& session) {
        return std::ranges::find(clients, session.first) == clients.end();
    });
    for (const ClientId client : clients) {
        fixture_.sessions.try_emplace(
            client, SessionSettings{.budget = fixture_.plan.harness.server.budget});
    }
    if (fixture_.plan.last_send(tick()) == tick()) {
        for (Participant& participant : fixture_.participants) {
            participant.budget_at_send = fixture_.budget_of(participant);
        }
    }
    fixture_.history.record(fixture_.server, fixture_.sessions);
    fixture_.history.keep_last(static_cast<std::size_t>(std::max(
        fixture_.plan.ticks_in(fixture_.plan.remembered), 600 * fixture_.plan.ticks_per_send())));
    fixture_.findings.count("ticks");
}

void Simulation::follow_server() {
    if (const std::uint64_t sends = fixture_.server.statistics().sends;
        std::exchange(sends_, sends) != sends) {
        fixture_.history.note_waiting(fixture_.server);
        fixture_.messages.note_send();
        for (Participant& participant : fixture_.participants) {
            participant.timeline.follow_send();
        }
    }
    follow_server_events();
}

void Simulation::follow_server_events() {
    for (const entangle::Event& event : fixture_.server.events()) {
        if (changes_connection(event.kind)) {
            fixture_.trace("server: event {} for client {} {}", number(event.kind),
                           number(event.client), event.error().message);
        }
        if (event.kind == EventKind::joined) {
            spawn_pawn(fixture_, event.client);
        } else if (event.kind == EventKind::message) {
            fixture_.messages.receive(event, fixture_.server);
        } else if (event.kind == EventKind::spawn_failed) {
            fail(promise::calls, "a spawn failed on the server: {}", event.error().message);
        }
    }
    if (fixture_.plan.crowd_is_owned && !fixture_.sessions.empty()) {
        offer_crowd(fixture_, fixture_.sessions.rbegin()->first);
    }
}

/// A departing client gets its messages between sends too, under the budget of that moment.
std::size_t Simulation::budget_of_update(const Participant& participant) const {
    const std::size_t at_send = participant.budget_at_send;
    if (at_send == 0 || !fixture_.draining.contains(participant.player.client.id())) {
        return at_send;
    }
    const std::size_t present = fixture_.budget_of(participant);
    return present == 0 ? 0 : std::max(at_send, present);
}

void Simulation::follow_link(Participant& participant, bool on_schedule) {
    for (const TrafficCheck::Datagram& datagram : participant.traffic.take_datagrams()) {
        participant.leaks.check(datagram, fixture_.watermark);
        // A datagram of the handshake, whose first bit is set, may hold a random secret.
        if (!datagram.empty() && (datagram.front() & std::byte{1}) == std::byte{}) {
            for (const std::byte byte : datagram) {
                digest_ = (digest_ ^ std::to_integer<std::uint64_t>(byte)) * 0x100'0000'01B3U + 1;
            }
        }
    }
    const entangle::Client& client = participant.player.client;
    const bool steady = std::exchange(participant.stayed_connected, true) &&
                        !participant.is_parting && fixture_.sessions.contains(client.id()) &&
                        (client.state() == entangle::ClientState::playing ||
                         client.state() == entangle::ClientState::syncing);
    std::size_t budget = budget_of_update(participant);
    if (const auto earlier = std::exchange(participant.budget_of_late_update, std::nullopt)) {
        budget = budget == 0 || *earlier == 0 ? 0 : budget + *earlier;
    }
    try {
        participant.traffic.check(steady, budget);
    } catch (const Violation& violation) {
        fixture_.findings.add(violation);
    }
    participant.timeline.follow_link(on_schedule && !participant.has_left);
}

void Simulation::step_client(Participant& participant, entangle::Step& step) {
    fixture_.inputs.note_predicted(step, participant.player.client.id());
    participant.prediction.note_step(step);
    // A player who has gone gives no input, so its last aim is stale.
    if (!participant.is_gone()) {
        fixture_.rewinds.check_client(step, participant.player.client);
    }
    play(step);
}

void Simulation::follow_frame(Participant& participant) {
    const entangle::Client& client = participant.player.client;
    for (const entangle::Event& event : client.events()) {
        follow_event(participant, event);
    }
    // A server that gives up on a client before its welcome has got through closes the connection.
    const bool never_joined = client.id() == ClientId::none &&
                              client.disconnect_reason().cause == entangle::Cause::closed;
    if (participant.is_gone() && !participant.has_left && !never_joined) {
        fail(promise::sessions, "client {} was disconnected: {}", number(client.id()),
             client.disconnect_reason().message);
    }
    if (participant.is_gone() || client.id() == ClientId::none) {
        return;
    }
    if (std::exchange(participant.checked, tick()) != tick()) {
        fixture_.findings.count("entity states checked", participant.replica.check());
    }
    participant.events.check_frame();
    participant.levels.check_frame();
    participant.prediction.check_frame();
    participant.timeline.check_frame();
    fixture_.findings.count("frames");
    script_.after_frame(participant);
}

void Simulation::follow_event(Participant& participant, const entangle::Event& event) {
    const entangle::Client& client = participant.player.client;
    if (changes_connection(event.kind)) {
        participant.stayed_connected = false;
    }
    if (event.kind == EventKind::message) {
        fixture_.messages.receive(event, client);
    } else if (event.kind == EventKind::interrupted) {
        fixture_.trace("client {}: interrupted: {}", number(client.id()), event.error().message);
        if (!participant.has_left && participant.conditions.has_recovered(fixture_.harness.now())) {
            fixture_.findings.add(promise::sessions,
                                  "client {} was interrupted on a steady link: {}",
                                  number(client.id()), event.error().message);
        }
    } else if (const std::string_view counted = tallied_as(event.kind); !counted.empty()) {
        const Shot* shot = client.registry().try_get<Shot>(event.entity);
        fixture_.trace("client {}: {} {}{}", number(client.id()), counted,
                       name(identity_of(client.registry(), event.entity)),
                       shot != nullptr ? fmt::format(", of press {}", shot->stamp) : "");
        fixture_.findings.count(counted);
    }
}

} // namespace sim
