// The game's listeners change the registry while the library is writing to it.

#include "support/match.hpp"

namespace entangle::test {
namespace {

/// Calls `act(entity, is_removal)` for each signal of the given types, but not from inside itself.
class Listener {
public:
    using Act = std::function<void(entt::entity, bool)>;

    template <typename... Types>
    Listener(entt::registry& registry, entt::type_list<Types...> /*types*/, Act act)
        : act_{std::move(act)} {
        (connections_.emplace_back(
             registry.on_construct<Types>().template connect<&Listener::hear<false>>(*this)),
         ...);
        (connections_.emplace_back(
             registry.on_destroy<Types>().template connect<&Listener::hear<true>>(*this)),
         ...);
    }

private:
    template <bool IsRemoval>
    void hear(entt::entity entity) {
        if (!std::exchange(acting_, true)) {
            act_(entity, IsRemoval);
            acting_ = false;
        }
    }

    Act act_;
    bool acting_ = false;
    std::vector<entt::scoped_connection> connections_;
};

using EveryType =
    entt::type_list<entt::entity, Identity, Authority, AutonomousProxy, SimulatedProxy, Active,
                    Despawning, OutOfView, Owner, Expiry, Replicated, Parent, Position, Velocity,
                    Health, Shield, Target, Controls, Presented<Position>, Presented<Parent>>;

std::vector<entt::entity> all_known(const entt::registry& registry) {
    const auto known = registry.view<Identity>();
    return {known.begin(), known.end()};
}

/// Spawns, predicts, reshapes, freezes and ends entities, whatever has become of them meanwhile.
void play_everything(Match& match, const Guest& guest) {
    const auto spawn = [&](Kind kind, const auto&... components) {
        const Result<entt::entity> made = match.server.spawn_now(kind, components...);
        return made ? *made : nobody;
    };
    const auto change = [&](entt::entity entity, const auto& component) {
        if (match.registry.valid(entity)) {
            detail::put({match.registry, entity}, component);
        }
    };
    const entt::entity pawn = spawn(Kind::pawn, Owner{guest.id()}, Viewpoint{guest.id(), 50});
    const entt::entity ball = spawn(Kind::ball, Velocity{{1, 0, 0}});
    const entt::entity statue = spawn(Kind::statue, Shield{});
    const entt::entity mover = spawn(Kind::mover, Parent{ball}, Target{statue});
    match.server.spawn_prefab([](Prefab& prefab) {
        prefab.add(Kind::mover, Parent{prefab.add(Kind::mover)}, Velocity{});
    });
    static_cast<void>(match.server.set_input(ball, Controls{.run = 1}));
    match.run(8);
    static_cast<void>(guest.client.predict(guest.copy_of(ball)));
    static_cast<void>(guest.client.set_input(guest.copy_of(pawn), Controls{.run = 1, .fire = 1}));
    match.run(3);
    static_cast<void>(guest.client.set_input(guest.copy_of(pawn), Controls{}));
    change(mover, Velocity{});
    change(mover, Owner{guest.id()});
    change(statue, Position{{500, 0, 0}});
    change(ball, Position{{9, 0, 0}});
    match.run(8);
    change(statue, Position{});
    change(pawn, Owner{});
    match.server.despawn(mover);
    match.server.despawn(ball);
    match.run(12);
}

void note_in(entt::sparse_set& heard, entt::entity entity) {
    if (!heard.contains(entity)) {
        heard.push(entity);
    }
}

enum class Side : std::uint8_t { server, client };
using Mischief = std::function<void(World&, entt::entity cause, bool is_removal)>;

/// Plays once for each signal that the side gets, with the mischief done at that one.
void at_every_signal(Side side, const Mischief& mischief) {
    int chosen = 0;
    for (int heard = 1; chosen < heard; ++chosen) {
        SCOPED_TRACE(chosen);
        Match match{{.on_warning = {}}};
        const Guest& guest = match.join(LinkFaults::symmetric(40ms), {.on_warning = {}});
        World& world = side == Side::server ? static_cast<World&>(match.server) : guest.client;
        heard = 0;
        {
            const Listener listener{world.registry(), EveryType{},
                                    [&](entt::entity cause, bool is_removal) {
                                        if (heard++ == chosen) {
                                            mischief(world, cause, is_removal);
                                        }
                                    }};
            play_everything(match, guest);
        }
        // A client that has destroyed copies lacks them until they are replaced.
        for (const entt::entity entity : all_known(match.registry)) {
            match.server.despawn(entity);
        }
        match.camera(guest, 0, 10);
        match.place(1);
        ASSERT_TRUE(match.catch_up());
        ASSERT_EQ(guest.registry.view<Identity>(entt::exclude<OutOfView>).size_hint(),
                  1 + guest.registry.view<OutOfView>().size());
        for (const auto [id, storage] : world.registry().storage()) {
            ASSERT_TRUE(std::ranges::all_of(
                storage, [&](entt::entity entity) { return world.registry().valid(entity); }));
        }
    }
    EXPECT_GT(chosen, 40);
}

class Listeners : public ::testing::TestWithParam<Side> {};

TEST_P(Listeners, MayDestroyAllOtherEntitiesAndMakeNewOnes) {
    at_every_signal(GetParam(), [](World& world, entt::entity cause, bool /*is_removal*/) {
        for (const entt::entity entity : all_known(world.registry())) {
            if (entity != cause) {
                world.registry().destroy(entity);
                world.registry().emplace<Trail>(world.registry().create());
            }
        }
    });
}

TEST_P(Listeners, MayDestroyAnEntityThatIsGettingAComponent) {
    at_every_signal(GetParam(), [](World& world, entt::entity cause, bool is_removal) {
        if (!is_removal) {
            world.registry().destroy(cause);
        }
    });
}

TEST_P(Listeners, MayCallTheLibrary) {
    const bool on_client = GetParam() == Side::client;
    at_every_signal(GetParam(), [&](World& world, entt::entity cause, bool /*is_removal*/) {
        static_cast<void>(world.spawn_now(Kind::decal));
        for (const entt::entity entity : all_known(world.registry())) {
            if (entity == cause) {
                continue;
            }
            if (on_client) {
                static_cast<void>(static_cast<Client&>(world).predict(entity));
                static_cast<void>(static_cast<Client&>(world).set_input(entity, Controls{}));
            } else {
                static_cast<void>(static_cast<Server&>(world).set_input(entity, Controls{}));
            }
        }
        if (on_client) {
            static_cast<Client&>(world).set_smoothing({.prediction = false});
        }
        world.despawn(world.spawn(Kind::decal).value());
        for (const entt::entity decal : world.entities(Kind::decal)) {
            world.despawn(decal);
        }
    });
}

INSTANTIATE_TEST_SUITE_P(OnEitherSide, Listeners, ::testing::Values(Side::server, Side::client));

TEST(Listener, ThatShowsACopyMayDestroyAnotherOfTheSameTick) {
    Match match;
    const Guest& guest = match.join({}, {.on_warning = {}});
    match.camera(guest, 0, 100);
    std::size_t shown = 0;
    const Listener listener{guest.registry, entt::type_list<Presented<Position>>{},
                            [&](entt::entity cause, bool /*is_removal*/) {
                                ++shown;
                                for (const entt::entity other : all_known(guest.registry)) {
                                    if (other != cause) {
                                        guest.registry.destroy(other);
                                    }
                                }
                            }};
    for (int count = 0; count < 8; ++count) {
        match.place(1);
    }
    match.run(60);
    EXPECT_EQ(shown, 1U);
    EXPECT_EQ(guest.registry.view<Presented<Position>>().size(), 1U);
}

TEST(Listener, ThatAddsAComponentFirstDoesNotHideTheServersValue) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity crate = match.crate();
    ASSERT_TRUE(match.catch_up());
    const Listener listener{guest.registry, entt::type_list<Label>{},
                            [&](entt::entity entity, bool /*is_removal*/) {
                                static_cast<void>(guest.registry.get_or_emplace<Bounty>(entity, 7));
                            }};
    match.registry.emplace<Label>(crate, "wanted");
    match.registry.emplace<Bounty>(crate, 0);
    match.run(10);
    EXPECT_EQ(guest.get<Bounty>(crate).gold, 0);
}

TEST(Listener, ThatDestroysANewEntityFailsItsSpawn) {
    Match match;
    const Listener listener{match.registry, entt::type_list<Active>{},
                            [&](entt::entity entity, bool) { match.registry.destroy(entity); }};
    EXPECT_TRUE(fails(match.server.spawn_now(Kind::crate), Cause::recipe_failed, "Crate"));
}

TEST(OnUpdate, IsRaisedOnAClientForTheServersChangesOnlyIfAskedFor) {
    struct Heard {
        void note(entt::registry& registry, entt::entity entity) {
            points.push_back(registry.get<Health>(entity).points);
        }
        void count() { ++labels; }

        std::vector<int> points;
        int labels = 0;
    };
    for (const bool asked : {false, true}) {
        Heard heard;
        Match match;
        const Guest& guest = match.join({}, {.signal_updates = asked});
        guest.registry.on_update<Health>().connect<&Heard::note>(heard);
        guest.registry.on_update<Label>().connect<&Heard::count>(heard);
        const entt::entity crate = make(match.server, Kind::crate, Health{1}, Label{"old"});
        ASSERT_TRUE(match.catch_up());
        match.health(crate) = 2;
        ASSERT_TRUE(match.catch_up());
        match.registry.get<Label>(crate).text = "new";
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(heard.points, asked ? std::vector{2} : std::vector<int>{});
        EXPECT_EQ(heard.labels, asked ? 1 : 0);
    }
}

TEST(Listener, HearsAnUpdateOfATagThatASpawnGivesAgain) {
    Match match;
    entt::sparse_set updated;
    const entt::scoped_connection connection =
        match.registry.on_update<Shield>().connect<&note_in>(updated);
    EXPECT_TRUE(updated.contains(make(match.server, Kind::crate, Shield{}, Shield{})));
}

TEST(Listener, HearsAnUpdateOfActiveWhenARollbackRewindsTheEntity) {
    Match match;
    Guest& guest = match.join(LinkFaults::symmetric(50ms));
    const entt::entity pawn = match.pawn(guest);
    guest.drive(pawn, {});
    match.run(30);
    const std::uint64_t before = guest.rollbacks();
    entt::sparse_set updated;
    const entt::scoped_connection connection =
        guest.registry.on_update<Active>().connect<&note_in>(updated);
    match.registry.get<Position>(pawn).value.x += 5;
    match.run(30);
    ASSERT_GT(guest.rollbacks(), before);
    EXPECT_TRUE(updated.contains(guest.copy_of(pawn)));
}

TEST(Listener, MayCallTheClientAboutACopyThatTheGameIsDestroying) {
    for (const bool by_smoothing : {false, true}) {
        Match match;
        const Guest& guest = match.join({}, {.on_warning = {}});
        const entt::entity copy = guest.copy_of(match.pawn(guest));
        bool predicts = true;
        const Listener listener{guest.registry, EveryType{}, [&](entt::entity entity, bool) {
                                    if (by_smoothing) {
                                        predicts = !predicts;
                                        guest.client.set_smoothing({.prediction = predicts});
                                    } else {
                                        static_cast<void>(guest.client.predict(entity, false));
                                    }
                                }};
        guest.registry.destroy(copy);
        for (const auto [id, storage] : guest.registry.storage()) {
            EXPECT_FALSE(storage.contains(copy));
        }
    }
}

TEST(Listener, MaySwitchPredictionWhileTheGameDestroysAPredictedSpawn) {
    Match match;
    Guest& guest = match.join(LinkFaults::symmetric(150ms), {.on_warning = {}});
    guest.drive(match.pawn(guest), {.fire = 1});
    match.run(3);
    const entt::entity rocket = *guest.client.entities(Kind::rocket).begin();
    ASSERT_TRUE(guest.registry.all_of<Presented<Position>>(rocket));
    const Listener listener{
        guest.registry, entt::type_list<Presented<Position>>{},
        [&](entt::entity, bool) { guest.client.set_smoothing({.prediction = false}); }};
    guest.registry.destroy(rocket);
    for (const auto [id, storage] : guest.registry.storage()) {
        EXPECT_FALSE(storage.contains(rocket));
    }
    match.run();
    EXPECT_TRUE(guest.registry.view<Active>().empty());
}

TEST(Listener, MaySwitchPredictionInARegistryThatAServerHasUsed) {
    std::array<entt::registry, 2> registries;
    MemoryNetwork network;
    static_cast<void>(Server{registries[1], game_schema(), network.server()});
    Server server{registries[0], game_schema(), network.server()};
    const std::unique_ptr<Transport> end = network.client();
    Client client{registries[1], game_schema(), *end, {.on_warning = {}}};
    for (int tick = 0; tick < 60; ++tick) {
        if (tick == 20 || tick == 21) {
            make(server, Kind::pawn, Owner{client.id()});
        }
        server.update(Time{tick * tick_length});
        client.update(Time{tick * tick_length}, play);
        client.present(Time{tick * tick_length});
    }
    const auto predicted = registries[1].view<Active>();
    ASSERT_EQ(predicted.size(), 2U);
    const Listener listener{
        registries[1], entt::type_list<Presented<Position>>{},
        [&](entt::entity, bool) { client.set_smoothing({.prediction = false}); }};
    registries[1].destroy(predicted.front());
    EXPECT_EQ(predicted.size(), 1U) << "the switch waits for the update";
    client.update(Time{60 * tick_length}, play);
    EXPECT_TRUE(predicted.empty());
}

} // namespace
} // namespace entangle::test
