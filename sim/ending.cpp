#include "ending.hpp"

#include "oracle/convergence.hpp"

namespace sim {

void Ending::cruise() {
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
        simulation_.advance();
    }
    fixture_.trace("all must be at the full rate");
    const std::int64_t window =
        std::max(plan.ticks_in(std::chrono::seconds{1}), 12 * plan.ticks_per_send());
    for (std::int64_t ticks = 0; ticks < window; ++ticks) {
        simulation_.advance();
        for (Participant& participant : fixture_.participants) {
            if (!participant.is_gone() && !participant.has_left) {
                participant.rate.sample(fixture_.inputs, fixture_.budget_of(participant) != 0);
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
void Ending::talk_through_loss() {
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
            simulation_.advance();
        }
    }
    const Time deadline = fixture_.harness.now() + std::chrono::seconds{2} + 12 * longest_trip;
    for (const Participant* talker : talkers) {
        while (!is_through(talker)) {
            if (fixture_.harness.now() > deadline) {
                fail(promise::convergence, "under periodic loss, {}",
                     fixture_.messages.outstanding(talker->player.client.id()));
            }
            simulation_.advance();
        }
    }
}

/// When the presses that are on their way must have reached the server.
Time Ending::last_press_due() const {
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

double Ending::converge() {
    script_.calm();
    simulation_.advance();
    const Time start = fixture_.harness.now();
    const Time at_rest = last_press_due();
    std::vector<Time> deadlines;
    for (const Participant& participant : fixture_.participants) {
        // A client that joins afresh is back at the server's own budget.
        const std::size_t own = fixture_.budget_of(participant);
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
        simulation_.advance();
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

void Ending::stop() {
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
        simulation_.advance();
    }
    if (const std::string unsaid = fixture_.messages.outstanding_last_words(); !unsaid.empty()) {
        fail(promise::last_words, "{}", unsaid);
    }
}

void Ending::disconnect_non_residents() {
    for (Participant& participant : fixture_.participants) {
        if (!participant.is_resident) {
            participant.player.client.disconnect();
            participant.note_leaving(fixture_.messages);
            participant.is_parting = true;
        }
    }
}

void Ending::forget() {
    // A large value of an earlier tick may still be on its way to a client that looks converged.
    for (std::int64_t ticks = fixture_.plan.ticks_in(std::chrono::seconds{35}); ticks > 0;
         --ticks) {
        simulation_.advance();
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

std::optional<Violation> Ending::divergence(const Participant& participant, bool in_detail) const {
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

std::string Ending::unheard_input(ClientId client) const {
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
