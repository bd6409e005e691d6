#pragma once

#include "base/native_socket.hpp"

#ifndef _WIN32
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

namespace entangle::inspector {

#ifdef _WIN32
using NativeSocket = SOCKET;
#else
using NativeSocket = int;
#endif

/// By default, httplib would share the port with a program that already listens there.
inline void claim_port(NativeSocket socket) {
    const int on = 1;
#ifdef _WIN32
    setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, reinterpret_cast<const char*>(&on),
               sizeof on);
#else
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
#endif
    base::keep_from_child_processes(socket);
}

/// Why nothing can listen on this port of 127.0.0.1. httplib does not say, so this tries again.
inline Error why_not_listening(std::uint16_t port, const std::string& what) {
    const NativeSocket probe = socket(AF_INET, SOCK_STREAM, 0);
    if (probe == static_cast<NativeSocket>(-1)) {
        return base::last_socket_error(what);
    }
    claim_port(probe);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    const bool listens =
        bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        listen(probe, 1) == 0;
    Error error = listens ? Error{Cause::io_failure, what} : base::last_socket_error(what);
#ifdef _WIN32
    closesocket(probe);
#else
    close(probe);
#endif
    return error;
}

} // namespace entangle::inspector
