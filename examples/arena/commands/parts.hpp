#pragma once

// What several commands are made of.

#include "commands/commands.hpp"
#include "game/bot.hpp"
#include "game/client.hpp"

#include <entangle/inspector.hpp>
#include <entangle/link.hpp>

namespace arena {

/// A server is updated more often than it ticks, so that it reads and answers promptly.
inline constexpr std::uint32_t server_update_rate = 4 * tick_rate;

/// A bot that joins over the network, as a person would.
class NetworkBot {
public:
    NetworkBot(const JoinOptions& options, std::uint32_t seed);

    void update(Time now);
    /// Stands still from now on.
    void rest() { resting_ = true; }

    [[nodiscard]] entangle::Client& network() { return game_.network(); }

private:
    std::unique_ptr<entangle::UdpClient> socket_;
    entangle::FaultyTransport link_;
    GameClient game_{link_};
    Brain brain_;
    bool resting_ = false;
};

/// Prints a line about the server once a second.
class LiveLine {
public:
    void update(entangle::Server& server, Time now);

private:
    std::optional<Time> start_;
    Time last_{};
    std::uint64_t bytes_ = 0;
};

/// Opens a window on the server, and plays until it is closed. Fails if the game had ended.
void play_in_window(const JoinOptions& options);

/// Opens an inspector if there is a port for it, and prints its address.
std::optional<entangle::Inspector> inspect(entangle::Server& server, InspectorPort port);
std::optional<entangle::Inspector> inspect(entangle::Client& client, InspectorPort port);

} // namespace arena
