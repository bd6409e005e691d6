#pragma once

#include "commands/commands.hpp"

namespace arena {

/// Keeps a server's world in a file, if the options name one.
class WorldKeeper {
public:
    explicit WorldKeeper(const ServerOptions& options);

    /// Null if there is none.
    [[nodiscard]] const entangle::SaveFile* file() const { return file_ ? &*file_ : nullptr; }

    /// Saves at once, so that a file which cannot be written stops the server before anyone plays.
    /// If the load had losses, the old file is kept under another name.
    void begin(entangle::Server& server, std::span<const entangle::Loss> losses);
    /// Saves now and then. A failure is told, and does not end the game.
    void update(entangle::Server& server, Time now);
    void end(entangle::Server& server);

private:
    std::string name_;
    Duration interval_;
    std::optional<entangle::SaveFile> file_;
    bool existed_ = false;
    std::optional<Time> due_;
    bool is_failing_ = false;
};

} // namespace arena
