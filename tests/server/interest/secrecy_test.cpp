#include "support/match.hpp"
#include "support/pair.hpp"

namespace entangle::test {
namespace {

/// Two clients among the same crowd. The tests compare all that the outsider is sent between runs.
struct Secrecy : Match {
    explicit Secrecy(std::size_t budget = 0)
        : Match{{.budget = budget,
                 .interest = {.predicate = [this](ClientId client, entt::entity entity) {
                     return client == insider.id() || !registry.all_of<Trail>(entity);
                 }}}} {
        EXPECT_TRUE(server.join_room(insider.id(), vault));
        camera(insider, 0, 10'000);
    }

    void let_in() {
        outsider = &connect();
        outsider->downlink().script = [this](Time, Bytes datagram) {
            // The handshake holds a random secret.
            if ((datagram.front() & std::byte{1}) == std::byte{0}) {
                heard.emplace_back(datagram.begin(), datagram.end());
            }
            return Duration{};
        };
        eye = camera(*outsider, 0, 500);
        after_update = [this] { registry.get<Viewpoint>(eye).client = server.clients().back(); };
        ASSERT_TRUE(run_until([&] { return server.clients().size() == 2; }));
        run(2);
        // It comes last, as entities that come into view together do so in the order of the grid's
        // cells, which hidden neighbours can change.
        for (int count = 0; count < 100; ++count) {
            set_speed(place(static_cast<float>(count)), static_cast<float>(count % 7));
        }
    }

    /// Entities that each rule hides from the outsider.
    std::vector<entt::entity> make_secrets() {
        const entt::entity far = place(5000);
        return {far,
                make(server, Kind::mover, Rooms{{vault}}),
                make(server, Kind::mover, Owner{insider.id()}, OwnerOnly{}),
                make(server, Kind::mover, Trail{}),
                make(server, Kind::mover, Parent{far}),
                make(server, Kind::mover, Group{far})};
    }

    void stir(entt::entity secret) {
        health(secret) += 3;
        x(secret) += 1;
        if (health(secret) % 5 == 0) {
            registry.emplace_or_replace<Target>(secret, crate_in_view);
            server.teleport(secret);
        }
        EXPECT_TRUE(server.send(Recipients::observers_of(secret), Chat{{1, "psst", secret}}));
    }

    static constexpr RoomId vault{1};
    Guest& insider = join();
    entt::entity crate_in_view = make(server, Kind::crate, Owner{insider.id()}, Ammo{});
    Guest* outsider = nullptr;
    entt::entity eye = nobody;
    Datagrams heard;
};

TEST(Secrets, ChangeNoBitOfWhatAClientIsSent) {
    const auto traffic = [](std::size_t budget, bool with_secrets) {
        Secrecy match{budget};
        for (int round = 0; round < 3; ++round) {
            // Both runs use up the same ids.
            std::vector<entt::entity> secrets = match.make_secrets();
            if (!with_secrets) {
                match.registry.destroy(secrets.begin(), secrets.end());
                secrets.clear();
            }
            if (round == 0) {
                match.let_in();
            }
            for (int tick = 0; tick < 30; ++tick) {
                for (const entt::entity secret : secrets) {
                    match.stir(secret);
                }
                const entt::entity about = with_secrets ? secrets.front() : nobody;
                EXPECT_TRUE(match.server.send(Recipients::all(), Chat{{tick, "", about}}));
                match.run();
            }
            for (const entt::entity secret : secrets) {
                EXPECT_TRUE(match.server.sees(match.insider.id(), secret));
                match.server.despawn(secret);
            }
            match.run(5);
        }
        EXPECT_EQ(match.outsider->count(Kind::mover), 100U);
        return match.heard;
    };
    for (const std::size_t budget : {0U, 128U}) {
        EXPECT_TRUE(traffic(budget, true) == traffic(budget, false)) << budget;
    }
}

TEST(Secrets, AReferenceTellsNothingOfTheHiddenEntityThatItNames) {
    const auto traffic = [](std::size_t which, bool lively) {
        Secrecy match;
        const entt::entity secret = match.make_secrets().at(which);
        match.registry.emplace<Target>(match.crate_in_view, secret);
        match.let_in();
        for (int tick = 0; tick < 30; ++tick) {
            if (tick == 15) {
                match.registry.emplace<Leash>(match.crate_in_view, secret);
            }
            if (lively) {
                match.stir(secret);
            }
            match.run();
        }
        EXPECT_EQ(match.outsider->get<Target>(match.crate_in_view).entity, nobody);
        return match.heard;
    };
    const Datagrams first = traffic(0, false);
    for (std::size_t which = 1; which < 6; ++which) {
        EXPECT_TRUE(traffic(which, true) == first) << which;
    }
}

TEST(Secrets, TheValuesOfAnOwnerOnlyComponentChangeNoBitEither) {
    const auto traffic = [](int rounds_a_tick) {
        Secrecy match;
        match.let_in();
        for (int tick = 0; tick < 30; ++tick) {
            match.registry.get<Ammo>(match.crate_in_view).rounds += rounds_a_tick;
            match.health(match.crate_in_view) = tick / 10;
            match.run();
        }
        EXPECT_EQ(match.outsider->health(match.crate_in_view), 2);
        return match.heard;
    };
    EXPECT_TRUE(traffic(0) == traffic(77));
}

TEST(Secrets, TheWorldChangesNoBitOfWhatAClientIsSentBeforeItIsAdmitted) {
    const auto traffic = [](int crates) {
        Pair pair{{.manual_admission = true}};
        for (int count = 0; count < crates; ++count) {
            make(pair.server, Kind::crate);
            EXPECT_TRUE(pair.server.send(Recipients::all(), Chat{}));
            pair.run();
        }
        pair.run(60 - crates);
        EXPECT_EQ(pair.events.count(On::join_requested), 1U);
        return pair.tap.incoming;
    };
    EXPECT_EQ(traffic(50), traffic(0));
}

} // namespace
} // namespace entangle::test
