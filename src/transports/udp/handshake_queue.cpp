#include "transports/udp/handshake_queue.hpp"

#include "base/assert.hpp"
#include "transports/udp/big_endian.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

namespace entangle::udp {
namespace {

/// A cookie is good for the period it was made in, and the next.
constexpr Duration cookie_period = std::chrono::seconds{30};

std::optional<Cookie> make_cookie(const CookieKey& key, const Address& address,
                                  const ClientRandom& random, std::int64_t period) {
    const struct {
        Address address;
        ClientRandom random;
        std::int64_t period;
    } message{address, random, period};
    static_assert(std::has_unique_object_representations_v<decltype(message)>);
    const Result<Digest> digest = hmac_sha256(key.secret, std::as_bytes(std::span{&message, 1}));
    if (!digest) {
        return std::nullopt;
    }
    Cookie cookie;
    std::copy_n(digest->begin(), cookie.size(), cookie.begin());
    const auto mark = std::bit_cast<CookieMark>(
        static_cast<std::uint32_t>(AddressHash{}(address) ^ number_at(random, 0, 8) ^ key.salt));
    std::ranges::copy(mark, cookie.begin());
    return cookie;
}

} // namespace

HandshakeQueue::HandshakeQueue(const UdpServerSettings& settings, const Context& context,
                               Socket& socket, ConnectionCounts& counts, UdpStatistics& statistics,
                               const CookieKey& cookie_key)
    : settings_{settings},
      context_{context},
      socket_{socket},
      counts_{counts},
      statistics_{statistics},
      cookie_key_{cookie_key} {}

Drop HandshakeQueue::receive_hello(const Address& from, const Record& hello, bool replaces,
                                   Time now) {
    const auto found = by_address_.find(from);
    if (found != by_address_.end() && found->second->random == hello.client_random()) {
        PendingClient& client = *found->second;
        if (client.session) {
            client.session->repeat_flight(now, answer_interval);
        } else {
            client.since = now;
        }
        return nullptr;
    }
    // A waiting client's hello is kept, so this limit bounds the queue's memory.
    if (hello.bytes.size() > 2 * safe_datagram_size) {
        return &UdpStatistics::Dropped::malformed;
    }
    if (++hellos_ > settings_.max_hellos_per_poll) {
        return &UdpStatistics::Dropped::busy;
    }
    const Session::HelloResult result = verify(from, hello, now);
    if (result == Session::HelloResult::verified) {
        return enqueue(from, hello, replaces, now);
    }
    return result == Session::HelloResult::malformed ? &UdpStatistics::Dropped::malformed : nullptr;
}

Session::HelloResult HandshakeQueue::verify(const Address& from, const Record& hello, Time now) {
    if (!cookie_checker_) {
        cookie_checker_ = Session::create(context_, socket_);
    }
    const ClientRandom random = *hello.client_random();
    const auto period = now.time_since_epoch() / cookie_period;
    const auto current = make_cookie(cookie_key_, from, random, period);
    const auto previous = make_cookie(cookie_key_, from, random, period - 1);
    if (!cookie_checker_ || !current || !previous) {
        return Session::HelloResult::malformed;
    }
    return cookie_checker_->listen(from, hello, {*current, *previous});
}

Drop HandshakeQueue::enqueue(const Address& from, const Record& hello, bool replaces, Time now) {
    if (by_address_.contains(from)) {
        remove(from);
    }
    if (replaces) {
        counts_.add(from);
    } else if (const std::optional<Refusal> refusal = counts_.try_add(from)) {
        socket_.send(from, refusal_alert(hello, *refusal));
        return &UdpStatistics::Dropped::full;
    }
    if (waiting_.size() >= settings_.max_waiting) {
        counts_.remove(from);
        return &UdpStatistics::Dropped::busy;
    }
    waiting_.push_back({.address = from,
                        .random = *hello.client_random(),
                        .since = now,
                        .hello = {hello.bytes.begin(), hello.bytes.end()}});
    by_address_.emplace(from, std::prev(waiting_.end()));
    return nullptr;
}

HandshakeQueue::PendingClient* HandshakeQueue::find_started(const Address& address) {
    const auto found = by_address_.find(address);
    return found != by_address_.end() && found->second->session ? &*found->second : nullptr;
}

HandshakeQueue::PendingClient HandshakeQueue::remove(const Address& address) {
    ENTANGLE_ASSERT(by_address_.contains(address), "only a pending client is removed");
    const PendingList::iterator place = by_address_.extract(address).mapped();
    PendingClient client = std::move(*place);
    (client.session ? started_ : waiting_).erase(place);
    counts_.remove(client.address);
    return client;
}

void HandshakeQueue::serve(Time now) {
    ENTANGLE_ASSERT(by_address_.size() == waiting_.size() + started_.size(),
                    "each pending client is either waiting or started");
    hellos_ = 0;
    for (PendingList* clients : {&started_, &waiting_}) {
        for (auto next = clients->begin(); next != clients->end();) {
            if (const PendingClient& client = *next++;
                now - client.since >= settings_.handshake_timeout) {
                ++statistics_.failed_handshakes;
                remove(client.address);
            }
        }
    }
    for (std::size_t turn = 0; turn < settings_.max_handshakes_per_poll && !waiting_.empty() &&
                               started_.size() < settings_.max_handshakes;
         ++turn) {
        start(waiting_.begin(), now);
    }
}

/// The cookie checker keeps only the last hello that it verified, so verify this one again.
void HandshakeQueue::start(PendingList::iterator client, Time now) {
    const std::vector<std::byte> bytes = std::exchange(client->hello, {});
    const Record hello{bytes, RecordType::handshake};
    if (verify(client->address, hello, now) != Session::HelloResult::verified ||
        cookie_checker_->accept(now) == Session::Event::ended) {
        cookie_checker_.reset();
        ++statistics_.failed_handshakes;
        remove(client->address);
        return;
    }
    client->session = std::move(cookie_checker_);
    client->since = now;
    started_.splice(started_.end(), waiting_, client);
}

} // namespace entangle::udp
