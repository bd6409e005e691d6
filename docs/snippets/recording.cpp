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

} // namespace manual
