#pragma once

#include "transports/udp/threads/notice_list.hpp"

#include <entangle/udp.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace entangle::udp {

/// A thread that works one socket, and trades lists with the game's thread.
class TransportThread final : TransportListener {
public:
    /// The socket should read no more in one poll, so that a flood does not hold up the sends.
    static constexpr std::size_t datagrams_per_round = 256;

    /// What may wait for the other thread, in either direction.
    struct Limits {
        /// Only of those received.
        std::size_t datagrams = 0;
        std::size_t bytes = 0;
    };

    TransportThread(std::unique_ptr<UdpServer> socket, Limits limits)
        : socket_{std::move(socket)}, limits_{limits} {}
    TransportThread(const TransportThread&) = delete;
    TransportThread& operator=(const TransportThread&) = delete;
    /// Waits until all that was handed over has been sent.
    virtual ~TransportThread();

    /// Takes datagrams to send, and peers to close. If the thread is too far behind, it drops the
    /// datagrams.
    void hand_over(NoticeList& outgoing);
    void collect(NoticeList& incoming);
    [[nodiscard]] UdpStatistics statistics() const;

private:
    void run();
    /// Waits for work, and returns whether there is room for more to be received.
    bool trade(bool may_wait, bool& is_last);

    void connected(PeerId peer) override;
    void received(PeerId peer, Bytes datagram) override;
    void disconnected(PeerId peer, const Error& reason) override;

    // Only the thread uses these.
    std::unique_ptr<UdpServer> socket_;
    Limits limits_;
    NoticeList sending_;
    NoticeList heard_;

    mutable std::mutex mutex_;
    std::condition_variable woken_;
    NoticeList outgoing_;
    NoticeList incoming_;
    UdpStatistics statistics_;
    std::uint64_t unsent_ = 0;
    bool is_stopping_ = false;

    std::thread thread_{[this] { run(); }};
};

} // namespace entangle::udp
