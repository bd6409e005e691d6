#pragma once

// Linux moves many datagrams in one system call. Only socket.cpp includes this, and only there.

#include "transports/udp/socket.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace entangle::udp {

/// Datagrams on their way into or out of one socket. `Endpoint` is Asio's.
template <typename Endpoint>
class DatagramBatch {
public:
    [[nodiscard]] bool is_empty() const { return next_ == count_; }
    [[nodiscard]] bool is_full() const { return count_ == capacity; }

    /// Reads what the socket has, up to a batch. Returns the system's error, or 0.
    int read(int socket) {
        for (std::size_t index = 0; index < capacity; ++index) {
            describe(index, endpoints_[index].capacity(), sizeof(DatagramBuffer));
        }
        const int count = recvmmsg(socket, headers_.data(), capacity, MSG_DONTWAIT, nullptr);
        next_ = 0;
        count_ = static_cast<std::size_t>(std::max(count, 0));
        return count < 0 ? errno : 0;
    }

    /// The bytes are valid until the next `read`.
    std::pair<Endpoint, Bytes> take() {
        const std::size_t index = next_++;
        endpoints_[index].resize(headers_[index].msg_hdr.msg_namelen);
        return {endpoints_[index], Bytes{buffers_[index]}.first(headers_[index].msg_len)};
    }

    void add(const Endpoint& to, Bytes datagram) {
        endpoints_[count_] = to;
        std::ranges::copy(datagram, buffers_[count_].begin());
        describe(count_++, to.size(), datagram.size());
    }

    /// Calls `on_outcome(error, size)` for each datagram, with the system's error or 0.
    void write(int socket, const auto& on_outcome) {
        while (!is_empty()) {
            // An error is reported only for the first datagram of a call.
            const int sent =
                sendmmsg(socket, &headers_[next_], static_cast<unsigned>(count_ - next_), 0);
            const int error = sent < 0 ? errno : 0;
            for (int done = 0; done < std::max(sent, 1); ++done) {
                on_outcome(error, parts_[next_++].iov_len);
            }
        }
        next_ = count_ = 0;
    }

private:
    static constexpr unsigned capacity = 32;

    void describe(std::size_t index, std::size_t address_size, std::size_t size) {
        parts_[index] = {buffers_[index].data(), size};
        msghdr& header = headers_[index].msg_hdr;
        header.msg_name = endpoints_[index].data();
        header.msg_namelen = static_cast<socklen_t>(address_size);
        header.msg_iov = &parts_[index];
        header.msg_iovlen = 1;
    }

    std::array<mmsghdr, capacity> headers_{};
    std::array<iovec, capacity> parts_{};
    std::array<Endpoint, capacity> endpoints_{};
    /// Left uninitialised, so that the system commits only the memory that datagrams touch.
    std::unique_ptr<DatagramBuffer[]> buffers_ =
        std::make_unique_for_overwrite<DatagramBuffer[]>(capacity);
    std::size_t next_ = 0;
    std::size_t count_ = 0;
};

} // namespace entangle::udp
