#pragma once

#include "commands/commands.hpp"

#include <entangle/recording.hpp>

namespace arena {

/// Records a server or a client, if the options name a file. A failure does not end the game.
class Recording {
public:
    template <typename Host>
    Recording(Host& host, const FileOptions& options) : file_{options.file} {
        if (!file_.empty()) {
            recorder_ =
                require(entangle::Recorder::start(host, file_, {.if_exists = options.if_exists()}));
        }
    }
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

    /// Call it every frame, to hear of a failure at once.
    void check();

private:
    std::string file_;
    bool failed_ = false;
    std::optional<entangle::Recorder> recorder_;
};

} // namespace arena
