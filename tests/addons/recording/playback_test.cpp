#include "addons/recording/support.hpp"

#include <random>

namespace entangle::test {
namespace {

struct PlayedRound {
    int number = 0;
};

Schema rich_schema() {
    return game_schema([](SchemaBuilder& types) {
        describe_everything(types);
        types.singleton<PlayedRound>(101, "Round").field("number", &PlayedRound::number);
    });
}

/// A match in which all that can happen to an entity keeps happening.
struct BusyMatch : Match {
    explicit BusyMatch(std::uint32_t ticks_per_send = 1)
        : Match{{.ticks_per_send = ticks_per_send, .start_tick = Tick{600}, .on_warning = {}},
                rich_schema()} {}

    int roll(std::size_t sides) { return static_cast<int>(random() % sides); }

    template <typename Component>
    void toggle(entt::entity entity, const Component& component) {
        if (roll(3) == 0) {
            registry.remove<Component>(entity);
        } else {
            detail::put({registry, entity}, component);
        }
    }

    void add() {
        const auto x = static_cast<float>(roll(60));
        const std::array<std::function<entt::entity()>, 5> makers{
            [&] { return crate(); }, [&] { return place(x); },
            [&] { return place(x, Kind::statue); }, [&] { return make(server, Kind{100}); },
            [&] {
                const entt::entity marked = registry.create();
                registry.emplace<Replicated>(marked);
                return marked;
            }};
        cast.push_back(makers.at(random() % makers.size())());
    }

    void disturb(entt::entity entity, entt::entity other) {
        const int number = roll(1000);
        const std::array<std::function<void()>, 13> deeds{
            [&] { toggle(entity, Health{number}); },
            [&] { toggle(entity, Label{noise(random() % 20, static_cast<unsigned>(number))}); },
            [&] { toggle(entity, Shield{}); },
            [&] { toggle(entity, Target{other}); },
            [&] { toggle(entity, Leash{other}); },
            [&] { toggle(entity, Ammo{number}); },
            [&] { toggle(entity, Bounty{number}); },
            [&] { toggle(entity, Skin{number}); },
            [&] { toggle(entity, Owner{static_cast<ClientId>(1 + number % 2)}); },
            [&] { set_speed(entity, static_cast<float>(number % 61 - 30)); },
            [&] { registry.emplace_or_replace<Everything>(entity, sample(number, other)); },
            [&] { server.teleport(entity); },
            [&] { toggle(entity, Replicated{}); }};
        deeds.at(random() % deeds.size())();
    }

    void stir() {
        server.singleton<PlayedRound>()->number += roll(2);
        while (cast.size() < 20) {
            add();
        }
        for (int deed = 0; deed < 6; ++deed) {
            disturb(cast[random() % cast.size()], cast[random() % cast.size()]);
        }
        if (roll(6) == 0) {
            std::swap(cast[random() % cast.size()], cast.back());
            registry.destroy(cast.back());
            cast.pop_back();
        }
        run();
    }

    std::mt19937 random{7};
    std::vector<entt::entity> cast;
};

using Film = std::map<Tick, Picture>;

/// Plays from the start, and returns what the client had after each snapshot.
Film film_of(PlaybackClient& watcher, bool with_once = true) {
    Film film;
    watcher.playback->seek(Tick{});
    watcher.watch = [&] {
        if (!watcher.playback->seeking() &&
            watcher.client.server_tick() <= watcher.playback->last_tick()) {
            film[watcher.client.server_tick()] = picture_of(watcher.client, with_once);
        }
    };
    watcher.run_to_end();
    watcher.watch = {};
    return film;
}

void expect_same(const Film& played, const Film& live) {
    for (const auto& [tick, picture] : live) {
        ASSERT_TRUE(played.contains(tick)) << static_cast<int>(tick);
        ASSERT_EQ(played.at(tick), picture) << static_cast<int>(tick);
    }
}

void expect_seeks_to_match(PlaybackClient& watcher, const Film& film) {
    std::vector<Tick> ticks;
    for (const auto& [tick, picture] : film) {
        ticks.push_back(tick);
    }
    std::ranges::shuffle(ticks, std::mt19937{1});
    ticks.resize(50);
    ticks.insert(ticks.end(), {film.rbegin()->first, film.begin()->first});
    for (const Tick tick : ticks) {
        watcher.seek(tick);
        ASSERT_EQ(watcher.playback->tick(), tick);
        ASSERT_EQ(watcher.client.server_tick(), tick);
        ASSERT_EQ(picture_of(watcher.client), film.at(tick)) << static_cast<int>(tick);
    }
}

class ServerPlayback : public ::testing::TestWithParam<std::uint32_t> {
protected:
    ServerPlayback() {
        BusyMatch match{GetParam()};
        for (int tick = 0; tick < 30; ++tick) {
            match.stir();
        }
        const Recorder recorder =
            must(Recorder::start(match.server, file.path, {.keyframe_interval = 700ms}));
        for (int tick = 0; tick < 240; ++tick) {
            match.stir();
            if ((match.server.tick() - Tick{600}) % GetParam() == 0) {
                live[match.server.tick()] = picture_of(match.server);
            }
        }
    }

    ScratchFile file;
    Film live;
};

INSTANTIATE_TEST_SUITE_P(TicksPerSend, ServerPlayback, ::testing::Values(1U, 3U));

TEST_P(ServerPlayback, EqualsTheLiveRunAtEveryTickHiddenStateIncluded) {
    PlaybackClient watcher{file.path, rich_schema()};
    EXPECT_EQ(watcher.playback->first_tick(), live.begin()->first);
    EXPECT_EQ(watcher.playback->last_tick(), live.rbegin()->first);
    expect_same(film_of(watcher, false), live);
    EXPECT_TRUE(watcher.playback->status());
    EXPECT_EQ(watcher.playback->recorded_by(), ClientId::none);
    EXPECT_GT(watcher.client.id(), ClientId{2});
    EXPECT_EQ(watcher.client.statistics().connection.datagrams_malformed, 0U);
}

TEST_P(ServerPlayback, ASeekEitherWayEqualsPlayingThrough) {
    PlaybackClient watcher{file.path, rich_schema()};
    const Film through = film_of(watcher);
    expect_seeks_to_match(watcher, through);
    watcher.playback->set_paused(true);
    expect_seeks_to_match(watcher, through);

    watcher.playback->set_paused(false);
    EXPECT_EQ(film_of(watcher), through);
}

TEST(ClientPlayback, EqualsWhatTheClientHadAtEveryTickThatItReceived) {
    BusyMatch match;
    Guest& guest = match.join(LinkFaults::symmetric(100ms, 0.2));
    match.set_speed(match.camera(guest, 0, 15), 10);
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(guest.client, file.path, {.keyframe_interval = 1s}));
    Film live;
    for (int tick = 0; tick < 360; ++tick) {
        match.stir();
        live[guest.client.server_tick()] = picture_of(guest.client);
    }
    ASSERT_TRUE(recorder.finish());
    ASSERT_FALSE(guest.registry.view<OutOfView>().empty());

    PlaybackClient watcher{file.path, rich_schema()};
    const Film through = film_of(watcher);
    expect_same(through, live);
    EXPECT_LE(through.size(), live.size() + 1) << "snapshots that were lost are not made up";
    EXPECT_EQ(watcher.playback->recorded_by(), guest.id());
    for (const On kind : {On::left_view, On::despawned, On::returned}) {
        EXPECT_EQ(watcher.events.count(kind) > 0, guest.events.count(kind) > 0);
    }
    expect_seeks_to_match(watcher, through);
}

TEST(ClientPlayback, EndsAsTheClientDidAfterATerribleLink) {
    BusyMatch match;
    Guest& guest = match.connect(terrible_link());
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(guest.client, file.path));
    for (int tick = 0; tick < 300; ++tick) {
        match.stir();
    }
    ASSERT_TRUE(recorder.finish());

    PlaybackClient watcher{file.path, rich_schema()};
    watcher.run_to_end();
    EXPECT_GT(picture_of(guest.client).size(), 5U);
    EXPECT_EQ(picture_of(watcher.client), picture_of(guest.client));
}

/// Four seconds of a mover that goes a metre a tick, and jumps back to 0 at tick 120.
class Remote : public ::testing::Test {
protected:
    Remote() {
        Match match;
        const entt::entity entity = match.place(0);
        mover = match.server.ref(entity);
        match.set_speed(entity, 60);
        const Recorder recorder = must(Recorder::start(match.server, file.path));
        for (int tick = 1; tick <= 240; ++tick) {
            if (tick == 120) {
                match.x(entity) = -1;
                match.server.teleport(entity);
            }
            EXPECT_TRUE(match.server.send(Recipients::all(), Chat{{tick, "hello", entity}}));
            match.run();
        }
    }

    ScratchFile file;
    NetRef mover;
};

TEST_F(Remote, APauseHoldsThePictureForAsLongAsItLasts) {
    PlaybackClient watcher{file.path};
    watcher.seek(Tick{50});
    watcher.run(10);
    watcher.playback->set_paused(true);
    const std::optional<float> shown = watcher.shown_x(mover);
    watcher.events.clear();
    watcher.run(600);
    EXPECT_EQ(watcher.playback->tick(), Tick{60});
    EXPECT_EQ(watcher.shown_x(mover), shown);
    EXPECT_THAT(watcher.events.kinds(), IsEmpty());

    watcher.playback->set_paused(false);
    watcher.run(10);
    EXPECT_NEAR(watcher.shown_x(mover).value(), shown.value() + 10, 0.05);
}

TEST_F(Remote, TheSpeedScalesTimeAndTheViewStaysSmooth) {
    PlaybackClient watcher{file.path};
    watcher.seek(Tick{10});
    for (const float speed : {0.25F, 4.0F, 1.0F}) {
        watcher.playback->set_speed(speed);
        const Tick start = watcher.playback->tick();
        for (int frame = 0; frame < 16; ++frame) {
            const float before = watcher.shown_x(mover).value();
            watcher.run();
            EXPECT_NEAR(watcher.shown_x(mover).value() - before, speed, 0.35 * speed);
        }
        EXPECT_EQ(watcher.playback->tick() - start, 16 * speed);
    }
    watcher.playback->set_speed(std::nan(""));
    EXPECT_EQ(watcher.playback->speed(), 1.0 / 64);
}

TEST_F(Remote, ASeekInAPauseShowsThatMoment) {
    PlaybackClient watcher{file.path};
    watcher.playback->set_paused(true);
    for (const int tick : {100, 1, 30}) {
        watcher.seek(Tick{tick});
        EXPECT_NEAR(watcher.shown_x(mover).value(), static_cast<float>(tick), 1.2);
    }
}

TEST_F(Remote, SeeksInQuickSuccessionEndAtTheLast) {
    PlaybackClient watcher{file.path};
    for (int updates = 0; updates < 12; ++updates) {
        watcher.playback->seek(Tick{200 - updates});
        watcher.run(updates);
    }
    watcher.seek(Tick{1'000'000});
    EXPECT_EQ(watcher.client.server_tick(), Tick{240});
}

TEST_F(Remote, ATeleportIsNotGlidedOver) {
    PlaybackClient watcher{file.path};
    watcher.seek(Tick{115});
    watcher.playback->set_speed(0.125);
    for (int frame = 0; frame < 80; ++frame) {
        watcher.run();
        EXPECT_GT(std::abs(watcher.shown_x(mover).value() - 60), 50);
    }
    EXPECT_LT(watcher.shown_x(mover).value(), 10);
}

TEST_F(Remote, MessagesComeOnceEachFromTheTickSought) {
    PlaybackClient watcher{file.path};
    for (const int from : {1, 200}) {
        watcher.events.clear();
        watcher.seek(Tick{from});
        watcher.run_to_end();
        std::vector<int> expected(static_cast<std::size_t>(241 - from));
        std::iota(expected.begin(), expected.end(), from);
        EXPECT_EQ(watcher.events.numbers(), expected);
        EXPECT_EQ(watcher.events.all(On::message).front().words.about,
                  watcher.client.resolve(mover));
    }
}

TEST_F(Remote, AnotherGameIsRefused) {
    const Schema other =
        schema_of([](SchemaBuilder& types) { types.component<Shield>(3, "Rank"); });
    EXPECT_TRUE(
        fails(Playback::open(file.path, other), Cause::schema_mismatch, "no type in common"));
}

TEST(ClientPlayback, HasTheMessagesThatItReceivedAndNoOthers) {
    Match match;
    Guest& guest = match.join();
    const Guest& other = match.join();
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(guest.client, file.path));
    ASSERT_TRUE(match.server.send(guest.id(), Bang{{1}}));
    ASSERT_TRUE(match.server.send(other.id(), Chat{{2}}));
    match.run(10);
    ASSERT_TRUE(match.server.send(Recipients::all(), Ping{{3}}));
    match.run();
    ASSERT_TRUE(recorder.finish());

    PlaybackClient watcher{file.path};
    watcher.run_to_end();
    EXPECT_THAT(watcher.events.numbers(), ElementsAre(1, 3));
}

/// Records a match in which `end` despawns entities between two sends. Then calls `check` for each
/// despawn of the playback.
void play_back_ends(Match& match, const std::function<void()>& end,
                    const std::function<void(entt::const_handle)>& check) {
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(match.server, file.path));
    match.run(41);
    end();
    match.run(40);
    ASSERT_TRUE(recorder.finish());

    PlaybackClient watcher{file.path};
    watcher.watch = [&] {
        for (const Event& event : watcher.client.events()) {
            if (event.kind == On::despawned) {
                check({watcher.registry, event.entity});
            }
        }
    };
    watcher.run_to_end();
}

TEST(Playback, HasTheLastStatesOfEntitiesThatEndBetweenSends) {
    Match match{{.ticks_per_send = 4}};
    const std::vector<entt::entity> crates = match.crates(3);
    const auto end = [&] {
        for (const entt::entity crate : crates) {
            match.health(crate) = -7;
            match.server.despawn(crate);
        }
    };
    std::vector<int> last;
    play_back_ends(match, end,
                   [&](entt::const_handle ended) { last.push_back(ended.get<Health>().points); });
    EXPECT_THAT(last, ElementsAre(-7, -7, -7));
}

TEST(Playback, ALastStateNamesItsTargetEvenIfThatEndsWithIt) {
    for (const bool ends_too : {false, true}) {
        Match match{{.ticks_per_send = 4}};
        const entt::entity target = match.place(0);
        const entt::entity aimer = make(match.server, Kind::crate, Target{});
        const auto end = [&] {
            match.registry.replace<Target>(aimer, target);
            match.server.despawn(aimer);
            match.server.despawn(ends_too ? target : nobody);
        };
        std::vector<bool> named;
        play_back_ends(match, end, [&](entt::const_handle ended) {
            if (const auto* aim = ended.try_get<Target>()) {
                named.push_back(ended.registry()->valid(aim->entity));
            }
        });
        EXPECT_THAT(named, ElementsAre(true)) << ends_too;
    }
}

TEST(Playback, ALargeWorldIsThereInItsFirstFrame) {
    Match match;
    match.registry.emplace<Label>(match.crates(3000).front(), noise(max_text));
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(match.server, file.path));
    match.run();
    ASSERT_TRUE(recorder.finish());

    PlaybackClient watcher{file.path};
    watcher.arrive();
    EXPECT_EQ(watcher.client.server_tick(), match.server.tick());
    EXPECT_TRUE(picture_of(watcher.client) == picture_of(match.server));
}

} // namespace
} // namespace entangle::test
