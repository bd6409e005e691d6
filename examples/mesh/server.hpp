#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace coins {

struct ServerOptions {
    std::string name;
    std::string nats_url;
    /// 0 picks a free one.
    std::uint16_t port = 0;
    std::string key_file;
    /// The inspector's port, if there is to be one.
    std::optional<std::uint16_t> inspector;
};

/// Runs one server until it has drained or been replaced, and prints its status as lines of JSON.
/// SIGTERM drains it, and SIGUSR1 brings its game to rest. It reads the secret from MESH_SECRET.
int serve(const ServerOptions& options);

} // namespace coins
