#include "client/client_host.hpp"
#include "support/heap.hpp"
#include "support/pair.hpp"
#include "support/stash.hpp"

#include <random>

namespace entangle::test {
namespace {

Datagrams junk(std::size_t count) {
    std::mt19937 random{1};
    Datagrams datagrams(count);
    for (Datagram& datagram : datagrams) {
        datagram.resize(random() % 200);
        for (std::byte& byte : datagram) {
            byte = static_cast<std::byte>(random());
        }
    }
    return datagrams;
}

Datagrams truncations(const Datagrams& datagrams) {
    Datagrams cut;
    for (const Datagram& whole : datagrams) {
        for (auto end = whole.begin(); end != whole.end(); ++end) {
            cut.emplace_back(whole.begin(), end);
        }
    }
    return cut;
}

std::uint64_t dropped(const ConnectionStatistics& statistics) {
    return statistics.datagrams_malformed + statistics.datagrams_stale;
}

struct BadDatagrams : ::testing::Test, Pair {
    BadDatagrams() {
        join();
        pawn = make(server, Kind::pawn, Owner{client.id()});
        run(30);
        guest.events.clear();
        events.clear();
    }

    /// What the server sends for a spawn, an update, a despawn and a message.
    Datagrams news() {
        make(server, Kind::crate, Label{"new"}, Target{kept});
        registry.get<Health>(kept).points = 2;
        server.despawn(doomed);
        EXPECT_TRUE(server.send(client.id(), Chat{{1, "hello", kept}}));
        return intercept();
    }

    /// What the client sends for an input and a message.
    Datagrams requests() {
        EXPECT_TRUE(client.set_input(guest.copy_of(pawn), Controls{.run = 1}));
        EXPECT_TRUE(client.send(Chat{{1, "hello", guest.copy_of(kept)}}));
        tap.outgoing.clear();
        tap.block_outgoing = true;
        run();
        tap.block_outgoing = false;
        return tap.outgoing;
    }

    [[nodiscard]] ConnectionStatistics at_server() const {
        return server.statistics(client.id())->connection;
    }

    entt::entity kept = make(server, Kind::crate, Health{1});
    entt::entity doomed = make(server, Kind::crate);
    entt::entity pawn = nobody;
};

TEST_F(BadDatagrams, AClientDropsAndCountsEveryTruncation) {
    const Datagrams whole = news();
    const Datagrams cut = truncations(whole);
    deliver(cut);
    EXPECT_EQ(dropped(client.statistics().connection), cut.size());
    EXPECT_THAT(guest.events.kinds(), IsEmpty());
    EXPECT_EQ(guest.health(kept), 1);
    EXPECT_EQ(guest.count(Kind::crate), 2U);

    deliver(whole);
    EXPECT_THAT(guest.events.kinds(), UnorderedElementsAre(On::spawned, On::component_changed,
                                                           On::despawned, On::message));
}

TEST(BadEnding, KeepsALargeValueBeforeItFromTakingMemory) {
    Pair pair{{}, {}, stash_schema()};
    pair.join();
    pair.registry.emplace<Terrain>(*pair.server.spawn_now(depot));
    const Datagrams whole = pair.intercept();
    ASSERT_EQ(whole.size(), 1U);
    Datagrams longer = whole;
    longer[0].push_back(std::byte{1});

    const std::int64_t before = heap_in_use();
    pair.deliver(longer);
    EXPECT_LT(heap_in_use() - before, std::ssize(Terrain{}.cells) / 2);
    EXPECT_EQ(pair.client.statistics().connection.datagrams_malformed, 1U);
    pair.deliver(whole);
    EXPECT_EQ(pair.client.entities(depot).size(), 1U);
}

TEST_F(BadDatagrams, AServerDropsAndCountsEveryTruncation) {
    const Datagrams whole = requests();
    const Datagrams cut = truncations(whole);
    ASSERT_FALSE(cut.empty());
    tap.send_to_server(cut);
    update_server();
    EXPECT_EQ(dropped(at_server()), cut.size());
    EXPECT_THAT(events.kinds(), IsEmpty());

    tap.send_to_server(whole);
    update_server();
    EXPECT_THAT(events.numbers(), ElementsAre(1));
}

TEST_F(BadDatagrams, AClientDropsAndCountsReplays) {
    const Datagrams once = news();
    deliver(once);
    guest.events.clear();
    for (const int wait : {0, 1, 50, 1000}) {
        run(wait);
        deliver(once);
    }
    EXPECT_EQ(dropped(client.statistics().connection), 4 * once.size());
    EXPECT_THAT(guest.events.kinds(), IsEmpty());
    EXPECT_TRUE(in_sync());
}

TEST_F(BadDatagrams, AServerDropsAndCountsReplays) {
    const Datagrams once = requests();
    for (const int wait : {0, 1, 50, 1000, 1}) {
        tap.send_to_server(once);
        run(wait);
    }
    EXPECT_EQ(dropped(at_server()), 4 * once.size());
    EXPECT_THAT(events.numbers(), ElementsAre(1));
}

TEST_F(BadDatagrams, ATruncatedHandshakeJoinsNobody) {
    Pair other;
    other.join();
    const Datagrams cut = truncations({other.tap.outgoing.front()});
    for (const Datagram& datagram : cut) {
        stranger()->send_to_server({datagram});
    }
    run(5);
    EXPECT_EQ(server.statistics().datagrams_foreign, cut.size());
    EXPECT_THAT(events.kinds(), IsEmpty());

    Pair waiting;
    waiting.tap.block_incoming = true;
    waiting.run(5);
    waiting.deliver(truncations({waiting.tap.incoming.front()}));
    EXPECT_EQ(waiting.client.state(), ClientState::connecting);
}

TEST_F(BadDatagrams, JunkFromAStrangerIsCountedAndGetsNoState) {
    const std::unique_ptr<Tap> noisy = stranger();
    noisy->send_to_server(junk(1000));
    deliver(news());
    run(5);
    noisy->listen();
    EXPECT_EQ(server.statistics().datagrams_foreign, 1000U);
    EXPECT_THAT(noisy->incoming, IsEmpty());
    EXPECT_THAT(events.kinds(), IsEmpty());
    EXPECT_TRUE(in_sync());
}

// Integrity is the transport's job, so junk from a joined peer can be taken for a real datagram.

TEST_F(BadDatagrams, JunkFromAClientCostsOtherClientsNothing) {
    Tap end{network};
    testing::LoadClient vandal{schema, end};
    for (int tick = 0; tick < 5; ++tick) {
        vandal.update(now);
        run();
    }
    ASSERT_EQ(vandal.state(), ClientState::playing);
    for (const Datagram& datagram : junk(500)) {
        end.send_to_server({datagram});
        ++registry.get<Health>(kept).points;
        run();
        ASSERT_EQ(guest.health(kept), registry.get<Health>(kept).points);
    }
    EXPECT_TRUE(in_sync());
}

TEST_F(BadDatagrams, JunkFromAServerIsCountedAndSparesLocalEntities) {
    const entt::entity decal = make(client, Kind::decal, Health{5});
    deliver(junk(2000));
    run(5);
    EXPECT_GT(dropped(client.statistics().connection), 1900U);
    EXPECT_EQ(client_registry.get<Health>(decal).points, 5);
}

TEST(InputFlood, CostsInProportionToWhatTheClientMayDrive) {
    struct Poke {
        bool hard = false;
    };
    std::size_t reads = 0;
    const Schema schema = schema_of([&](SchemaBuilder& types) {
        types.input<Poke>(1, "Poke").serializer(
            1, 1, [](const Poke&, std::vector<std::byte>&) {},
            [&](Poke&, Bytes) { return ++reads > 0; });
    });
    Pair pair{{.limits = {.max_driven_entities = 1}}, {}, schema};
    pair.join();
    // Two values, so that each tick is a run of its own: one is left out, and one is empty.
    std::array<schema::Value, 2> values;
    values[0].bits.put(0, 2);
    values[1].bits.put(1, 2);
    constexpr std::uint32_t ticks = 32;
    std::vector<const schema::Value*> alternating;
    alternating.reserve(ticks);
    for (std::uint32_t age = 0; age < ticks; ++age) {
        alternating.push_back(&values.at(age % 2));
    }
    wire::BitWriter payload;
    protocol::put_stamp(payload, std::nullopt);
    protocol::put_input_ticks(payload, pair.server.tick(), 0, std::vector<protocol::Sight>(ticks));
    for (std::uint64_t id = 1; id <= 70; ++id) {
        protocol::put_input_stream(payload, {NetId{id}, Epoch::first},
                                   detail::catalog_of(schema).inputs[0], alternating, ticks);
    }
    protocol::put_end_of_inputs(payload);
    detail::host_of(pair.client).session.send(payload, 0);
    pair.update_server();
    EXPECT_GT(reads, 0U);
    EXPECT_LE(reads, 10 * ticks / 2);
    EXPECT_GT(pair.server.statistics(pair.client.id())->inputs.excess, 0U);
}

} // namespace
} // namespace entangle::test
