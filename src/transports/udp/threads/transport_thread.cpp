#include "transports/udp/threads/transport_thread.hpp"

namespace entangle::udp {
namespace {

/// To wake for each datagram would cost more than to read it, so the thread looks this often.
constexpr Duration look_interval = std::chrono::milliseconds{1};

} // namespace

TransportThread::~TransportThread() {
    {
        const std::scoped_lock lock{mutex_};
        is_stopping_ = true;
    }
    woken_.notify_one();
    thread_.join();
}

void TransportThread::hand_over(NoticeList& outgoing) {
    if (outgoing.size() == 0) {
        return;
    }
    {
        const std::scoped_lock lock{mutex_};
        if (outgoing_.bytes_held() < limits_.bytes) {
            outgoing_.take(outgoing);
        }
        outgoing.drain([&](const NoticeList::Notice& notice) {
            notice.kind == NoticeList::Kind::datagram ? static_cast<void>(++unsent_)
                                                      : outgoing_.add(notice);
        });
    }
    woken_.notify_one();
}

void TransportThread::collect(NoticeList& incoming) {
    const std::scoped_lock lock{mutex_};
    incoming.take(incoming_);
}

UdpStatistics TransportThread::statistics() const {
    const std::scoped_lock lock{mutex_};
    UdpStatistics statistics = statistics_;
    statistics.dropped.unsent += unsent_;
    return statistics;
}

bool TransportThread::trade(bool may_wait, bool& is_last) {
    std::unique_lock lock{mutex_};
    incoming_.take(heard_);
    statistics_ = socket_->statistics();
    if (may_wait) {
        woken_.wait_for(lock, look_interval, [&] { return is_stopping_ || outgoing_.size() > 0; });
    }
    sending_.take(outgoing_);
    is_last = is_stopping_;
    return incoming_.size() < limits_.datagrams && incoming_.bytes_held() < limits_.bytes;
}

void TransportThread::run() {
    for (bool is_last = false, is_idle = true; !is_last;) {
        const bool has_room = trade(is_idle, is_last);
        sending_.drain([&](const NoticeList::Notice& notice) {
            notice.kind == NoticeList::Kind::datagram ? socket_->send(notice.peer, notice.bytes)
                                                      : socket_->close(notice.peer);
        });
        socket_->flush();
        const std::uint64_t before = socket_->statistics().datagrams_received;
        if (has_room) {
            socket_->poll(std::chrono::steady_clock::now(), *this);
        }
        is_idle = socket_->statistics().datagrams_received == before;
    }
}

void TransportThread::connected(PeerId peer) {
    heard_.add({NoticeList::Kind::connected, peer});
}

void TransportThread::received(PeerId peer, Bytes datagram) {
    heard_.add({NoticeList::Kind::datagram, peer, datagram});
}

void TransportThread::disconnected(PeerId peer, const Error& reason) {
    heard_.add(
        {NoticeList::Kind::ended, peer, std::as_bytes(std::span{reason.message}), reason.cause});
}

} // namespace entangle::udp
