#include "addons/recording/support.hpp"
#include "support/stash.hpp"

namespace entangle::test {
namespace {

TEST(RecordedCollections, PlayAsTheyWereOnTheServerAndOnAClient) {
    Match match{{}, stash_schema()};
    const Guest& guest = match.join();
    const std::vector<entt::entity> crates = match.crates(4);
    const entt::entity holder = *match.server.spawn_now(depot);
    const std::array<ScratchFile, 2> files;
    std::array recorders{
        must(Recorder::start(match.server, files[0].path, {.keyframe_interval = 500ms})),
        must(Recorder::start(guest.client, files[1].path))};
    std::mt19937 random{1};
    std::map<Tick, Picture> live;
    for (int tick = 0; tick < 200; ++tick) {
        rummage(match.registry.get<Stash>(holder), crates, random);
        match.run();
        live[match.server.tick()] = picture_of(match.server);
    }
    for (std::size_t index = 0; index < files.size(); ++index) {
        ASSERT_TRUE(recorders.at(index).finish());
        PlaybackClient watcher{files.at(index).path, stash_schema()};
        for (const int back : {10, 150, 70, 71}) {
            watcher.seek(match.server.tick() - back);
            EXPECT_EQ(picture_of(watcher.client), live.at(match.server.tick() - back));
        }
    }
}

TEST(RecordedCollections, AreCurrentThoughNoClientSeesThem) {
    Match match{{}, stash_schema()};
    std::uint8_t& cell = match.registry.emplace<Terrain>(*match.server.spawn_now(depot)).cells[9];
    match.run(5);
    ++cell;
    match.run(5);
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(match.server, file.path));
    match.run(5);
    ++cell;
    match.run(5);
    ASSERT_TRUE(recorder.finish());

    PlaybackClient watcher{file.path, stash_schema()};
    watcher.seek(Tick{11});
    EXPECT_EQ(watcher.registry.storage<Terrain>().begin()->cells[9], 1);
    watcher.seek(Tick{16});
    EXPECT_EQ(watcher.registry.storage<Terrain>().begin()->cells[9], 2);
}

TEST(RecordedIntervals, AFarEntityOfAClientsRecordingMovesSmoothly) {
    const Schema schema = game_schema([](SchemaBuilder& types) {
        types.archetype(Kind::extra, "Deer")
            .updates<Position>()
            .may_have<Velocity>()
            .send_interval(10, 100);
    });
    Match match{{}, schema};
    const Guest& guest = match.join();
    match.camera(guest, 0, 1000);
    const entt::entity deer = match.place(500, Kind::extra);
    match.set_speed(deer, 60);
    match.run(60);
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(guest.client, file.path, {.keyframe_interval = 1s}));
    match.run(300);
    ASSERT_TRUE(recorder.finish());

    PlaybackClient watcher{file.path, schema};
    watcher.run(90);
    for (int frame = 0; frame < 150; ++frame) {
        const float before = watcher.shown_x(match.server.ref(deer)).value();
        watcher.run();
        ASSERT_NEAR(watcher.shown_x(match.server.ref(deer)).value() - before, 1, 0.1F) << frame;
    }
}

} // namespace
} // namespace entangle::test
