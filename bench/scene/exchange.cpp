#include "scene/exchange.hpp"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace bench {

using entangle::Bytes;
using entangle::PeerId;

class Exchange::ClientEnd final : public Transport {
public:
    ClientEnd(Exchange& exchange, std::size_t ack_lag) : exchange_{exchange}, ack_lag_{ack_lag} {}

    void connect() override {
        if (peer_) {
            throw std::runtime_error{"a client lost its connection"};
        }
        peer_ = PeerId{exchange_.first_letters_.size()};
        exchange_.first_letters_.push_back(no_letter);
        exchange_.arrivals_.push_back(*peer_);
    }

    void poll(Time /*now*/, entangle::TransportListener& listener) override {
        if (!peer_) {
            return;
        }
        if (!std::exchange(announced_, true)) {
            listener.connected(*peer_);
        }
        const Bag& outbox = exchange_.outbox_;
        std::uint32_t& first = exchange_.first_letters_[static_cast<std::size_t>(*peer_)];
        for (auto at = std::exchange(first, no_letter); at != no_letter;
             at = outbox.letters[at].next) {
            if (!exchange_.is_lost()) {
                listener.received(*peer_, outbox.read(outbox.letters[at]));
            }
        }
    }

    void send(PeerId peer, Bytes datagram) override {
        if (!exchange_.is_lost()) {
            exchange_.inbox_in(ack_lag_).put(peer, datagram);
        }
    }

    void close(PeerId peer) override { exchange_.close(peer); }
    [[nodiscard]] std::size_t max_datagram() const override { return exchange_.max_datagram(); }

private:
    Exchange& exchange_;
    std::size_t ack_lag_;
    std::optional<PeerId> peer_;
    bool announced_ = false;
};

void Exchange::Bag::put(PeerId peer, Bytes datagram) {
    letters.push_back({static_cast<std::uint32_t>(peer), static_cast<std::uint32_t>(bytes.size()),
                       static_cast<std::uint32_t>(datagram.size())});
    bytes.insert(bytes.end(), datagram.begin(), datagram.end());
}

Bytes Exchange::Bag::read(const Letter& letter) const {
    return Bytes{bytes}.subspan(letter.offset, letter.size);
}

void Exchange::Bag::clear() {
    // With room to spare, a busier tick does not allocate on the server's account.
    const auto clear_with_room = [](auto& items) {
        const std::size_t used = items.size();
        items.clear();
        if (items.capacity() < 2 * used) {
            items.reserve(3 * used);
        }
    };
    clear_with_room(letters);
    clear_with_room(bytes);
}

std::unique_ptr<entangle::Transport> Exchange::add_client(std::size_t ack_lag) {
    return std::make_unique<ClientEnd>(*this, ack_lag);
}

void Exchange::dispatch() {
    for (auto at = static_cast<std::uint32_t>(outbox_.letters.size()); at-- > 0;) {
        Letter& letter = outbox_.letters[at];
        letter.next = std::exchange(first_letters_[letter.peer], at);
    }
    for (const std::uint32_t first : first_letters_) {
        for (auto at = first; at != no_letter; at = outbox_.letters[at].next) {
            const Letter& letter = outbox_.letters[at];
            hash_ =
                XXH3_64bits_withSeed(outbox_.read(letter).data(), letter.size, hash_ + letter.peer);
        }
    }
    bytes_sent_ += outbox_.bytes.size();
}

void Exchange::end_tick() {
    if (closed_) {
        throw std::runtime_error{"a connection was closed during the scene"};
    }
    std::ranges::fill(first_letters_, no_letter);
    outbox_.clear();
    inbox_in(0).clear();
    ++tick_;
}

void Exchange::reset_counts() {
    bytes_sent_ = 0;
    hash_ = 0;
}

void Exchange::poll(Time /*now*/, entangle::TransportListener& listener) {
    for (const PeerId peer : arrivals_) {
        listener.connected(peer);
    }
    arrivals_.clear();
    Bag& inbox = inbox_in(0);
    for (const Letter& letter : inbox.letters) {
        listener.received(PeerId{letter.peer}, inbox.read(letter));
    }
    inbox.letters.clear();
}

void Exchange::send(PeerId peer, Bytes datagram) {
    outbox_.put(peer, datagram);
}

void Exchange::close(PeerId /*peer*/) {
    closed_ = true;
}

} // namespace bench
