// Recordings that are watched while the match goes on: from memory, and from a growing file.

#include "addons/recording/support.hpp"
#include "support/heap.hpp"
#include "wire/codes.hpp"

#include <fstream>

namespace entangle::test {
namespace {

/// A match with a crate whose health is the tick.
struct Live : ::testing::Test {
    Live() {
        match.systems = [this](Step& step) { match.health(clock) = static_cast<int>(step.tick()); };
    }

    [[nodiscard]] Tick shown_in(const PlaybackClient& watcher) const {
        const entt::entity copy = watcher.client.resolve(match.server.ref(clock));
        return Tick{watcher.registry.get<Health>(copy).points};
    }

    static PlaybackClient watch(const Recorder& recorder) {
        return {must(Playback::from_memory(must(recorder.clip()), game_schema())), game_schema()};
    }

    Match match;
    entt::entity clock = match.crate();
};

TEST_F(Live, AClipHasTheLastSecondsAndLittleMore) {
    const Guest& guest = match.join();
    const std::array recorders{Recorder::start_in_memory(match.server, 8s),
                               Recorder::start_in_memory(guest.client, 8s)};
    match.run(600);
    for (int round = 0; round < 5; ++round) {
        match.run(77);
        for (const Recorder& recorder : recorders) {
            PlaybackClient watcher = watch(recorder);
            EXPECT_TRUE(watcher.playback->status());
            // A client's newest snapshot may not be whole yet.
            const Tick last = match.server.tick() - (&recorder == recorders.data() ? 0 : 1);
            EXPECT_EQ(watcher.playback->last_tick(), last);
            const std::int64_t held = last - watcher.playback->first_tick();
            EXPECT_TRUE(held >= 480 && held <= 600) << held;
            watcher.seek(last - 480);
            EXPECT_EQ(shown_in(watcher), last - 480);
            watcher.run_to_end();
            EXPECT_EQ(shown_in(watcher), last);
        }
    }
}

TEST_F(Live, MemoryStaysLevelAndUnderItsLimit) {
    const auto noisy = make(match.server, Kind::crate, Label{});
    match.after_update = [&, seed = 0U]() mutable {
        match.registry.get<Label>(noisy).text = noise(1000, ++seed);
    };
    const Recorder whole = Recorder::start_in_memory(match.server, 4s);
    const Recorder tight =
        Recorder::start_in_memory(match.server, 4s, {.max_buffered_bytes = 150'000});
    match.run(600);
    const std::int64_t heap = heap_in_use();
    match.run(1800);
    EXPECT_LT(heap_in_use() - heap, 150'000);
    EXPECT_GT(must(whole.clip()).size(), 180'000U);
    EXPECT_LE(must(tight.clip()).size(), 150'000U);
    EXPECT_EQ(watch(tight).playback->last_tick(), match.server.tick());
}

TEST_F(Live, ALongSpanInLittleMemoryKeepsFewerSeconds) {
    const auto noisy = make(match.server, Kind::crate, Label{});
    const RecorderSettings little{.max_buffered_bytes = 50'000};
    const Recorder recorder = Recorder::start_in_memory(match.server, 60s, little);
    for (std::uint32_t tick = 1; tick <= 600; ++tick) {
        match.registry.get<Label>(noisy).text = noise(500, tick);
        match.run();
    }
    EXPECT_TRUE(recorder.status());
    EXPECT_EQ(watch(recorder).playback->last_tick(), match.server.tick());

    match.registry.get<Label>(noisy).text = noise(90'000);
    match.run(2);
    EXPECT_TRUE(fails(recorder.clip(), Cause::limit_exceeded, "max_buffered_bytes"));
}

TEST(ClientOfAnotherPatch, RecordsWhatItsServerSent) {
    const Schema newer = game_schema([](SchemaBuilder& types) {
        types.tick_rate(30);
        types.component<Trail>(100, "Trail").field("length", &Trail::length);
        types.archetype(Kind::extra, "Snail").updates<Health, Trail>();
    });
    Match match{tolerant(), newer};
    const entt::entity crate = match.crate(5);
    make(match.server, Kind::extra);
    Guest& guest = match.connect({}, {}, game_schema());
    const ScratchFile file;
    Recorder to_file = must(Recorder::start(guest.client, file.path));
    const Recorder to_memory = Recorder::start_in_memory(guest.client, 9s);
    match.run(30);
    match.health(crate) = 6;
    match.run(30);
    ASSERT_TRUE(to_file.finish());

    for (const Schema& schema : {game_schema(), newer}) {
        for (const bool is_file : {false, true}) {
            PlaybackClient watcher{must(is_file ? Playback::open(file.path, schema)
                                                : Playback::from_memory(*to_memory.clip(), schema)),
                                   schema};
            watcher.run(200);
            EXPECT_EQ(watcher.client.tick_rate(), 30U);
            const entt::entity copy = watcher.client.resolve(match.server.ref(crate));
            ASSERT_NE(copy, nobody);
            EXPECT_EQ(watcher.registry.get<Health>(copy).points, 6);
        }
    }
}

TEST_F(Live, OnlyARecorderInMemoryHasAClip) {
    const ScratchFile file;
    EXPECT_FALSE(must(Recorder::start(match.server, file.path)).clip());
}

/// A finished recording that is copied bit by bit, so that no test waits for a writer's thread.
struct Followed : Live {
    Followed() {
        Recorder recorder = must(Recorder::start(match.server, file.path));
        match.run(ticks);
        EXPECT_TRUE(recorder.finish());
        bytes = file.read();
        file.write("");
    }

    /// Writes the blocks that end by that tick, and a part of the next that grows with the tick.
    void grow_to(std::size_t tick) {
        const auto field = [&](std::size_t at) -> std::size_t {
            return wire::load_unaligned<std::uint32_t>(&wire::bytes_of(bytes)[at]);
        };
        std::size_t size = 12;
        while (size < bytes.size() && field(size + 16) <= tick) {
            size += 48 + field(size + 28);
        }
        size = std::clamp(size + tick % 60, written, bytes.size());
        std::ofstream{file.path, std::ios::binary | std::ios::app}
            << bytes.substr(written, size - written);
        written = size;
    }

    [[nodiscard]] PlaybackClient follow(Duration behind) const {
        return {must(Playback::open(file.path, game_schema(), {.follow_at = behind})),
                game_schema()};
    }

    static constexpr std::size_t ticks = 7200;
    ScratchFile file;
    std::string bytes;
    std::size_t written = 0;
};

TEST_F(Followed, ASpectatorPlaysSmoothlyThirtySecondsBehind) {
    grow_to(2700);
    PlaybackClient watcher = follow(30s);
    watcher.arrive();
    int stalls = 0;
    for (std::size_t tick = 2700; tick < 6000; ++tick) {
        grow_to(tick);
        const Tick before = shown_in(watcher);
        watcher.run();
        stalls += shown_in(watcher) == before ? 1 : 0;
        ASSERT_LE(shown_in(watcher), before + 2);
        const std::int64_t behind = static_cast<Tick>(tick) - shown_in(watcher);
        ASSERT_TRUE(behind >= 1800 && behind <= 1875) << behind;
    }
    EXPECT_LT(stalls, 15);
    EXPECT_TRUE(watcher.playback->status());

    watcher.seek(Tick{7000});
    EXPECT_LE(shown_in(watcher), Tick{6000 - 1800});
    watcher.seek(Tick{100});
    EXPECT_EQ(shown_in(watcher), Tick{100});
}

TEST_F(Followed, ASpectatorWaitsForAMatchThatStallsAndSeesItsEnd) {
    grow_to(ticks - 900);
    PlaybackClient watcher = follow(5s);
    watcher.run(1200);
    EXPECT_EQ(watcher.client.state(), ClientState::playing);
    grow_to(ticks);
    watcher.run(1500);
    EXPECT_EQ(shown_in(watcher), match.server.tick());
    EXPECT_TRUE(watcher.playback->status());
}

} // namespace
} // namespace entangle::test
