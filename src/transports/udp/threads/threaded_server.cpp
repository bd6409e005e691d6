#include "transports/udp/threads/threaded_server.hpp"

#include <system_error>
#include <unordered_set>

namespace entangle::udp {
namespace {

void add_to(UdpStatistics& sum, const UdpStatistics& part) {
    for (const auto count : {&UdpStatistics::datagrams_sent, &UdpStatistics::datagrams_received,
                             &UdpStatistics::bytes_sent, &UdpStatistics::bytes_received,
                             &UdpStatistics::failed_handshakes}) {
        sum.*count += part.*count;
    }
    for (const auto count :
         {&UdpStatistics::connections, &UdpStatistics::handshakes, &UdpStatistics::waiting}) {
        sum.*count += part.*count;
    }
    using Drops = UdpStatistics::Dropped;
    for (const auto count : {&Drops::malformed, &Drops::foreign, &Drops::rejected,
                             &Drops::rate_limited, &Drops::busy, &Drops::full, &Drops::unsent}) {
        sum.dropped.*count += part.dropped.*count;
    }
}

/// The game's side of the transport threads. A peer's id is that of its socket, times the number of
/// threads, plus its thread's place.
class ThreadedServer final : public UdpServer {
public:
    ThreadedServer(std::vector<std::unique_ptr<UdpServer>> sockets, TransportThread::Limits limits)
        : UdpServer{Seal{}},
          port_{sockets[0]->port()},
          fingerprint_{sockets[0]->fingerprint()},
          max_datagram_{sockets[0]->max_datagram()},
          outgoing_(sockets.size()) {
        threads_.reserve(sockets.size());
        for (std::unique_ptr<UdpServer>& socket : sockets) {
            threads_.push_back(std::make_unique<TransportThread>(std::move(socket), limits));
        }
    }
    ThreadedServer(const ThreadedServer&) = delete;
    ThreadedServer& operator=(const ThreadedServer&) = delete;
    ~ThreadedServer() override { hand_over(); }

    void connect() override {}

    void poll(Time /*now*/, TransportListener& listener) override {
        for (std::size_t place = 0; place < threads_.size(); ++place) {
            threads_[place]->collect(incoming_);
            incoming_.drain([&](NoticeList::Notice notice) {
                notice.peer =
                    PeerId{static_cast<std::uint64_t>(notice.peer) * threads_.size() + place};
                report(notice, listener);
            });
        }
        hand_over();
    }

    void send(PeerId peer, Bytes datagram) override {
        if (open_.contains(peer)) {
            queue({NoticeList::Kind::datagram, peer, datagram});
        }
    }

    void flush() override { hand_over(); }

    void close(PeerId peer) override {
        if (open_.erase(peer) > 0) {
            queue({NoticeList::Kind::ended, peer});
            hand_over();
        }
    }

    [[nodiscard]] std::size_t max_datagram() const override { return max_datagram_; }
    [[nodiscard]] std::uint16_t port() const override { return port_; }
    [[nodiscard]] const std::string& fingerprint() const override { return fingerprint_; }

    [[nodiscard]] UdpStatistics statistics() const override {
        UdpStatistics sum;
        for (const auto& thread : threads_) {
            add_to(sum, thread->statistics());
        }
        return sum;
    }

private:
    /// A thread may have heard from a peer that the game has closed since.
    void report(const NoticeList::Notice& notice, TransportListener& listener) {
        if (notice.kind == NoticeList::Kind::connected) {
            open_.insert(notice.peer);
            listener.connected(notice.peer);
        } else if (notice.kind == NoticeList::Kind::datagram && open_.contains(notice.peer)) {
            listener.received(notice.peer, notice.bytes);
        } else if (notice.kind == NoticeList::Kind::ended && open_.erase(notice.peer) > 0) {
            listener.disconnected(notice.peer, {notice.cause,
                                                {reinterpret_cast<const char*>(notice.bytes.data()),
                                                 notice.bytes.size()}});
        }
    }

    void queue(NoticeList::Notice notice) {
        const auto id = static_cast<std::uint64_t>(notice.peer);
        notice.peer = PeerId{id / threads_.size()};
        outgoing_[static_cast<std::size_t>(id % threads_.size())].add(notice);
    }

    void hand_over() {
        for (std::size_t place = 0; place < threads_.size(); ++place) {
            threads_[place]->hand_over(outgoing_[place]);
        }
    }

    std::uint16_t port_;
    std::string fingerprint_;
    std::size_t max_datagram_;
    std::unordered_set<PeerId> open_;
    NoticeList incoming_;
    /// By thread.
    std::vector<NoticeList> outgoing_;
    std::vector<std::unique_ptr<TransportThread>> threads_;
};

} // namespace

Result<std::unique_ptr<UdpServer>> run_on_threads(std::vector<std::unique_ptr<UdpServer>> sockets,
                                                  TransportThread::Limits limits) try {
    return {std::make_unique<ThreadedServer>(std::move(sockets), limits)};
} catch (const std::system_error& error) {
    return Error{Cause::io_failure,
                 std::string{"cannot start a transport thread: "} + error.what()};
}

} // namespace entangle::udp
