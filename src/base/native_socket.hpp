#pragma once

// What the system's sockets need that Asio, ENet and cpp-httplib leave undone. The core never
// includes this.

#include <entangle/result.hpp>

#include <system_error>

#ifdef _WIN32
#include <winsock2.h>
#else
#include <cerrno>
#include <fcntl.h>
#endif

namespace entangle::base {

/// Otherwise a program that the game starts inherits the socket, and holds its port after the game
/// has ended.
inline void keep_from_child_processes(auto socket) {
#ifdef _WIN32
    SetHandleInformation(reinterpret_cast<HANDLE>(static_cast<SOCKET>(socket)), HANDLE_FLAG_INHERIT,
                         0);
#else
    fcntl(socket, F_SETFD, FD_CLOEXEC);
#endif
}

/// The error of the socket call that has just failed. Windows does not put it in `errno`.
inline Error last_socket_error(const std::string& what) {
#ifdef _WIN32
    const std::error_code code{WSAGetLastError(), std::system_category()};
    const bool is_taken = code.value() == WSAEADDRINUSE;
#else
    const std::error_code code{errno, std::system_category()};
    const bool is_taken = code.value() == EADDRINUSE;
#endif
    return {is_taken ? Cause::address_in_use : Cause::io_failure, what + ": " + code.message()};
}

} // namespace entangle::base
