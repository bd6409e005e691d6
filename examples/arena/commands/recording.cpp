#include "commands/recording.hpp"

#include "commands/loop.hpp"
#include "window/cinema.hpp"

#include <fmt/format.h>

namespace arena {

Recording::~Recording() {
    if (recorder_ && recorder_->finish()) {
        fmt::print(stderr, "Recorded in {}\n", file_);
    }
    check();
}

void Recording::check() {
    if (recorder_ && !recorder_->status() && !std::exchange(failed_, true)) {
        fmt::print(stderr, "arena: the recording has stopped: {}\n",
                   recorder_->status().error().message);
    }
}

int run_playback(const std::string& file, double seconds, std::optional<double> behind) {
    entangle::PlaybackSettings settings;
    if (behind) {
        settings.follow_at = std::chrono::round<Duration>(std::chrono::duration<double>{*behind});
    }
    const entangle::Schema schema = require(shared_types().build());
    auto opened = entangle::Playback::open(file, schema, settings);
    // A match that has only just begun has written no snapshot yet.
    repeat(10, 2, [&](Time /*now*/) {
        const bool may_come =
            behind && !opened && opened.error().cause == entangle::Cause::bad_data;
        if (may_come) {
            opened = entangle::Playback::open(file, schema, settings);
        }
        return may_come;
    });
    const auto playback = require(std::move(opened));
    Cinema cinema{*playback, behind.has_value()};
    repeat(max_frame_rate, seconds, [&](Time now) { return cinema.frame(now); });
    fmt::print("Stopped at tick {} of {}.\n", to_number(playback->tick()),
               to_number(playback->last_tick()));
    if (const entangle::Result<> whole = playback->status(); !whole) {
        fmt::print(stderr, "arena: {}\n", whole.error().message);
    }
    return 0;
}

int run_schema(const FileOptions& options) {
    require(entangle::save_schema(server_schema(), options.file, options.if_exists()));
    return 0;
}

} // namespace arena
