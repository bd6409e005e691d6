#include "addons/recording/format/blocks.hpp"
#include "addons/recording/reader.hpp"
#include "addons/recording/support.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <future>

namespace entangle::test {
namespace {

/// A recording of 200 ticks, in each of which a crate's health is the tick.
class Files : public ::testing::Test {
protected:
    Files() {
        const entt::entity entity = match.crate();
        crate = match.server.ref(entity);
        match.systems = [this, entity](Step& step) {
            match.health(entity) = static_cast<int>(step.tick());
        };
        const Recorder recorder =
            must(Recorder::start(match.server, file.path, {.keyframe_interval = 2s}));
        match.run(200);
    }

    /// Opens these bytes and reads them through.
    Result<> outcome_of(std::string_view bytes) {
        const auto reader = recording::Reader::open(
            std::make_unique<std::istringstream>(std::string{bytes}), "match", 1U << 20U);
        if (!reader) {
            return reader.error();
        }
        for (recording::SnapshotListener nobody; (*reader)->upcoming();) {
            (*reader)->read(nobody);
        }
        return (*reader)->status();
    }

    /// Where each block starts.
    std::vector<std::size_t> block_offsets() const {
        const std::string bytes = file.read();
        std::vector<std::size_t> offsets;
        recording::BlockHeader header;
        for (std::size_t at = sizeof(recording::Preamble); at < bytes.size();
             at += sizeof header + header.stored_bytes) {
            std::memcpy(&header, &bytes[at], sizeof header);
            offsets.push_back(at);
        }
        return offsets;
    }

    /// The crate's health at the end.
    int last_health(PlaybackClient& watcher) const {
        watcher.run_to_end();
        return watcher.registry.get<Health>(watcher.client.resolve(crate)).points;
    }

    /// Has every tick add this many bytes that do not compress.
    void make_noise(std::size_t bytes) {
        match.systems = [this, bytes](Step& step) {
            match.registry.emplace_or_replace<Label>(
                match.server.resolve(crate), noise(bytes, static_cast<std::uint32_t>(step.tick())));
        };
    }

    Match match;
    NetRef crate;
    ScratchFile file;
};

TEST_F(Files, ACutFilePlaysUpToItsLastWholeBlockAndSaysSo) {
    file.write(file.read().substr(0, block_offsets().at(2) + 60));
    PlaybackClient watcher{file.path};
    EXPECT_TRUE(fails(watcher.playback->status(), Cause::bad_data,
                      "is cut off, or still being written; it is whole up to tick 60"));
    EXPECT_EQ(last_health(watcher), 60);
}

TEST_F(Files, EveryCutIsCalledOne) {
    const std::string whole = file.read();
    ASSERT_TRUE(outcome_of(whole));
    for (std::size_t length = 1; length < whole.size(); ++length) {
        ASSERT_TRUE(fails(outcome_of(whole.substr(0, length)), Cause::bad_data, "cut off"))
            << length;
    }
}

TEST_F(Files, EveryDamagedByteIsNoticed) {
    std::string bytes = file.read();
    for (std::size_t at = sizeof(recording::Preamble); at < bytes.size(); ++at) {
        bytes[at] ^= 0x10;
        ASSERT_TRUE(fails(outcome_of(bytes), Cause::bad_data, "fails its checksum")) << at;
        bytes[at] ^= 0x10;
    }
}

TEST_F(Files, AMissingBlockOrAnAppendedFileIsNoticed) {
    const std::vector<std::size_t> at = block_offsets();
    EXPECT_TRUE(fails(outcome_of(file.read().erase(at[1], at[2] - at[1])), Cause::bad_data,
                      "damaged at byte " + std::to_string(at[1])));
    EXPECT_TRUE(fails(outcome_of(file.read() + file.read()), Cause::bad_data, "follow the end"));
}

TEST_F(Files, PlayingAndSeekingStopBeforeADamagedBlock) {
    // The blocks are the schema, ticks 1 to 60, 61 to 120, 121, and then a keyframe.
    for (const auto& [block, last] : {std::pair{2U, 60}, std::pair{4U, 121}}) {
        std::string bytes = file.read();
        bytes.at(block_offsets().at(block) + sizeof(recording::BlockHeader) + 5) ^= 1;
        const ScratchFile damaged;
        damaged.write(bytes);
        PlaybackClient watcher{damaged.path};
        watcher.seek(Tick{last + 10});
        EXPECT_EQ(last_health(watcher), last);
        EXPECT_EQ(watcher.playback->last_tick(), Tick{last});
        EXPECT_TRUE(fails(watcher.playback->status(), Cause::bad_data, "is damaged at byte"));
    }
}

TEST_F(Files, ASeekStartsFromTheKeyframeBeforeIt) {
    std::string bytes = file.read();
    bytes.at(block_offsets().at(2) + sizeof(recording::BlockHeader) + 5) ^= 1;
    file.write(bytes);
    PlaybackClient watcher{file.path};
    watcher.seek(Tick{150});
    EXPECT_EQ(last_health(watcher), 200);
}

TEST_F(Files, WhatIsNoRecordingIsNamedForWhatItIs) {
    const auto open = [&] { return Playback::open(file.path, game_schema()); };
    std::string newer = file.read();
    newer[8] = 3;
    file.write(newer);
    EXPECT_TRUE(fails(open(), Cause::version_mismatch, "format version 3, and needs a newer"));
    file.write("{\"some\": \"other file\"}");
    EXPECT_TRUE(fails(open(), Cause::bad_data, "is not an Entangle recording"));
    file.write("");
    EXPECT_TRUE(fails(open(), Cause::bad_data, "is empty"));
    ASSERT_TRUE(save_schema(game_schema(), file.path, IfExists::replace));
    EXPECT_TRUE(fails(open(), Cause::bad_data, "holds a schema, but no match"));
    remove(file.path);
    EXPECT_TRUE(fails(open(), Cause::io_failure, "No such file"));
    create_directory(file.path);
    EXPECT_TRUE(fails(open(), Cause::io_failure, "not a regular file"));
}

TEST_F(Files, ABlockThatClaimsMuchMemoryGetsNone) {
    std::string bytes = file.read();
    const std::size_t at = block_offsets().at(1);
    recording::BlockHeader header;
    std::memcpy(&header, &bytes[at], sizeof header);
    header.raw_bytes = ~std::uint32_t{0};
    header.header_checksum = header.checksum_at(at);
    std::memcpy(&bytes[at], &header, sizeof header);
    EXPECT_TRUE(fails(outcome_of(bytes), Cause::limit_exceeded, "PlaybackSettings::max_bytes"));
}

TEST_F(Files, StateThatGrowsBlockByBlockMeetsTheLimitToo) {
    match.systems = [&](Step& /*step*/) { ASSERT_TRUE(match.server.spawn(Kind::crate)); };
    Recorder recorder = must(Recorder::start(match.server, file.path, {IfExists::replace, 1h}));
    // The limit is on memory, of which an entity takes less on 32 bits.
    match.run(2400 * 8 / sizeof(void*));
    ASSERT_TRUE(recorder.finish());
    EXPECT_TRUE(fails(outcome_of(file.read()), Cause::limit_exceeded, "it is whole up to tick"));
}

TEST_F(Files, AnExistingFileIsKeptUnlessTheGameSaysOtherwise) {
    const std::string before = file.read();
    EXPECT_TRUE(fails(Recorder::start(match.server, file.path), Cause::io_failure, "exists"));
    EXPECT_TRUE(fails(save_schema(game_schema(), file.path), Cause::io_failure, "exists"));
    EXPECT_EQ(file.read(), before);
    EXPECT_TRUE(Recorder::start(match.server, file.path, {.if_exists = IfExists::replace}));
    EXPECT_LT(file.read().size(), before.size());
}

TEST_F(Files, OneRecordingCanTakeOverFromAnother) {
    const ScratchFile second;
    Recorder recorder = must(Recorder::start(match.server, file.path, {IfExists::replace}));
    match.run(10);
    recorder = must(Recorder::start(match.server, second.path));
    match.run(10);
    ASSERT_TRUE(recorder.finish());
    EXPECT_EQ(PlaybackClient{file.path}.playback->last_tick(), Tick{210});
    EXPECT_EQ(PlaybackClient{second.path}.playback->first_tick(), Tick{211});
}

TEST_F(Files, ReplacingAFileHarmsNeitherItsPlaybackNorTheNewRecording) {
    constexpr auto secret =
        std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
    permissions(file.path, secret);
    PlaybackClient watching{file.path};
    Recorder recorder = must(Recorder::start(match.server, file.path, {IfExists::replace}));
    match.run(10);
    recorder = must(Recorder::start(match.server, file.path, {IfExists::replace}));
    match.run();
    ASSERT_TRUE(recorder.finish());

    EXPECT_TRUE(outcome_of(file.read()));
    EXPECT_EQ(status(file.path).permissions(), secret);
    EXPECT_EQ(last_health(watching), 200);
}

TEST_F(Files, AFullDiskStopsTheRecordingAndTheGameGoesOn) {
    match.join();
    make_noise(100);
    const Tick start = match.server.tick();
    Recorder recorder = must(Recorder::start(match.server, file.path, {IfExists::replace}));
    rlimit usual{};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
    const rlimit small{15'000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
    match.run(300);
    const Result<> finished = recorder.finish();
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);

    EXPECT_TRUE(fails(finished, Cause::io_failure, "cannot write"));
    EXPECT_TRUE(fails(recorder.status(), Cause::io_failure, "too large"));
    match.systems = {};
    EXPECT_TRUE(match.catch_up());
    EXPECT_EQ(PlaybackClient{file.path}.playback->last_tick(), start + 120);
}

TEST_F(Files, ADiskThatHangsStallsNoTickAndTakesBoundedMemory) {
    const ScratchFile pipe;
    ASSERT_EQ(mkfifo(pipe.path.c_str(), 0600), 0);
    const int unread = open(pipe.path.c_str(), O_RDONLY | O_NONBLOCK);
    make_noise(2000);
    Recorder recorder = must(Recorder::start(
        match.server, pipe.path, {.if_exists = IfExists::replace, .max_buffered_bytes = 500'000}));
    match.run(600);
    EXPECT_TRUE(fails(recorder.status(), Cause::limit_exceeded, "max_buffered_bytes"));

    ASSERT_EQ(fcntl(unread, F_SETFL, 0), 0);
    auto drained = std::async(std::launch::async, [&] {
        std::string bytes;
        std::array<char, 4096> part{};
        for (ssize_t count = 0; (count = ::read(unread, part.data(), part.size())) > 0;) {
            bytes.append(part.data(), static_cast<std::size_t>(count));
        }
        return bytes;
    });
    EXPECT_FALSE(recorder.finish());
    EXPECT_TRUE(outcome_of(drained.get())) << "what was taken is a whole recording";
    close(unread);
}

TEST_F(Files, AClientsRecordingStopsWhenItsTicksGoBack) {
    PlaybackClient watcher{file.path};
    const ScratchFile copy;
    Recorder recorder = must(Recorder::start(watcher.client, copy.path));
    watcher.seek(Tick{100});
    watcher.seek(Tick{50});
    EXPECT_TRUE(fails(recorder.finish(), Cause::stale, "do not follow on"));
    PlaybackClient second{copy.path};
    EXPECT_EQ(last_health(second), 100);
}

} // namespace
} // namespace entangle::test
