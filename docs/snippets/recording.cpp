#include "game.hpp"

#include <entangle/recording.hpp>

namespace manual {

bool keep_playing();
entangle::Time read_clock();

void record(entangle::Server& server) {
    auto recorder = entangle::Recorder::start(server, "match.entrec"); // or a client
    if (!recorder) {
        report(recorder.error());
        return;
    }
    while (keep_playing()) {
        server.update(read_clock());
    }
    if (const entangle::Result<> saved = recorder->finish(); !saved) {
        report(saved.error());
    }
}

void watch(const entangle::Schema& schema) {
    auto opened = entangle::Playback::open("match.entrec", schema);
    if (!opened) {
        report(opened.error());
        return;
    }
    entangle::Playback& playback = **opened;
    entt::registry registry;
    entangle::Client client{registry, schema, playback};
    while (keep_playing()) {
        const entangle::Time time = playback.clock(read_clock());
        client.update(time);
        client.present(time);
    }
}

void show_kill_cam(entangle::Client& client, const entangle::Schema& schema) {
    const auto recorder = entangle::Recorder::start_in_memory(client, std::chrono::seconds{5});

    const auto clip = recorder.clip();
    auto replay = clip ? entangle::Playback::from_memory(*clip, schema) : clip.error();
    if (!replay) {
        report(replay.error());
    }
}

void spectate(const entangle::Schema& schema) {
    using namespace std::chrono_literals;
    auto opened = entangle::Playback::open("match.entrec", schema, {.follow_at = 30s});
    if (!opened) {
        report(opened.error());
    }
}

} // namespace manual
