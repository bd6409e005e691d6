// Clients of an older or a newer patch than their server's.

#include "support/saves.hpp"

namespace entangle::test {
namespace {

struct Vitals {
    int points = 0;
    int armour = 25;
    int pin = 0;
};
struct Steering {
    std::int8_t run = 0;
    std::uint8_t gear = 1;
};
struct Shout {
    int number = 0;
    int volume = 11;
};

/// Patch 2 has another tick rate and precision, adds to each kind of type, and hides `Bounty`.
Schema game_at(int patch) {
    return schema_of([&](SchemaBuilder& types) {
        const bool is_new = patch == 2;
        types.tick_rate(is_new ? 30 : 60);
        types.component<Position>(1, "Position")
            .field("value", &Position::value, precision(is_new ? 0.002F : 0.01F))
            .predicted()
            .interpolated();
        auto vitals = types.component<Vitals>(2, "Vitals");
        auto steering = types.input<Steering>(1, "Steering");
        auto shout = types.message<Shout>(1, "Shout");
        auto bounty = types.component<Bounty>(3, "Bounty").field("gold", &Bounty::gold);
        auto crate = types.archetype(Kind::crate, "Crate").updates<Vitals>().may_have<Bounty>();
        types.archetype(Kind::pawn, "Pawn").updates<Position>();
        if (is_new) {
            vitals.field("armour", &Vitals::armour)
                .field("life", &Vitals::points)
                .formerly("points");
            steering.field("gear", &Steering::gear, range(1, 3));
            shout.field("volume", &Shout::volume);
            bounty.owner_only();
            types.message<Chat>(2, "Chat").field("number", &Words::number);
            types.component<Skin>(4, "Skin").field("number", &Skin::number);
            crate.updates<Skin>();
            types.archetype(Kind::extra, "Dragon").updates<Vitals>();
        } else {
            vitals.field("points", &Vitals::points, range(0, 100));
        }
        steering.field("run", &Steering::run, range(-1, 1));
        shout.field("number", &Shout::number);
    });
}

void steer(Step& step) {
    for (auto [pawn, position, steering] : step.view<Position, Steering>().each()) {
        position.value.x += 1.37F * static_cast<float>(steering.run * steering.gear) * step.dt();
    }
}

/// A server of one patch, and a client of the other on a bad link.
struct Mixed {
    explicit Mixed(int server_patch, LinkFaults faults = typical_link())
        : match{tolerant(), game_at(server_patch)},
          guest{match.connect(std::move(faults), {}, game_at(3 - server_patch))} {
        match.systems = guest.player.systems = steer;
        EXPECT_TRUE(match.run_until([&] { return guest.client.state() == ClientState::playing; }));
    }

    Match match;
    Guest& guest;
};

TEST(MixedClients, TheServerDecidesByTheHash) {
    const std::uint64_t allowed = game_at(1).hash();
    Match match{{.allows_schema = [&](std::uint64_t hash) { return hash == allowed; }}, game_at(2)};
    const Guest& current = match.connect();
    const Guest& older = match.connect({}, {}, game_at(1));
    const Guest& stranger = match.connect({}, {}, game_schema());
    match.run(30);
    EXPECT_EQ(current.client.state(), ClientState::playing);
    EXPECT_EQ(older.client.state(), ClientState::playing);
    EXPECT_EQ(older.client.tick_rate(), 30U);
    EXPECT_THAT(current.client.losses(), IsEmpty());
    EXPECT_TRUE(stranger.events.ended(Cause::schema_mismatch, "the schemas differ"));
}

TEST(MixedClients, AnOlderOneGetsWhatItKnowsAndIsToldOfTheRest) {
    Mixed game{2};
    const entt::entity crate = make(game.match.server, Kind::crate, Vitals{60, 5}, Skin{3});
    const entt::entity tough = make(game.match.server, Kind::crate, Vitals{500});
    const entt::entity dragon = make(game.match.server, Kind::extra);
    game.match.run(30);
    game.match.registry.get<Vitals>(crate).points = 61;
    game.match.run(30);

    EXPECT_EQ(game.guest.get<Vitals>(crate).points, 61);
    EXPECT_EQ(game.guest.get<Vitals>(crate).armour, 25);
    EXPECT_EQ(game.guest.get<Vitals>(tough).points, 100);
    EXPECT_FALSE(game.guest.holds<Skin>(crate) || game.guest.has(dragon));
    std::vector<std::string> names;
    for (const Loss& loss : game.guest.client.losses()) {
        names.push_back(loss.name);
    }
    EXPECT_THAT(names, UnorderedElementsAre("Vitals.armour", "Vitals.life", "Skin", "Dragon",
                                            "Shout.volume", "Chat"));
}

TEST(MixedClients, ANewerOneHasDefaultsThatItMayChange) {
    Mixed game{1};
    const entt::entity crate = make(game.match.server, Kind::crate, Vitals{60, 5});
    game.match.run(40);
    EXPECT_EQ(game.guest.get<Vitals>(crate).armour, 25);
    EXPECT_EQ(game.guest.get<Skin>(crate).number, 0);

    game.guest.get<Vitals>(crate).armour = game.guest.get<Skin>(crate).number = 7;
    game.match.registry.get<Vitals>(crate).points = 61;
    game.match.run(40);
    EXPECT_EQ(game.guest.get<Vitals>(crate).points, 61);
    EXPECT_EQ(game.guest.get<Vitals>(crate).armour, 7);
    EXPECT_EQ(game.guest.get<Skin>(crate).number, 7);
}

TEST(MixedClients, EitherPredictsWithoutARollback) {
    for (const int patch : {1, 2}) {
        Mixed game{patch, LinkFaults::symmetric(100ms)};
        const entt::entity pawn = make(game.match.server, Kind::pawn, Owner{game.guest.id()});
        game.match.run(30);
        const entt::entity copy = game.guest.copy_of(pawn);
        ASSERT_TRUE(game.guest.client.set_input(copy, Steering{}));
        game.match.run(180);
        const std::uint64_t rollbacks = game.guest.rollbacks();
        ASSERT_TRUE(game.guest.client.set_input(copy, Steering{.run = 1}));
        game.match.run(100);
        EXPECT_GT(game.guest.get<Position>(pawn).value.x, game.match.x(pawn)) << patch;
        EXPECT_GT(game.match.x(pawn), 1.5F) << patch;
        EXPECT_EQ(game.guest.rollbacks(), rollbacks) << patch;
    }
}

TEST(MixedClients, MessagesCrossInBothDirectionsWithDefaults) {
    for (const int patch : {1, 2}) {
        Mixed game{patch};
        std::vector<std::pair<int, int>> heard;
        const auto listen = [&](std::span<const Event> events) {
            for (const Event& event : events) {
                if (const auto shout = event.message<Shout>()) {
                    heard.emplace_back(shout->number, shout->volume);
                }
            }
        };
        game.match.after_update = [&] { listen(game.match.server.events()); };
        game.guest.watch = [&] { listen(game.guest.client.events()); };
        if (patch == 2) {
            ASSERT_TRUE(game.match.server.send(game.guest.id(), Chat{{1}}));
        } else {
            EXPECT_TRUE(fails(game.guest.client.send(Chat{}), Cause::schema_mismatch, "Chat"));
        }
        ASSERT_TRUE(game.match.server.send(game.guest.id(), Shout{2, 99}));
        ASSERT_TRUE(game.guest.client.send(Shout{3, 99}));
        game.match.run(60);
        EXPECT_THAT(heard, UnorderedElementsAre(std::pair{2, 11}, std::pair{3, 11})) << patch;
    }
}

TEST(MixedClients, TheServersSchemaAloneSaysWhoGetsAValue) {
    Mixed game{2};
    const entt::entity own =
        make(game.match.server, Kind::crate, Bounty{5}, Owner{game.guest.id()});
    const entt::entity other = make(game.match.server, Kind::crate, Bounty{6});
    const entt::entity hidden = make(game.match.server, Kind::crate, OwnerOnly{});
    game.match.run(40);
    EXPECT_EQ(game.guest.get<Bounty>(own).gold, 5);
    EXPECT_TRUE(game.guest.has(other) && !game.guest.holds<Bounty>(other));
    EXPECT_FALSE(game.guest.has(hidden));

    game.match.registry.remove<Owner>(own);
    game.match.run(40);
    EXPECT_FALSE(game.guest.holds<Bounty>(own));
}

TEST(MixedClients, AClientThatSendsWhatTheServerOnlySavesGetsNothing) {
    Match match{tolerant(), schema_of([](SchemaBuilder& types) {
                    types.component<Health>(1, "Health").field("points", &Health::points);
                    types.saved<Vitals>(2, "Vitals").field("pin", &Vitals::pin);
                    types.archetype(Kind::crate, "Crate").updates<Health>();
                })};
    const entt::entity crate = make(match.server, Kind::crate, Health{1}, Vitals{.pin = 1234});
    const Guest& guest =
        match.connect({}, {}, schema_of([](SchemaBuilder& types) {
                          types.component<Health>(1, "Health").field("points", &Health::points);
                          types.component<Vitals>(2, "Vitals").field("pin", &Vitals::pin);
                          types.archetype(Kind::crate, "Crate").updates<Health, Vitals>();
                      }));
    match.run(30);
    EXPECT_EQ(guest.health(crate), 1);
    EXPECT_EQ(guest.get<Vitals>(crate).pin, 0);
}

TEST(MixedClients, TheServerSendsThemWhatItSendsAnyOther) {
    Match match{tolerant(), game_at(2)};
    const Guest& current = match.connect();
    const Guest& older = match.connect({}, {}, game_at(1));
    const entt::entity dragon = make(match.server, Kind::extra);
    match.systems = [&](Step&) { ++match.registry.get<Vitals>(dragon).armour; };
    match.run(120);
    const std::uint64_t before = match.statistics(current).connection.bytes_sent;
    const std::uint64_t bytes = match.bytes_over(older, 60);
    EXPECT_EQ(match.statistics(current).connection.bytes_sent - before, bytes);
}

TEST(MixedClients, TheSchemaArrivesOverATerribleLinkOfSmallDatagrams) {
    Match match{tolerant(), game_schema(), 128};
    const entt::entity crate = match.crate(7);
    const Guest& guest = match.connect(terrible_link(), {}, game_schema([](SchemaBuilder& types) {
                                           types.message<Shield>(100, "Wave");
                                       }));
    ASSERT_TRUE(match.run_until([&] { return guest.has(crate); }));
    EXPECT_EQ(guest.health(crate), 7);
}

/// A client's way to whichever server is running.
struct Switchboard final : Transport {
    void connect() override { end->connect(); }
    void poll(Time now, TransportListener& listener) override { end->poll(now, listener); }
    void send(PeerId peer, Bytes datagram) override { end->send(peer, datagram); }
    void close(PeerId peer) override { end->close(peer); }
    [[nodiscard]] std::size_t max_datagram() const override { return 1200; }

    std::unique_ptr<Transport> end;
};

TEST(MixedClients, OneStaysThroughRestartsIntoAnotherPatchAndBack) {
    std::array<MemoryNetwork, 3> networks;
    Switchboard switchboard;
    switchboard.end = networks[0].client();
    entt::registry registry;
    Client client{registry, game_at(1), switchboard, {.on_warning = {}}};
    Time now{};
    Buffer world;
    for (int run = 0; MemoryNetwork & network : networks) {
        const int patch = 1 + run++ % 2;
        entt::registry served;
        Server server{served, game_at(patch), network.server(), tolerant()};
        const entt::entity pawn =
            world.empty() ? make(server, Kind::pawn) : must(server.load(world)).entities.at(0);
        const float start = served.get<Position>(pawn).value.x;
        switchboard.end = run > 1 ? network.client() : std::move(switchboard.end);
        for (int frame = 0; frame < 600; ++frame) {
            server.update(now += tick_length, steer);
            for (const ClientId id : server.clients()) {
                served.emplace_or_replace<Owner>(pawn, id);
            }
            if (const entt::entity own = client.find_own<Position>(); own != nobody) {
                static_cast<void>(client.set_input(own, Steering{.run = 1}));
            }
            client.update(now, steer);
            client.present(now);
        }
        EXPECT_EQ(client.tick_rate(), server.tick_rate());
        EXPECT_EQ(client.losses().empty(), patch == 1);
        const float x = served.get<Position>(pawn).value.x;
        EXPECT_GT(x, start + 5);
        EXPECT_NEAR(registry.get<Position>(client.resolve(server.ref(pawn))).value.x, x, 0.3);
        world = save_of(server);
    }
}

TEST(MixedClients, WhatAServerSentDoesNotOutliveAPatchThatIsTakenBack) {
    std::array<MemoryNetwork, 2> networks;
    Switchboard switchboard;
    switchboard.end = networks[0].client();
    entt::registry registry;
    Client client{registry, game_at(2), switchboard, {.on_warning = {}}};
    Time now{};
    for (int patch = 2; MemoryNetwork & network : networks) {
        entt::registry served;
        Server server{served, game_at(patch), network.server(), tolerant()};
        const NetRef crate = server.ref(make(server, Kind::crate, Vitals{.armour = 77}));
        switchboard.end = patch == 1 ? network.client() : std::move(switchboard.end);
        for (int frame = 0; frame < 400; ++frame) {
            server.update(now += tick_length);
            client.update(now);
        }
        EXPECT_EQ(registry.get<Vitals>(client.resolve(crate)).armour, patch-- == 2 ? 77 : 25);
    }
}

Schema crates_with(const std::function<void(ArchetypeBuilder)>& list) {
    return schema_of([&](SchemaBuilder& types) {
        types.component<Vitals>(2, "Vitals").field("armour", &Vitals::armour);
        list(types.archetype(Kind::crate, "Crate"));
    });
}

TEST(MixedClients, AComponentThatOnlyTheClientRequiresIsAlwaysThere) {
    Match match{tolerant(), crates_with([](auto crate) { crate.template may_have<Vitals>(); })};
    const entt::entity crate = make(match.server, Kind::crate);
    const Guest& guest =
        match.connect({}, {}, crates_with([](auto kind) { kind.template updates<Vitals>(); }));
    match.run(30);
    EXPECT_EQ(guest.get<Vitals>(crate).armour, 25);
    match.registry.emplace<Vitals>(crate).armour = 3;
    match.run(5);
    EXPECT_EQ(guest.get<Vitals>(crate).armour, 3);
    match.registry.remove<Vitals>(crate);
    match.run(5);
    EXPECT_EQ(guest.get<Vitals>(crate).armour, 25);
}

TEST(MixedClients, UpdatesOfWhatTheClientTakesOnlyAtSpawnAreALoss) {
    Match match{tolerant(), crates_with([](auto crate) { crate.template updates<Vitals>(); })};
    make(match.server, Kind::crate);
    const Guest& guest =
        match.connect({}, {}, crates_with([](auto kind) { kind.template at_spawn<Vitals>(); }));
    match.run(30);
    EXPECT_THAT(tally(guest.client.losses()), ElementsAre("Crate's Vitals x1"));
}

TEST(MixedClients, WhatAnInputLosesIsReported) {
    const auto steered = [](int patch) {
        return schema_of([=](SchemaBuilder& types) {
            auto input = types.input<Steering>(1, "Steering");
            input.field("run", &Steering::run, range(-patch, patch)).version(patch == 3 ? 2 : 1);
            if (patch > 1) {
                input.field("gear", &Steering::gear);
            }
            types.archetype(Kind::crate, "Crate");
        });
    };
    for (const int patch : {2, 3}) {
        Match match{tolerant(), steered(1)};
        Guest& guest = match.connect({}, {}, steered(patch));
        match.run(30);
        const entt::entity crate = make(match.server, Kind::crate, Owner{guest.id()});
        match.run(5);
        EXPECT_THAT(guest.client.losses(), IsEmpty());
        ASSERT_TRUE(guest.client.set_input(guest.copy_of(crate), Steering{.run = 2}));
        if (patch == 2) {
            EXPECT_THAT(tally(guest.client.losses()),
                        UnorderedElementsAre("Steering.run x1", "Steering.gear x1"));
        } else {
            EXPECT_EQ(guest.client.losses().at(0).message,
                      "Steering has another version on the server");
        }
    }
}

TEST(MixedClients, OneThatIsAdmittedHasJoinedLikeAnyOther) {
    ServerSettings settings = tolerant();
    settings.manual_admission = true;
    Match match{settings, game_schema()};
    const Guest& guest = match.connect(typical_link(), {}, game_schema([](SchemaBuilder& types) {
                                           types.message<Shield>(100, "Wave");
                                       }));
    match.run(60);
    const ClientId client = match.events.only(On::join_requested).client;
    ASSERT_TRUE(match.server.admit(client));
    ASSERT_TRUE(match.server.send(client, Chat{{7}}));
    match.run(120);
    EXPECT_THAT(guest.events.numbers(), ElementsAre(7));
}

/// A server's transport that reports a failure of the first connection when told to.
struct FailingEnd final : Transport, TransportListener {
    void connect() override {}
    void poll(Time now, TransportListener& listener) override {
        server = &listener;
        network.server().poll(now, *this);
        if (std::exchange(fails, false)) {
            listener.disconnected(first, {Cause::io_failure, "the network has changed"});
        }
    }
    void send(PeerId peer, Bytes datagram) override { network.server().send(peer, datagram); }
    void close(PeerId peer) override { network.server().close(peer); }
    [[nodiscard]] std::size_t max_datagram() const override { return 1200; }
    void connected(PeerId peer) override { server->connected(first = peer); }
    void received(PeerId peer, Bytes datagram) override { server->received(peer, datagram); }
    void disconnected(PeerId peer, const Error& why) override { server->disconnected(peer, why); }

    MemoryNetwork network;
    TransportListener* server = nullptr;
    PeerId first{};
    bool fails = false;
};

TEST(MixedClients, OneThatIsCutOffBeforeItHasTheSchemaIsNotWaitedFor) {
    FailingEnd failing;
    const auto end = failing.network.client();
    entt::registry registry;
    Client client{registry, game_at(1), *end};
    entt::registry served;
    Server server{served, game_at(2), failing, tolerant()};
    Time now{};
    for (; server.clients().empty() && now < Time{1s}; now += tick_length) {
        client.update(now);
        server.update(now);
    }
    ASSERT_EQ(server.clients().size(), 1U);
    failing.fails = true;
    server.update(now);
    EXPECT_THAT(server.clients(), IsEmpty());
}

TEST(MixedClients, OneOfAnotherGameOrPastItsLimitLeavesWithTheCause) {
    Match match{tolerant(), game_at(2)};
    const Guest& frugal = match.connect({}, {.limits = {.max_schema_bytes = 100}}, game_at(1));
    const Guest& chess = match.connect(
        {}, {}, schema_of([](SchemaBuilder& types) { types.component<Shield>(2, "Rank"); }));
    match.run(600);
    EXPECT_TRUE(frugal.events.ended(Cause::limit_exceeded, "ClientLimits::max_schema_bytes"));
    EXPECT_TRUE(chess.events.ended(Cause::schema_mismatch, "no type in common"));
    EXPECT_THAT(match.server.clients(), IsEmpty());
}

} // namespace
} // namespace entangle::test
