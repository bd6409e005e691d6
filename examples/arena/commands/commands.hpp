#pragma once

// Each command returns the program's exit status, or throws a Failure.

#include "game/server.hpp"

#include <entangle/recording.hpp>
#include <entangle/udp.hpp>

namespace arena {

inline constexpr std::uint16_t default_port = 27'900;

/// Faults that a client adds to its real link.
struct BadLink {
    int round_trip_ms = 0;
    int loss_percent = 0;
};

/// The port of an inspector, if there is to be one.
using InspectorPort = std::optional<std::uint16_t>;

/// A file to write, if any.
struct FileOptions {
    std::string file;
    bool overwrite = false;

    [[nodiscard]] entangle::IfExists if_exists() const {
        if (std::error_code ignored; !overwrite && std::filesystem::exists(file, ignored)) {
            throw Failure{file + " exists already; --overwrite replaces it"};
        }
        return overwrite ? entangle::IfExists::replace : entangle::IfExists::fail;
    }
};

struct ServerOptions {
    /// How this program was called, for the command that joins it.
    std::string program;
    entangle::UdpServerSettings udp{.port = default_port};
    MatchSettings match;
    InspectorPort inspect;
    FileOptions record;
    /// The file that the world is kept in, if any.
    std::string world;
    double save_seconds = 10;
    /// 0 is until interrupted.
    double seconds = 0;
};

struct JoinOptions {
    entangle::UdpClientSettings udp{.port = default_port};
    BadLink link;
    std::string name;
    InspectorPort inspect;
    FileOptions record;
    std::uint32_t bots = 0;
    double seconds = 0;
};

struct DemoOptions {
    BadLink link{.round_trip_ms = 100, .loss_percent = 2};
    FileOptions record;
    std::uint32_t bots = 4;
    double seconds = 0;
    bool headless = false;
    bool json = false;
};

/// The end of a game, which the window has shown already.
struct Disconnection : Failure {
    using Failure::Failure;
};

int run_server(const ServerOptions& options);
int run_client(const JoinOptions& options);
int run_bots(const JoinOptions& options);
int run_demo(const DemoOptions& options);
int run_pile(bool json);
/// With `behind`, it follows a file that is still being written, by so many seconds.
int run_playback(const std::string& file, double seconds, std::optional<double> behind);
int run_schema(const FileOptions& options);

/// Shows the message in a window, if there is a screen.
void show_failure(std::string_view message);

} // namespace arena
