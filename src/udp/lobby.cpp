#include "udp/lobby.hpp"

#include <algorithm>
#include <type_traits>

namespace entangle::udp {
namespace {

/// A cookie is good for the period it was made in, and the next.
constexpr Duration cookie_period = std::chrono::seconds{30};

std::optional<Cookie> make_cookie(const Digest& key, const Address& address,
                                  const ClientRandom& random, std::int64_t period) {
    const struct {
        Address address;
        ClientRandom random;
        std::int64_t period;
    } subject{address, random, period};
    static_assert(std::has_unique_object_representations_v<decltype(subject)>);
    const Result<Digest> digest = hmac_sha256(key, std::as_bytes(std::span{&subject, 1}));
    if (!digest) {
        return std::nullopt;
    }
    Cookie cookie;
    std::copy_n(digest->begin(), cookie.size(), cookie.begin());
    return cookie;
}

} // namespace

Lobby::Lobby(const UdpServerSettings& settings, const Context& context, Socket& socket,
             Census& census, UdpStatistics& statistics, const Digest& cookie_key)
    : settings_{settings},
      context_{context},
      socket_{socket},
      census_{census},
      statistics_{statistics},
      cookie_key_{cookie_key} {}

Drop Lobby::greet(const Address& from, const Record& hello, bool replaces, Time now) {
    const auto found = by_address_.find(from);
    if (found != by_address_.end() && found->second->random == hello.client_random()) {
        Guest& guest = *found->second;
        if (guest.session) {
            guest.session->repeat_flight(now, answer_interval);
        } else {
            guest.since = now;
        }
        return nullptr;
    }
    // A hello is kept while it waits, so its size bounds the lobby's memory.
    if (hello.bytes.size() > 2 * safe_datagram_size) {
        return &UdpStatistics::Dropped::malformed;
    }
    if (++hellos_ > settings_.max_hellos_per_poll) {
        return &UdpStatistics::Dropped::busy;
    }
    const Session::Greeting greeting = verify(from, hello, now);
    if (greeting == Session::Greeting::verified) {
        return enqueue(from, hello, replaces, now);
    }
    return greeting == Session::Greeting::malformed ? &UdpStatistics::Dropped::malformed : nullptr;
}

Session::Greeting Lobby::verify(const Address& from, const Record& hello, Time now) {
    if (!doorman_) {
        doorman_ = Session::create(context_, socket_);
    }
    const ClientRandom random = *hello.client_random();
    const auto period = now.time_since_epoch() / cookie_period;
    const auto current = make_cookie(cookie_key_, from, random, period);
    const auto previous = make_cookie(cookie_key_, from, random, period - 1);
    if (!doorman_ || !current || !previous) {
        return Session::Greeting::malformed;
    }
    return doorman_->listen(from, hello, {*current, *previous});
}

Drop Lobby::enqueue(const Address& from, const Record& hello, bool replaces, Time now) {
    if (by_address_.contains(from)) {
        remove(from);
    }
    if (const std::optional<Refusal> refusal = census_.refusal(from); refusal && !replaces) {
        socket_.send(from, refusal_alert(hello, *refusal));
        return &UdpStatistics::Dropped::full;
    }
    if (waiting_.size() >= settings_.max_waiting) {
        return &UdpStatistics::Dropped::busy;
    }
    waiting_.push_back({.address = from,
                        .random = *hello.client_random(),
                        .since = now,
                        .hello = {hello.bytes.begin(), hello.bytes.end()}});
    by_address_.emplace(from, std::prev(waiting_.end()));
    census_.add(from);
    return nullptr;
}

Lobby::Guest* Lobby::find_started(const Address& address) {
    const auto found = by_address_.find(address);
    return found != by_address_.end() && found->second->session ? &*found->second : nullptr;
}

Lobby::Guest Lobby::remove(const Address& address) {
    const Guests::iterator place = by_address_.extract(address).mapped();
    Guest guest = std::move(*place);
    (guest.session ? started_ : waiting_).erase(place);
    census_.remove(guest.address);
    return guest;
}

void Lobby::serve(Time now) {
    hellos_ = 0;
    for (Guests* guests : {&started_, &waiting_}) {
        for (auto next = guests->begin(); next != guests->end();) {
            if (const Guest& guest = *next++; now - guest.since >= settings_.handshake_timeout) {
                ++statistics_.failed_handshakes;
                remove(guest.address);
            }
        }
    }
    for (std::size_t turn = 0; turn < settings_.max_handshakes_per_poll && !waiting_.empty() &&
                               started_.size() < settings_.max_handshakes;
         ++turn) {
        start(waiting_.begin(), now);
    }
}

void Lobby::start(Guests::iterator guest, Time now) {
    const std::vector<std::byte> bytes = std::exchange(guest->hello, {});
    const Record hello{bytes, RecordType::handshake};
    if (verify(guest->address, hello, now) != Session::Greeting::verified ||
        doorman_->accept(now) == Session::Event::ended) {
        doorman_.reset();
        ++statistics_.failed_handshakes;
        remove(guest->address);
        return;
    }
    guest->session = std::move(doorman_);
    guest->since = now;
    started_.splice(started_.end(), waiting_, guest);
}

} // namespace entangle::udp
