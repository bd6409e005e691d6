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

int run_playback(const std::string& file, double seconds) {
    const auto playback = require(entangle::Playback::open(file, require(shared_types().build())));
    Cinema cinema{*playback};
    repeat(max_frame_rate, seconds, [&](Time now) { return cinema.frame(now); });
    if (const entangle::Result<> whole = playback->status(); !whole) {
        fmt::print(stderr, "arena: {}\n", whole.error().message);
    }
    return 0;
}

int run_schema(const FileOptions& options) {
    require(
        entangle::save_schema(require(shared_types().build()), options.file, options.if_exists()));
    return 0;
}

} // namespace arena
