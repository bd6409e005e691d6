#pragma once

#include "wire.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

namespace released {

/// A socket that has a free port on 127.0.0.1, and talks only to that address.
class LocalSocket {
public:
    explicit LocalSocket(int type) : handle_{::socket(AF_INET, type, 0)} {
        sockaddr_in own = address_of(0);
        socklen_t size = sizeof own;
        CHECK(::bind(handle_, reinterpret_cast<sockaddr*>(&own), size) == 0);
        CHECK(::getsockname(handle_, reinterpret_cast<sockaddr*>(&own), &size) == 0);
        port_ = ntohs(own.sin_port);
    }
    LocalSocket(const LocalSocket&) = delete;
    LocalSocket& operator=(const LocalSocket&) = delete;
    ~LocalSocket() { ::close(handle_); }

    [[nodiscard]] std::uint16_t port() const { return port_; }

    void connect(std::uint16_t port) const {
        const sockaddr_in to = address_of(port);
        CHECK(::connect(handle_, reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0);
    }

    void send_to(std::uint16_t port, Bytes bytes) const {
        const sockaddr_in to = address_of(port);
        CHECK(::sendto(handle_, bytes.data(), bytes.size(), 0,
                       reinterpret_cast<const sockaddr*>(&to), sizeof to) == std::ssize(bytes));
    }

    struct Arrival {
        /// Empty at the end of a stream.
        Buffer bytes;
        std::uint16_t from = 0;
    };

    /// Never waits.
    [[nodiscard]] std::optional<Arrival> receive() const {
        Buffer bytes(65'536);
        sockaddr_in from{};
        socklen_t size = sizeof from;
        const ssize_t count = ::recvfrom(handle_, bytes.data(), bytes.size(), MSG_DONTWAIT,
                                         reinterpret_cast<sockaddr*>(&from), &size);
        if (count < 0) {
            return std::nullopt;
        }
        bytes.resize(static_cast<std::size_t>(count));
        return Arrival{std::move(bytes), ntohs(from.sin_port)};
    }

private:
    static sockaddr_in address_of(std::uint16_t port) {
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_port = htons(port);
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return address;
    }

    int handle_;
    std::uint16_t port_ = 0;
};

} // namespace released
