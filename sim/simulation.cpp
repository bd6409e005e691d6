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

template <typename Check>
void Simulation::guarded(Check check) {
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
    // A late update runs several ticks. The server reads its clock as each ends, and a game has no
    // other way to see the registry at that moment.
    fixture_.server.set_clock([this] {
        if (std::exchange(tick_is_unrecorded_, false)) {
            guarded([&] { record_tick(); });
        }
        return fixture_.harness.now();
    });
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

void Simulation::cruise() {
    const Plan& plan = fixture_.plan;
    script_.cruise();
    Time recovered = fixture_.harness.now();
    for (const Participant& participant : fixture_.participants) {
        if (!participant.is_gone()) {
            // Until its messages are through, they have half of a client's budget.
            recovered =
                std::max(recovered, participant.conditions.recovery() +
                                        message_backlog(participant.context, fixture_.messages));
        }
    }
    while (fixture_.harness.now() < recovered) {
        advance();
    }
    fixture_.trace("all must be at the full rate");
    const std::int64_t window =
        std::max(plan.ticks_in(std::chrono::seconds{1}), 12 * plan.ticks_per_send());
    for (std::int64_t ticks = 0; ticks < window; ++ticks) {
        advance();
        for (Participant& participant : fixture_.participants) {
            if (!participant.is_gone() && !participant.has_left) {
                participant.rate.sample(fixture_.inputs, budget_of(participant) != 0);
            }
        }
    }
    for (Participant& participant : fixture_.participants) {
        participant.rate.judge();
    }
    talk_through_loss();
}

/// On a link that goes on losing every fifth datagram, one of five messages in a row is lost. Its
/// retries must not all meet the same fate.
void Simulation::talk_through_loss() {
    const auto is_through = [&](const Participant* participant) {
        return fixture_.messages.outstanding(participant->player.client.id()).empty();
    };
    std::vector<Participant*> talkers;
    Duration longest_trip{};
    for (Participant& participant : fixture_.participants) {
        if (participant.conditions.link == Conditions::Link::dotted && !participant.is_gone() &&
            !participant.has_left && is_through(&participant) &&
            participant.player.client.state() == entangle::ClientState::playing) {
            talkers.push_back(&participant);
            longest_trip = std::max(longest_trip, participant.conditions.round_trip());
            fixture_.findings.count("talks through periodic loss");
        }
    }
    for (int send = 0; send < 5 && !talkers.empty(); ++send) {
        for (Participant* talker : talkers) {
            send_plain(fixture_, talker->player.client.id());
            send_plain(fixture_, talker->player.client);
        }
        for (std::int64_t ticks = 0; ticks < fixture_.plan.ticks_per_send(); ++ticks) {
            advance();
        }
    }
    const Time deadline = fixture_.harness.now() + std::chrono::seconds{2} + 12 * longest_trip;
    for (const Participant* talker : talkers) {
        while (!is_through(talker)) {
            if (fixture_.harness.now() > deadline) {
                fail(promise::convergence, "under periodic loss, {}",
                     fixture_.messages.outstanding(talker->player.client.id()));
            }
            advance();
        }
    }
}

/// When the presses that are on their way must have reached the server.
Time Simulation::last_press_due() const {
    const Time now = fixture_.harness.now();
    Time last_press = now;
    for (const Participant& participant : fixture_.participants) {
        const Conditions& conditions = participant.conditions;
        const std::int64_t presses =
            participant.is_gone()
                ? 0
                : fixture_.inputs.count_outstanding(participant.player.client.id());
        if (presses > 0) {
            last_press = std::max(
                last_press, std::max(conditions.recovery(), now + conditions.round_trip()) +
                                presses * std::max(conditions.frame, fixture_.plan.span_of(1)));
        }
    }
    return last_press;
}

double Simulation::converge() {
    script_.calm();
    advance();
    const Time start = fixture_.harness.now();
    const Time at_rest = last_press_due();
    std::vector<Time> deadlines;
    for (const Participant& participant : fixture_.participants) {
        // A client that joins afresh is back at the server's own budget.
        const std::size_t own = budget_of(participant);
        const std::size_t fresh = fixture_.plan.harness.server.budget;
        const bool may_rejoin = !participant.conditions.has_recovered(start);
        const std::size_t budget =
            may_rejoin && fresh != 0 && (own == 0 || fresh < own) ? fresh : own;
        deadlines.push_back(
            convergence_deadline(participant.context, fixture_.messages, budget, at_rest));
    }
    const Time last_deadline = std::ranges::max(deadlines);

    // A match can be luck while old datagrams are under way, so it has to last.
    constexpr std::chrono::milliseconds lasting{500};
    double share = 0;
    // The world rests only once the last rocket's fuse has ended, which a dud puts off once.
    const Duration longest_flight = fixture_.plan.span_of(50);
    Duration flying{};
    for (Time last_difference = start; fixture_.harness.now() < last_difference + lasting;) {
        advance();
        const Time now = fixture_.harness.now();
        if (!fixture_.registry.view<Flight>().empty() && now < last_deadline + longest_flight) {
            flying = std::max(now - at_rest, flying);
        }
        for (std::size_t index = 0; index < fixture_.participants.size(); ++index) {
            const bool is_overdue = now > deadlines[index] + flying;
            if (const auto wrong = divergence(fixture_.participants[index], is_overdue)) {
                last_difference = now;
                share = std::max(share, std::chrono::duration<double>{now - start} /
                                            (deadlines[index] + flying - start));
                if (is_overdue) {
                    throw Violation{wrong->promise,
                                    fmt::format("{} ms after the world came to rest, {}",
                                                (now - start) / std::chrono::milliseconds{1},
                                                wrong->how())};
                }
            }
        }
        if (const std::string unsaid = fixture_.messages.outstanding_last_words();
            !unsaid.empty()) {
            last_difference = now;
            if (now > last_deadline) {
                fail(promise::last_words, "{}", unsaid);
            }
        }
    }
    return share;
}

void Simulation::stop() {
    Duration longest{};
    for (Participant& participant : fixture_.participants) {
        if (!participant.is_gone() && can_have_last_word(fixture_, participant)) {
            send_plain(fixture_, participant.player.client.id());
            fixture_.messages.note_last_words(participant.player.client.id(), false);
        }
        participant.note_leaving(fixture_.messages);
        participant.is_parting = true;
        longest = std::max(longest, participant.conditions.round_trip());
    }
    fixture_.trace("the server stops");
    if (fixture_.random.chance(0.5)) {
        fixture_.server.stop();
    } else {
        fixture_.server.stop("the script says so", 2 * longest);
    }
    for (const Time end = fixture_.harness.now() + 2 * longest;
         fixture_.harness.now() < end && !fixture_.messages.outstanding_last_words().empty();) {
        advance();
    }
    if (const std::string unsaid = fixture_.messages.outstanding_last_words(); !unsaid.empty()) {
        fail(promise::last_words, "{}", unsaid);
    }
}

void Simulation::disconnect_non_residents() {
    for (Participant& participant : fixture_.participants) {
        if (!participant.is_resident) {
            participant.player.client.disconnect();
            participant.note_leaving(fixture_.messages);
            participant.is_parting = true;
        }
    }
}

void Simulation::forget() {
    // A large value of an earlier tick may still be on its way to a client that looks converged.
    for (std::int64_t ticks = fixture_.plan.ticks_in(std::chrono::seconds{35}); ticks > 0;
         --ticks) {
        advance();
    }
    fixture_.history.keep_last(2 * std::size_t{fixture_.plan.harness.server.ticks_per_send});
    fixture_.messages.forget();
    fixture_.inputs.forget();
    fixture_.draining.clear();
    for (Participant& participant : fixture_.participants) {
        participant.replica.forget();
        participant.leaks.forget();
        participant.prediction.forget();
        participant.timeline.forget();
    }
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
    fixture_.harness.run();
    validate();
    if (deferred_) {
        std::rethrow_exception(deferred_);
    }
    for (Participant& participant : fixture_.participants) {
        follow_link(participant, tick() == before + 1);
    }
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
    tick_is_unrecorded_ = true;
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
            participant.budget_at_send = budget_of(participant);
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
        fixture_.messages.note_send();
        for (Participant& participant : fixture_.participants) {
            participant.timeline.follow_send();
        }
    }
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
    try {
        participant.traffic.check(steady, participant.budget_at_send);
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

std::size_t Simulation::budget_of(const Participant& participant) const {
    const auto session = fixture_.sessions.find(participant.player.client.id());
    return session == fixture_.sessions.end() ? 0 : session->second.budget;
}

std::optional<Violation> Simulation::divergence(const Participant& participant,
                                                bool in_detail) const {
    if (participant.is_gone()) {
        return std::nullopt;
    }
    const ClientId client = participant.player.client.id();
    if (participant.is_parting || fixture_.draining.contains(client)) {
        return Violation{promise::sessions, fmt::format("client {} has not left", number(client))};
    }
    if (const auto found = find_divergence(participant.player.client, fixture_.history.latest())) {
        const bool lists_changes = in_detail && found->entity;
        return Violation{promise::convergence,
                         fmt::format("client {}: {}\n{}", number(client), found->what,
                                     lists_changes
                                         ? fixture_.history.describe_changes(client, found->entity)
                                         : "")};
    }
    if (const std::string unheard = unheard_input(client); !unheard.empty()) {
        return Violation{promise::inputs, unheard};
    }
    if (const std::string pending = fixture_.messages.outstanding(client); !pending.empty()) {
        return Violation{promise::messages, pending};
    }
    if (const std::string pending = fixture_.inputs.outstanding(client);
        !pending.empty() && !fixture_.findings.is_broken(promise::presses)) {
        return Violation{promise::presses, pending};
    }
    return std::nullopt;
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
