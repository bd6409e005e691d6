// Brings players and their links into trouble.

#include "script/operations.hpp"

namespace sim {
namespace {

/// From a hiccup, through a silence that needs a resume, to one that outlasts a short grace.
Time end_of_trouble(Fixture& fixture, int longest) {
    const std::chrono::milliseconds length{fixture.random.between(1, longest)};
    fixture.trace("  for {} ms", length.count());
    return fixture.harness.now() + length;
}

Time end_of_trouble(Fixture& fixture) {
    return end_of_trouble(fixture, fixture.random.one_of({300, 2500, 5000}));
}

Participant* pick_untroubled(Fixture& fixture) {
    Participant& participant = fixture.random.among(fixture.participants);
    fixture.trace("  picks client {}", number(participant.player.client.id()));
    return participant.is_gone() || participant.is_parting || participant.recovery ? nullptr
                                                                                   : &participant;
}

/// Both ends are in the session, and nothing that passes between them is lost.
bool is_in_touch(const Fixture& fixture, const Participant& participant) {
    const Time now = fixture.harness.now();
    return !fixture.draining.contains(participant.player.client.id()) &&
           participant.conditions.is_settled(now) && now >= fixture.hitch_until &&
           participant.player.client.state() == entangle::ClientState::playing &&
           fixture.server.statistics(participant.player.client.id());
}

bool join_late(Fixture& fixture) {
    const bool has_room = fixture.participants.size() < fixture.plan.most_players;
    if (has_room) {
        fixture.add_player();
    }
    return has_room;
}

bool change_faults(Fixture& fixture) {
    Participant* participant = pick_untroubled(fixture);
    if (participant != nullptr) {
        fixture.draw_link(*participant);
    }
    return participant != nullptr;
}

bool black_out(Fixture& fixture) {
    Participant* participant = pick_untroubled(fixture);
    if (participant == nullptr) {
        return false;
    }
    participant->conditions.link = Conditions::Link::faulty;
    entangle::LinkFaults& faults = participant->player.link.faults();
    const int ways = fixture.random.between(0, 2);
    fixture.trace("  {}", std::array{"from the server", "to the server", "both ways"}.at(
                              static_cast<std::size_t>(ways)));
    faults.outgoing.loss = ways == 0 ? faults.outgoing.loss : 1;
    faults.incoming.loss = ways == 1 ? faults.incoming.loss : 1;
    participant->recovery = end_of_trouble(fixture);
    return true;
}

bool freeze_client(Fixture& fixture) {
    Participant* participant = pick_untroubled(fixture);
    if (participant != nullptr) {
        participant->player.frozen = true;
        participant->recovery = end_of_trouble(fixture);
    }
    return participant != nullptr;
}

bool stall_server(Fixture& fixture) {
    if (fixture.harness.server_frozen || fixture.history.empty() ||
        std::ranges::any_of(fixture.participants, [](const Participant& participant) {
            return participant.is_parting && !participant.is_gone();
        })) {
        return false;
    }
    fixture.hitch_until = end_of_trouble(fixture, fixture.random.one_of({100, 200, 600, 3000}));
    fixture.hitch_is_slow_sends = false;
    return true;
}

bool slow_down_sends(Fixture& fixture) {
    if (!stall_server(fixture)) {
        return false;
    }
    fixture.hitch_is_slow_sends = true;
    return true;
}

bool drift_clock(Fixture& fixture) {
    Participant& participant = fixture.random.among(fixture.participants);
    participant.player.clock_rate = 0.98 + 0.04 * fixture.random.fraction();
    return true;
}

Duration patience_if(bool is_sure) {
    return is_sure ? Duration{std::chrono::hours{1}} : std::chrono::seconds{1};
}

bool kick(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr || participant->is_resident ||
        !fixture.server.statistics(participant->player.client.id())) {
        return false;
    }
    const ClientId client = participant->player.client.id();
    if (can_have_last_word(fixture, *participant)) {
        send_plain(fixture, client);
        fixture.messages.note_last_words(client, false);
        participant->is_parting = true;
    }
    require(fixture.server.kick(client, "the script says so"), "Server::kick");
    participant->note_leaving(fixture.messages);
    return true;
}

/// On a bad link the client may miss the farewell, and join afresh.
bool drain_and_kick(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr || participant->is_resident || participant->has_left ||
        !fixture.server.statistics(participant->player.client.id())) {
        return false;
    }
    const ClientId client = participant->player.client.id();
    const bool is_sure = is_in_touch(fixture, *participant);
    send_plain(fixture, client);
    if (is_sure) {
        fixture.messages.note_last_words(client, false);
        participant->is_parting = true;
    }
    require(fixture.server.kick(client, "the script says so", patience_if(is_sure)),
            "Server::kick");
    fixture.draining.insert(client);
    participant->note_leaving(fixture.messages);
    return true;
}

bool leave(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr || participant->is_resident) {
        return false;
    }
    entangle::Client& client = participant->player.client;
    if (can_have_last_word(fixture, *participant)) {
        send_plain(fixture, client);
        fixture.messages.note_last_words(client.id(), true);
    }
    client.disconnect();
    participant->note_leaving(fixture.messages);
    participant->is_parting = true;
    return true;
}

/// With patience and a clean link all must arrive. On a bad one, the player need only go.
bool drain_and_leave(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr || participant->is_resident) {
        return false;
    }
    entangle::Client& client = participant->player.client;
    const bool is_sure = is_in_touch(fixture, *participant);
    send_plain(fixture, client);
    if (is_sure) {
        fixture.messages.note_last_words(client.id(), true);
    }
    client.disconnect("the script says so", patience_if(is_sure));
    participant->note_leaving(fixture.messages);
    participant->is_parting = true;
    return true;
}

bool give_pawn(Fixture& fixture) {
    const ClientId client = pick_client(fixture);
    const bool has_room =
        fixture.registry.storage<Scripted>().size() < fixture.plan.max_entities + 4;
    if (client != ClientId::none && has_room) {
        spawn_pawn(fixture, client);
    }
    return client != ClientId::none && has_room;
}

bool predict_unowned(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr) {
        return false;
    }
    const entt::entity copy = pick_copy(fixture, participant->player.client);
    return predict_prop(fixture, *participant, copy, fixture.random.chance(0.6));
}

bool drive_from_server(Fixture& fixture) {
    const entt::sparse_set& pawns = fixture.server.entities(Kind::pawn);
    if (pawns.empty()) {
        return false;
    }
    const entt::entity pawn = fixture.random.among(pawns);
    if (fixture.registry.all_of<entangle::Owner>(pawn) || !fixture.server.ref(pawn)) {
        return false;
    }
    const Command command{.stamp = ++fixture.stamp,
                          .east = fixture.random.between<std::int8_t>(-1, 1)};
    require(fixture.server.set_input(pawn, command), "Server::set_input");
    return true;
}

} // namespace

bool predict_prop(Fixture& fixture, Participant& participant, entt::entity copy, bool enabled) {
    entangle::Client& client = participant.player.client;
    if (copy == entt::null ||
        client.registry().get<entangle::Identity>(copy).archetype != Kind::prop ||
        !client.confirmed<Position>(copy)) {
        return false;
    }
    client.registry().emplace_or_replace<Chosen>(copy);
    participant.timeline.note_predicted(copy);
    participant.prediction.note_switched(copy);
    fixture.rewinds.forget(client.ref(copy));
    require(client.predict(copy, enabled), "Client::predict");
    return true;
}

bool can_have_last_word(const Fixture& fixture, const Participant& participant) {
    return is_in_touch(fixture, participant) &&
           fixture.messages.outstanding(participant.player.client.id()).empty();
}

std::vector<Operation> player_operations() {
    return {{"join late", 8, join_late, false},
            {"change faults", 5, change_faults, false},
            {"black out", 4, black_out, false},
            {"freeze client", 2, freeze_client, false},
            {"drift clock", 4, drift_clock, false},
            {"kick", 2, kick, false},
            {"leave", 2, leave, false},
            {"drain and leave", 2, drain_and_leave, false},
            {"drain and kick", 2, drain_and_kick, false},
            {"stall server", 3, stall_server, false},
            {"give pawn", 8, give_pawn},
            {"predict unowned", 10, predict_unowned, false},
            {"drive from server", 10, drive_from_server, false}};
}

std::vector<Operation> overlap_operations() {
    return {{"slow down sends", 20, slow_down_sends, false}};
}

} // namespace sim
