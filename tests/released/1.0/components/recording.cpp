// entangle::recording. It writes its files in the current folder.
#include "../support/game.hpp"

#include <entangle/recording.hpp>

#include <fstream>

namespace released {
namespace {

namespace fs = std::filesystem;

/// Records ticks 1 to 300. A pawn's health is the tick; a note lives from tick 100 to 200.
Result<> record_match(const fs::path& file, const RecorderSettings& settings) {
    Match game;
    Result<Recorder> recorder = Recorder::start(game.server, file, settings);
    if (!recorder) {
        return recorder.error();
    }
    const entt::entity pawn = game.server.spawn_now(Kind::pawn).value();
    game.systems = [&](Step& step) {
        step.registry().get<Health>(pawn).points = static_cast<int>(to_number(step.tick()));
    };
    game.run(99);
    const NetRef note = game.server.spawn(Kind::note, Cargo{noise(20'000)}).value();
    CHECK(game.server.send(Recipients::all(), Chat{77}));
    game.run(100);
    game.server.despawn(note);
    game.run(101);
    const Result<> status = recorder->status();
    const Result<> finished = recorder->finish();
    return status ? finished : status;
}

/// A client that watches a recording.
struct Cinema {
    explicit Cinema(const fs::path& file, const PlaybackSettings& settings = {})
        : playback{Playback::open(file, schema, settings).value()} {}

    void watch(int frames) {
        for (int frame = 0; frame < frames; ++frame) {
            const Time time = playback->clock(now += from_seconds(1.0 / 60));
            client.update(time);
            client.present(time);
            journal.take(client.events());
        }
    }
    [[nodiscard]] int points() const {
        return registry.get<Health>(*client.entities(Kind::pawn).begin()).points;
    }

    Schema schema = game_schema();
    std::unique_ptr<Playback> playback;
    entt::registry registry;
    Client client{registry, schema, *playback};
    Journal journal;
    Time now{};
};

TEST(a_match_is_recorded_and_watched) {
    CHECK(record_match(
        "watched.entrec",
        {.if_exists = IfExists::replace, .keyframe_interval = 1s, .max_buffered_bytes = 1 << 24}));
    Cinema cinema{"watched.entrec"};
    Playback& playback = *cinema.playback;
    CHECK(playback.first_tick() == Tick{1} && playback.last_tick() == Tick{300});
    CHECK(playback.recorded_by() == ClientId::none && !playback.paused() && playback.speed() == 1);
    cinema.watch(400);
    CHECK(playback.tick() == playback.last_tick() && cinema.points() == 300 && playback.status());
    CHECK(cinema.journal.chats.size() == 1 && cinema.journal.chats.at(0).number == 77);

    playback.set_paused(true);
    playback.seek(Tick{50});
    CHECK(playback.paused() && playback.seeking());
    cinema.watch(60);
    CHECK(!playback.seeking() && playback.tick() == Tick{50} && cinema.points() == 50);

    playback.set_speed(2);
    playback.set_paused(false);
    cinema.watch(60);
    CHECK(playback.speed() == 2 && about(cinema.points(), 170, 20));
}

TEST(a_client_records_what_it_receives) {
    Match game;
    Player& player = game.join();
    game.server.spawn(Kind::pawn, Health{9}).value();
    game.server.spawn(Kind::note, OwnerOnly{}).value();
    fs::remove("client.entrec");
    fs::remove("spare.entrec");
    {
        Recorder started = Recorder::start(player.client, "client.entrec").value();
        Recorder moved{std::move(started)};
        Recorder recorder = Recorder::start(game.server, "spare.entrec").value();
        recorder = std::move(moved);
        game.settle();
    }
    Cinema cinema{"client.entrec"};
    cinema.watch(120);
    CHECK(cinema.playback->recorded_by() == player.client.id() && cinema.playback->status());
    CHECK(cinema.points() == 9 && cinema.client.entities(Kind::note).empty());
}

TEST(a_file_is_replaced_only_when_asked) {
    CHECK(record_match("kept.entrec", {.if_exists = IfExists::replace}));
    CHECK(!record_match("kept.entrec", {.if_exists = IfExists::fail}));
    CHECK(!save_schema(game_schema(), "kept.entrec"));
    CHECK(Playback::open("kept.entrec", game_schema()));
    CHECK(save_schema(game_schema(), "kept.entrec", IfExists::replace));
    CHECK(!Playback::open("kept.entrec", game_schema()));
}

TEST(recordings_keep_to_their_settings) {
    const auto size_with = [](Duration interval) {
        CHECK(record_match("sized.entrec",
                           {.if_exists = IfExists::replace, .keyframe_interval = interval}));
        return fs::file_size("sized.entrec");
    };
    CHECK(size_with(500ms) > size_with(60s));
    CHECK(fails_with(record_match("starved.entrec",
                                  {.if_exists = IfExists::replace, .max_buffered_bytes = 5000}),
                     Cause::limit_exceeded));

    const PlaybackSettings tight{.max_bytes = 10'000};
    if (const auto opened = Playback::open("sized.entrec", game_schema(), tight); !opened) {
        CHECK(fails_with(opened, Cause::limit_exceeded));
        return;
    }
    Cinema cinema{"sized.entrec", tight};
    cinema.watch(400);
    CHECK(fails_with(cinema.playback->status(), Cause::limit_exceeded));
}

TEST(bad_files_are_told_apart) {
    const Schema schema = game_schema();
    CHECK(fails_with(Playback::open("missing.entrec", schema), Cause::io_failure));
    std::ofstream{"foreign.entrec"} << "This is some other kind of file.";
    CHECK(fails_with(Playback::open("foreign.entrec", schema), Cause::bad_data));

    CHECK(record_match("bad.entrec", {.if_exists = IfExists::replace}));
    fs::resize_file("bad.entrec", fs::file_size("bad.entrec") - 10);
    Cinema cut{"bad.entrec"};
    cut.watch(30);
    CHECK(!cut.playback->status() && cut.points() > 0);

    // The format's version follows the first eight bytes.
    std::fstream{"bad.entrec", std::ios::in | std::ios::out | std::ios::binary}.seekp(8) << "zz";
    CHECK(fails_with(Playback::open("bad.entrec", schema), Cause::version_mismatch));
}

/// scripts/command.sh reads these.
TEST(files_for_the_command_are_made) {
    CHECK(record_match("match.entrec", {.if_exists = IfExists::replace}));
    CHECK(save_schema(game_schema(), "same.schema", IfExists::replace));
    SchemaBuilder other;
    other.tick_rate(20);
    other.component<Target>(2, "Target").field("entity", &Target::entity);
    CHECK(save_schema(other.build().value(), "other.schema", IfExists::replace));

    // A state of several MiB.
    Match game;
    Recorder recorder =
        Recorder::start(game.server, "large.entrec", {.if_exists = IfExists::replace}).value();
    for (std::uint32_t seed = 0; seed < 50; ++seed) {
        game.server.spawn(Kind::note, Cargo{noise(max_cargo, seed)}).value();
    }
    game.run(2);
    CHECK(recorder.finish());
}

} // namespace
} // namespace released
