// Statistics, traffic meters and the test harness.
#include "../support/game.hpp"

#include <entangle/testing.hpp>
#include <entangle/traffic.hpp>

namespace released {
namespace {

TEST(connections_are_measured_at_both_ends) {
    Match game;
    Player& player = game.join(LinkFaults::symmetric(200ms));
    const entt::entity note = game.server.spawn_now(Kind::note).value();
    game.systems = [&](Step& step) {
        step.registry().get<Health>(note).points = static_cast<int>(step.tick() % 100);
    };
    game.run(300);
    const auto at_server = [&] { return game.server.statistics(player.client.id())->connection; };
    const ConnectionStatistics clean = at_server();
    const ClientStatistics client = player.client.statistics();
    CHECK(clean.round_trip > 150ms && clean.round_trip < 300ms);
    CHECK(clean.loss < 0.01 && clean.datagrams_lost == 0 && clean.datagrams_malformed == 0);
    CHECK(clean.allowed_bits_per_second > 0);
    CHECK(client.connection.bytes_received > 0);
    CHECK(client.connection.bytes_received <= clean.bytes_sent);
    CHECK(client.connection.datagrams_received > 0);
    CHECK(client.connection.datagrams_received <= clean.datagrams_sent);

    const ServerStatistics totals = game.server.statistics();
    CHECK(totals.clients == 1 && totals.entities >= 1 && totals.changed_entities == 1);
    CHECK(totals.bytes_sent > 0 && totals.datagrams_foreign == 0);

    player.link.faults().incoming.loss = 0.2;
    player.link.faults().outgoing.duplication = 1;
    game.run(300);
    CHECK(at_server().loss > 0.01 && at_server().datagrams_lost > 0);
    CHECK(at_server().datagrams_stale > clean.datagrams_stale);
    CHECK(fails_with(game.server.statistics(ClientId{999}), Cause::unknown_client));
}

TEST(phases_are_timed_by_a_lent_clock) {
    Match game;
    game.join();
    game.server.spawn(Kind::pawn).value();
    Time clock{};
    game.server.set_clock([&] { return clock += 1us; });
    game.run(10);
    const PhaseTimes times = game.server.statistics().time;
    for (const Duration phase :
         {times.receive, times.simulate, times.capture, times.interest, times.encode, times.send}) {
        CHECK(phase > 0ns);
    }
    game.server.set_clock({});
    game.run(10);
    CHECK(game.server.statistics().time.simulate == times.simulate);
}

TEST(a_meter_accounts_for_every_bit) {
    Match game;
    Player& player = game.join();
    const TrafficMeter meter = game.server.measure(player.client.id()).value();
    game.server.spawn(Kind::note, Health{321}).value();
    CHECK(game.server.send(Recipients::all(), Chat{1}));
    game.settle();

    const Traffic traffic = meter.read();
    std::uint64_t bits = 0;
    bool has_points = false;
    for (const Traffic::Field& field : traffic.fields) {
        bits += field.bits;
        has_points = has_points || (field.archetype == "Note" && field.component == "Health" &&
                                    field.name == "points");
    }
    for (const auto* items : {&traffic.messages, &traffic.overheads}) {
        for (const Traffic::Item& item : *items) {
            bits += item.bits;
        }
    }
    CHECK(has_points && traffic.messages.at(0).name == "Chat");
    CHECK(traffic.datagrams > 0 && bits == traffic.bytes * 8);
}

TEST(the_harness_keeps_virtual_time) {
    const testing::HarnessSettings settings{.server = {}, .seed = 7, .max_datagram = 300};
    testing::Harness game{game_schema(), settings};
    CHECK(!game.converge(5));
    Player& player = game.add_player();
    CHECK(game.players.size() == 1 && player.link.max_datagram() == 300);
    player.clock_rate = 2;
    const Time start = game.now();
    const Time own_start = player.now();
    game.advance(10ms);
    CHECK(game.now() - start == 10ms && player.now() - own_start == 20ms);
    CHECK(!game.run_until([] { return false; }, 3));
}

TEST(one_seed_gives_one_run) {
    const auto arrivals = [](std::uint64_t seed) {
        testing::Harness game{game_schema(), {.seed = seed}};
        const Player& player = game.add_player(LinkFaults::symmetric(100ms, 0.3));
        std::vector<Tick> ticks;
        game.after_update = [&] { ticks.push_back(player.client.server_tick()); };
        game.run(300);
        return ticks;
    };
    const std::vector<Tick> first = arrivals(1);
    CHECK(arrivals(1) == first && arrivals(2) != first);
}

TEST(a_comparison_finds_a_stale_copy) {
    Match game;
    const entt::entity note = game.server.spawn_now(Kind::note).value();
    Player& player = game.join();
    const testing::Comparison same = game.converge();
    CHECK(same && same.values_checked > 0 && same.first_mismatch.empty());
    player.frozen = true;
    game.registry.get<Health>(note).points = 1;
    game.run(2);
    const testing::Comparison stale = testing::compare(game.server, player.client);
    CHECK(!stale && stale.mismatches > 0 && !stale.first_mismatch.empty());
}

TEST(a_load_client_and_a_lone_player_join_any_server) {
    const Schema schema = game_schema();
    MemoryNetwork network;
    entt::registry registry;
    Server server{registry, schema, network.server()};
    Player player{network, schema, {}, {}, 1};
    const std::unique_ptr<Transport> end = network.client();
    const std::unique_ptr<Transport> spare = network.client();
    testing::LoadClient made{schema, *end, {.ticket = noise(4)}};
    testing::LoadClient moved{std::move(made)};
    testing::LoadClient load{schema, *spare};
    load = std::move(moved);
    CHECK(load.state() == ClientState::connecting);
    for (Time now{}; now < Time{1s}; now += 10ms) {
        server.update(now);
        load.update(now);
        player.client.update(now);
    }
    CHECK(load.state() == ClientState::playing && server.statistics(load.id()));
    CHECK(player.client.state() == ClientState::playing);
}

} // namespace
} // namespace released
