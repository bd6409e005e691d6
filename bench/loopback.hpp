#pragma once

#include "common.hpp"

#include <entangle/udp.hpp>

namespace bench {

/// A client's end that leads to this server, on this machine.
inline std::unique_ptr<entangle::UdpClient> dial(const entangle::UdpServer& server,
                                                 entangle::UdpClientSettings settings = {}) {
    settings.port = server.port();
    settings.fingerprint = server.fingerprint();
    return must(entangle::UdpClient::create(std::move(settings)));
}

} // namespace bench
