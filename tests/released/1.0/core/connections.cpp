// Joining, leaving, resuming, the pace of ticks, and the limits of both sides.
#include "../support/game.hpp"

namespace released {
namespace {

TEST(a_client_joins_syncs_and_leaves) {
    Match game{{.budget = 200}};
    for (int i = 0; i < 300; ++i) {
        game.server.spawn(Kind::pawn, at(static_cast<float>(i * i))).value();
    }
    Player& player = game.invite();
    Client& client = player.client;
    CHECK(client.state() == ClientState::connecting && client.id() == ClientId::none);
    CHECK(client.singleton<Score>() == nullptr && client.disconnect_reason().cause == Cause::none);
    CHECK(game.run_until([&] { return client.state() == ClientState::syncing; }));
    CHECK(client.progress() < 1 && game.journal_of(player).count(Event::Kind::joined) == 1);
    CHECK(game.run_until([&] { return client.state() == ClientState::playing; }));
    CHECK(client.progress() == 1 && game.journal_of(player).count(Event::Kind::synced) == 1);
    CHECK(client.entities(Kind::pawn).size() == 300);
    CHECK(game.server.clients().size() == 1 && game.server.clients()[0] == client.id());
    CHECK(game.journal.last(Event::Kind::joined).client == client.id());

    client.disconnect("dinner");
    CHECK(game.end_of(player) == Cause::closed);
    game.settle();
    const Error error = game.journal.last(Event::Kind::disconnected).error;
    CHECK(error.cause == Cause::closed && mentions(error.message, "dinner"));
    CHECK(game.server.clients().empty());
}

TEST(the_game_admits_refuses_or_ignores_a_join) {
    Match game{{.manual_admission = true, .join_timeout = 2s}};
    const auto ask = [&](const Buffer& ticket) -> Player& {
        Player& player = game.invite({}, {.ticket = ticket});
        game.run(30);
        CHECK(game.journal.last(Event::Kind::join_requested).ticket == ticket);
        CHECK(player.client.state() == ClientState::connecting);
        return player;
    };
    const auto asker = [&] { return game.journal.last(Event::Kind::join_requested).client; };

    Player& welcome = ask(noise(40, 1));
    CHECK(game.server.admit(asker()) && game.converge());
    CHECK(game.journal.last(Event::Kind::joined).ticket == noise(40, 1));
    CHECK(welcome.client.id() == asker());

    Player& banned = ask(noise(40, 2));
    CHECK(game.server.refuse(asker(), "banned") && game.end_of(banned) == Cause::refused);
    CHECK(mentions(banned.client.disconnect_reason().message, "banned"));

    const Time asked = game.now();
    CHECK(game.end_of(ask(noise(40, 3))) == Cause::timed_out && game.now() - asked < 4s);
}

TEST(the_server_kicks_and_stops) {
    Match game;
    Player& rude = game.join();
    Player& polite = game.join();
    Player& leaver = game.join();
    leaver.client.disconnect();
    CHECK(game.end_of(leaver) == Cause::closed);
    CHECK(game.server.kick(rude.client.id(), "manners") && game.end_of(rude) == Cause::kicked);
    CHECK(mentions(rude.client.disconnect_reason().message, "manners"));
    game.server.stop("closing time");
    CHECK(game.end_of(polite) == Cause::server_stopped);
    CHECK(mentions(game.journal_of(polite).last(Event::Kind::disconnected).error.message,
                   "closing time"));

    Match other;
    Player& player = other.join();
    other.server.stop();
    CHECK(other.end_of(player) == Cause::server_stopped);
}

TEST(a_client_with_another_schema_is_turned_away) {
    Match game;
    SchemaBuilder types = game_types();
    types.archetype(30, "Newcomer").updates<Health>();
    CHECK(game.end_of(game.add_player({}, {}, types.build().value())) == Cause::schema_mismatch);
}

TEST(a_silent_server_is_unreachable) {
    Match game;
    Player& player = game.invite(LinkFaults::symmetric(0ms, 1), {.connect_timeout = 1s});
    const Time start = game.now();
    CHECK(game.end_of(player) == Cause::unreachable && game.now() - start < 3s);
}

TEST(a_session_resumes_within_its_grace_and_starts_afresh_after) {
    Match game{{.timeout = 1s, .resume_grace = 4s}};
    const entt::entity note = game.server.spawn_now(Kind::note).value();
    Player& player = game.join({}, {.timeout = 1s, .reconnect_for = 60s});
    const Journal& journal = game.journal_of(player);
    const ClientId id = player.client.id();
    const entt::entity copy = game.copy(player, note);

    set_loss(player, 1);
    game.run(120);
    CHECK(player.client.state() == ClientState::interrupted);
    CHECK(journal.count(Event::Kind::interrupted) > 0);
    CHECK(game.journal.last(Event::Kind::interrupted).client == id);
    game.registry.get<Health>(note).points = 3;
    set_loss(player, 0);
    CHECK(game.converge() && player.client.id() == id && game.copy(player, note) == copy);
    CHECK(journal.count(Event::Kind::resumed) > 0 && game.journal.count(Event::Kind::resumed) > 0);

    set_loss(player, 1);
    game.run(480);
    CHECK(game.journal.last(Event::Kind::disconnected).error.cause == Cause::timed_out);
    set_loss(player, 0);
    CHECK(game.converge(1200) && player.client.id() != id);
    CHECK(journal.count(Event::Kind::joined) == 2 && !player.registry.valid(copy));

    Player& impatient = game.join({}, {.timeout = 1s, .reconnect_for = 0s});
    set_loss(impatient, 1);
    CHECK(game.end_of(impatient) == Cause::timed_out);
}

TEST(ticks_and_sends_keep_their_pace) {
    MemoryNetwork network;
    entt::registry registry;
    Server server{registry, game_schema(), network.server(), {.max_catch_up = 3}};
    int steps = 0;
    const auto count = [&](Step& /*step*/) { ++steps; };
    const Time start{100s};
    server.update(start, count);
    CHECK(steps == 1 && server.next_tick_time() > start && server.next_tick_time() < start + 20ms);
    server.update(server.next_tick_time(), count);
    CHECK(steps == 2);
    server.update(start + 1s, count);
    CHECK(steps > 2 && steps <= 5 && server.statistics().ticks_skipped > 0);

    Match game{{.ticks_per_send = 3}};
    game.join();
    const std::uint64_t before = game.server.statistics().sends;
    game.run(60);
    CHECK(about(static_cast<double>(game.server.statistics().sends - before), 20, 1));
}

TEST(a_client_catches_up_only_so_far) {
    Match game;
    Player& player = game.join({}, {.max_catch_up = 2});
    game.server.spawn(Kind::pawn, Owner{player.client.id()}).value();
    int steps = 0;
    player.systems = [&](Step& step) { steps += step.replaying() ? 0 : 1; };
    game.settle();
    CHECK(steps > 0);
    const std::uint64_t before = player.client.statistics().prediction.resynchronisations;
    for (const std::size_t stall : {2U, 150U}) {
        player.frozen = true;
        game.run(stall);
        player.frozen = false;
        steps = 0;
        game.run();
        CHECK(steps <= 2);
        game.settle();
    }
    CHECK(player.client.statistics().prediction.resynchronisations > before);
}

TEST(settings_out_of_range_and_mistakes_are_warned_of) {
    int warnings = 0;
    const auto count = [&](std::string_view /*text*/) { ++warnings; };
    Match game{{.budget = 5, .on_warning = count}};
    const entt::entity note = game.server.spawn_now(Kind::note).value();
    Player& player = game.join({}, {.on_warning = count});
    CHECK(warnings > 0);
    warnings = 0;
    player.client.despawn(game.copy(player, note));
    game.run(5);
    CHECK(warnings > 0);
}

TEST(a_server_holds_only_so_many_clients) {
    Match small{{.limits = {.max_clients = 1}}};
    small.join();
    CHECK(small.end_of(small.invite()) == Cause::server_full);

    Match strict{{.manual_admission = true, .limits = {.max_pending_joins = 1}}};
    strict.invite();
    strict.run(10);
    CHECK(strict.end_of(strict.invite()) == Cause::server_full);
}

TEST(a_server_bounds_messages) {
    const ServerLimits limits{.max_message_bytes = 2000, .max_queued_bytes = 10'000};
    Match game{{.limits = limits}};
    Player& player = game.join();
    const ClientId id = player.client.id();
    const Chat large{.attachment = noise(3000)};
    CHECK(fails_with(game.server.send(id, large), Cause::limit_exceeded));
    CHECK(fails_with(player.client.send(large), Cause::limit_exceeded));

    // Either a call fails or the client is dropped.
    set_loss(player, 1);
    bool refused = false;
    for (std::uint32_t i = 0; i < 30; ++i) {
        const Result<> sent = game.server.send(id, Chat{.attachment = noise(1000, i)});
        refused = refused || fails_with(sent, Cause::limit_exceeded);
        game.run();
    }
    CHECK(refused ||
          game.journal.last(Event::Kind::disconnected).error.cause == Cause::limit_exceeded);
}

// In these two, the client may be dropped or may be held to the rate.
TEST(a_server_bounds_the_rate_of_messages) {
    Match game{{.limits = {.max_messages_per_second = 10}}};
    Player& player = game.join();
    int queued = 0;
    for (int i = 0; i < 200; ++i) {
        queued += player.client.send(Chat{}) ? 1 : 0;
    }
    game.settle();
    CHECK(queued > 0 && game.journal.chats.size() < 100);
}

TEST(a_server_bounds_the_rate_of_datagrams) {
    Match game{{.limits = {.max_datagrams_per_second = 10}}};
    Player& player = game.invite();
    game.run(300);
    const Result<SessionStatistics> session = game.server.statistics(player.client.id());
    CHECK(session ? session->connection.datagrams_received < 100
                  : player.client.disconnect_reason().cause == Cause::limit_exceeded);
}

TEST(a_client_bounds_what_a_server_can_cost) {
    const auto end_with = [](const ClientLimits& limits) {
        Match game;
        const entt::entity first = game.server.spawn_now(Kind::note, Cargo{noise(40'000)}).value();
        for (int i = 0; i < 20; ++i) {
            game.server.spawn(Kind::note, Target{first}).value();
        }
        return game.end_of(game.invite({}, {.limits = limits}));
    };
    CHECK(end_with({.max_entities = 5}) == Cause::limit_exceeded);
    CHECK(end_with({.max_references = 5}) == Cause::limit_exceeded);
    CHECK(end_with({.max_buffered_bytes = 4000}) == Cause::limit_exceeded);
    CHECK(end_with({.max_entities = 100, .max_references = 100, .max_buffered_bytes = 1 << 20}) ==
          Cause::none);
}

/// Naming every field at once also pins their order, which designated initialisers depend on.
TEST(a_game_names_every_setting) {
    Match game{{.ticks_per_send = 2,
                .max_catch_up = 4,
                .budget = 1000,
                .interest = {},
                .manual_admission = false,
                .join_timeout = 5s,
                .timeout = 4s,
                .resume_grace = 10s,
                .input_repeat = 100ms,
                .max_rewind = 200ms,
                .first_id = NetId{100},
                .last_id = NetId{200},
                .start_tick = Tick{50},
                .limits = {.max_clients = 4,
                           .max_pending_joins = 4,
                           .max_message_bytes = 10'000,
                           .max_queued_bytes = 100'000,
                           .max_datagrams_per_second = 500,
                           .max_messages_per_second = 500,
                           .max_driven_entities = 2},
                .executor = nullptr,
                .on_warning = {}}};
    game.server.spawn(Kind::pawn).value();
    game.invite({}, {.ticket = noise(8),
                     .connect_timeout = 2s,
                     .timeout = 2s,
                     .reconnect_for = 5s,
                     .max_catch_up = 4,
                     .smoothing = {.prediction = true,
                                   .interpolation = true,
                                   .max_extrapolation = 50ms,
                                   .max_added_delay = 200ms,
                                   .correction_half_life = 40ms},
                     .limits = {},
                     .on_rollback = {},
                     .on_warning = {}});
    CHECK(game.converge());
}

} // namespace
} // namespace released
