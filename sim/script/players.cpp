// Brings players and their links into trouble.

#include "script/operations.hpp"

namespace sim {
namespace {

/// From a hiccup, through a silence that needs a resume, to one that outlasts a short grace.
Tick end_of_trouble(Fixture& fixture) {
    const std::chrono::milliseconds longest{fixture.random.one_of({300, 2500, 5000})};
    const Tick end =
        fixture.server.tick() + fixture.random.between(1, fixture.plan.ticks_in(longest));
    fixture.trace("  until tick {}", number(end));
    return end;
}

Participant* pick_untroubled(Fixture& fixture) {
    Participant& participant = fixture.random.among(fixture.participants);
    fixture.trace("  picks client {}", number(participant.player.client.id()));
    return participant.is_gone() || participant.recovery ? nullptr : &participant;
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
        participant->set_faults({random_faults(fixture.plan, fixture.random),
                                 random_faults(fixture.plan, fixture.random)});
    }
    return participant != nullptr;
}

bool black_out(Fixture& fixture) {
    Participant* participant = pick_untroubled(fixture);
    if (participant == nullptr) {
        return false;
    }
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

bool drift_clock(Fixture& fixture) {
    fixture.random.among(fixture.participants).player.clock_rate =
        0.98 + 0.04 * fixture.random.fraction();
    return true;
}

bool kick(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr || participant->is_resident ||
        !fixture.server.kick(participant->player.client.id(), "the script says so")) {
        return false;
    }
    participant->has_left = true;
    return true;
}

bool leave(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr || participant->is_resident) {
        return false;
    }
    participant->player.client.disconnect();
    participant->has_left = true;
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
    const entt::handle copy{participant->player.registry,
                            pick_copy(fixture, participant->player.client)};
    if (!copy || copy.get<entangle::Identity>().archetype != Kind::prop ||
        !participant->player.client.confirmed<Position>(copy)) {
        return false;
    }
    copy.emplace_or_replace<Chosen>();
    require(participant->player.client.predict(copy, fixture.random.chance(0.6)),
            "Client::predict");
    return true;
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

std::vector<Operation> player_operations() {
    return {{"join late", 8, join_late, false},
            {"change faults", 5, change_faults, false},
            {"black out", 4, black_out, false},
            {"freeze client", 2, freeze_client, false},
            {"drift clock", 4, drift_clock, false},
            {"kick", 2, kick, false},
            {"leave", 2, leave, false},
            {"give pawn", 8, give_pawn},
            {"predict unowned", 10, predict_unowned, false},
            {"drive from server", 10, drive_from_server, false}};
}

} // namespace sim
