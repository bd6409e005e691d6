// Brings players and their links into trouble.

#include "script/operations.hpp"

namespace sim {
namespace {

/// From a hiccup, through a silence that needs a resume, to one that outlasts a short grace.
Tick end_of_trouble(Stage& stage) {
    const std::chrono::milliseconds longest{stage.dice.one_of({300, 2500, 5000})};
    const Tick end = stage.server.tick() + stage.dice.between(1, stage.plan.ticks_in(longest));
    stage.trace("  until tick {}", number(end));
    return end;
}

Seat* pick_untroubled(Stage& stage) {
    Seat& seat = stage.dice.among(stage.seats);
    stage.trace("  picks client {}", number(seat.player.client.id()));
    return seat.is_gone() || seat.recovery ? nullptr : &seat;
}

bool join_late(Stage& stage) {
    const bool has_room = stage.seats.size() < stage.plan.most_players;
    if (has_room) {
        stage.add_player();
    }
    return has_room;
}

bool change_faults(Stage& stage) {
    Seat* seat = pick_untroubled(stage);
    if (seat != nullptr) {
        seat->set_faults(
            {random_faults(stage.plan, stage.dice), random_faults(stage.plan, stage.dice)});
    }
    return seat != nullptr;
}

bool black_out(Stage& stage) {
    Seat* seat = pick_untroubled(stage);
    if (seat == nullptr) {
        return false;
    }
    entangle::LinkFaults& faults = seat->player.link.faults();
    const int ways = stage.dice.between(0, 2);
    stage.trace("  {}", std::array{"from the server", "to the server", "both ways"}.at(
                            static_cast<std::size_t>(ways)));
    faults.outgoing.loss = ways == 0 ? faults.outgoing.loss : 1;
    faults.incoming.loss = ways == 1 ? faults.incoming.loss : 1;
    seat->recovery = end_of_trouble(stage);
    return true;
}

bool freeze_client(Stage& stage) {
    Seat* seat = pick_untroubled(stage);
    if (seat != nullptr) {
        seat->player.frozen = true;
        seat->recovery = end_of_trouble(stage);
    }
    return seat != nullptr;
}

bool drift_clock(Stage& stage) {
    stage.dice.among(stage.seats).player.clock_rate = 0.98 + 0.04 * stage.dice.fraction();
    return true;
}

bool kick(Stage& stage) {
    Seat* seat = pick_seat(stage);
    if (seat == nullptr || seat->is_resident ||
        !stage.server.kick(seat->player.client.id(), "the script says so")) {
        return false;
    }
    seat->dismissed = true;
    return true;
}

bool leave(Stage& stage) {
    Seat* seat = pick_seat(stage);
    if (seat == nullptr || seat->is_resident) {
        return false;
    }
    seat->player.client.disconnect();
    seat->dismissed = true;
    return true;
}

bool give_pawn(Stage& stage) {
    const ClientId client = pick_client(stage);
    const bool has_room = stage.registry.storage<Scripted>().size() < stage.plan.population + 4;
    if (client != ClientId::none && has_room) {
        spawn_pawn(stage, client);
    }
    return client != ClientId::none && has_room;
}

bool predict_unowned(Stage& stage) {
    Seat* seat = pick_seat(stage);
    if (seat == nullptr) {
        return false;
    }
    const entt::handle copy{seat->player.registry, pick_copy(stage, seat->player.client)};
    if (!copy || copy.get<entangle::Identity>().archetype != Kind::prop ||
        !seat->player.client.confirmed<Position>(copy)) {
        return false;
    }
    copy.emplace_or_replace<Chosen>();
    require(seat->player.client.predict(copy, stage.dice.chance(0.6)), "Client::predict");
    return true;
}

bool drive_from_server(Stage& stage) {
    const entt::sparse_set& pawns = stage.server.entities(Kind::pawn);
    if (pawns.empty()) {
        return false;
    }
    const entt::entity pawn = stage.dice.among(pawns);
    if (stage.registry.all_of<entangle::Owner>(pawn) || !stage.server.ref(pawn)) {
        return false;
    }
    const Command command{.stamp = ++stage.stamp, .east = stage.dice.between<std::int8_t>(-1, 1)};
    require(stage.server.set_input(pawn, command), "Server::set_input");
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
