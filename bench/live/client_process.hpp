#pragma once

#include "live/live_server.hpp"

#include <sys/types.h>

namespace bench {

/// A second process that runs load clients, for as long as this object or this process lives.
class ClientProcess {
public:
    /// The clients wait for `start`. Make this before any client joins: a transport thread that is
    /// at work may hold a lock, which the new process would wait for in vain.
    ClientProcess(const Scene& scene, const LiveServer& live, std::size_t count,
                  const entangle::UdpServer& socket);
    ClientProcess(const ClientProcess&) = delete;
    ClientProcess& operator=(const ClientProcess&) = delete;
    ~ClientProcess();

    void start() const;
    void require_running();

private:
    pid_t child_ = 0;
};

} // namespace bench
