#include "base/allowance.hpp"
#include "base/assert.hpp"
#include "transports/checks.hpp"
#include "transports/udp/handshake_queue.hpp"
#include "transports/udp/identity.hpp"
#include "transports/udp/threads/threaded_server.hpp"

namespace entangle {

namespace udp {
namespace {

using Dropped = UdpStatistics::Dropped;

/// A client whose handshake is complete, with its rate limits.
struct Connection {
    PeerId id{};
    Address address;
    ClientRandom random{};
    std::unique_ptr<Session> session;
    base::Allowance datagrams;
    base::Allowance bytes;
};

/// What all of a server's sockets share.
struct Shared {
    Shared(Context made, const UdpServerSettings& settings)
        : context{std::move(made)}, counts{settings} {}

    Context context;
    ConnectionCounts counts;
    std::string fingerprint;
    CookieKey cookie_key;
};

/// A server's UDP transport: one socket, with a DTLS session for each client's address.
class DtlsServer final : public UdpServer {
public:
    DtlsServer(UdpServerSettings settings, std::shared_ptr<Shared> shared)
        : UdpServer{Seal{}},
          settings_{std::move(settings)},
          shared_{std::move(shared)},
          handshakes_{settings_,       shared_->context, socket_,
                      shared_->counts, statistics_,      shared_->cookie_key} {}

    /// Binds the first of the addresses that this machine has.
    Result<> bind(const std::vector<Address>& addresses) {
        Result<> bound;
        for (const Address& address : addresses) {
            bound = socket_.bind(address);
            if (bound || bound.error().cause == Cause::address_in_use) {
                break;
            }
        }
        return bound;
    }

    Result<> bind_beside(DtlsServer& first) { return socket_.bind_beside(first.socket_); }

    void connect() override {}

    void poll(Time now, TransportListener& listener) override {
        holdup_.note(now);
        for (std::size_t count = 0; count < settings_.max_datagrams_per_poll; ++count) {
            const std::optional<Socket::Arrival> arrival = socket_.receive(ciphertext_);
            if (!arrival) {
                break;
            }
            if (const Drop drop = take_datagram(*arrival, now, listener)) {
                ++(statistics_.dropped.*drop);
            }
        }
        handshakes_.serve(now);
        socket_.flush();
        ENTANGLE_ASSERT(by_id_.size() == connections_.size(),
                        "each connection has one id and one address");
    }

    void send(PeerId peer, Bytes datagram) override {
        const auto found = by_id_.find(peer);
        if (found != by_id_.end() &&
            (datagram.size() > max_datagram() || !found->second->session->send(datagram))) {
            ++statistics_.dropped.unsent;
        }
    }

    /// Sends are held only for a caller who is known to flush.
    void flush() override {
        socket_.start_batching();
        socket_.flush();
    }

    void close(PeerId peer) override {
        if (const auto found = by_id_.find(peer); found != by_id_.end()) {
            remove(*found->second).session->send_close();
            socket_.flush();
        }
    }

    [[nodiscard]] std::size_t max_datagram() const override {
        return settings_.datagram_size - record_overhead;
    }

    [[nodiscard]] std::uint16_t port() const override { return socket_.port(); }
    [[nodiscard]] const std::string& fingerprint() const override { return shared_->fingerprint; }

    [[nodiscard]] UdpStatistics statistics() const override {
        UdpStatistics all = statistics_;
        all.connections = connections_.size();
        all.handshakes = handshakes_.started();
        all.waiting = handshakes_.waiting();
        return all;
    }

private:
    Connection* find(const Address& address) {
        const auto found = connections_.find(address);
        return found == connections_.end() ? nullptr : &found->second;
    }

    Drop take_datagram(const Socket::Arrival& arrival, Time now, TransportListener& listener) {
        const Records records{arrival.datagram};
        if (records.empty()) {
            return arrival.datagram.empty() ? nullptr : &Dropped::malformed;
        }
        if (const auto random = records.begin()->client_random()) {
            const Connection* connection = find(arrival.from);
            if (connection && connection->random == random) {
                return &Dropped::rejected;
            }
            return handshakes_.receive_hello(arrival.from, *records.begin(), connection != nullptr,
                                             now);
        }
        Drop drop = nullptr;
        for (const Record& record : records) {
            if (const Drop cause = take_record(arrival.from, record, now, listener)) {
                drop = cause;
            }
        }
        return drop;
    }

    /// An address has both a connection and a handshake when its client starts over. The old
    /// connection lasts until the new one is proven, so a forged or replayed hello cannot end it.
    Drop take_record(const Address& from, const Record& record, Time now,
                     TransportListener& listener) {
        Connection* connection = find(from);
        const bool is_traffic = record.encrypted && record.type != RecordType::handshake;
        if (HandshakeQueue::PendingClient* client =
                connection && is_traffic ? nullptr : handshakes_.find_started(from)) {
            return advance(*client, record, now, listener);
        }
        return connection ? deliver(*connection, record, now, listener) : &Dropped::foreign;
    }

    /// Feeds a record to a handshake, and admits the client if that completes the handshake.
    Drop advance(HandshakeQueue::PendingClient& client, const Record& record, Time now,
                 TransportListener& listener) {
        std::span<std::byte> no_plaintext;
        const Session::Event event = client.session->take(record, now, no_plaintext);
        if (event == Session::Event::established) {
            // Counted anew first, so that no other thread takes the client's place.
            shared_->counts.add(client.address);
            admit(handshakes_.remove(client.address), listener);
        } else if (event == Session::Event::ended) {
            ++statistics_.failed_handshakes;
            handshakes_.remove(client.address);
        }
        return event == Session::Event::rejected ? &Dropped::rejected : nullptr;
    }

    void admit(HandshakeQueue::PendingClient client, TransportListener& listener) {
        if (const Connection* old = find(client.address)) {
            listener.disconnected(remove(*old).id,
                                  {Cause::timed_out, "a new connection took over the address"});
        }
        const PeerId id{++last_id_};
        Connection& connection = connections_[client.address];
        connection = {id, client.address, client.random, std::move(client.session), {}};
        by_id_.emplace(id, &connection);
        listener.connected(id);
    }

    Drop deliver(Connection& connection, const Record& record, Time now,
                 TransportListener& listener) {
        std::span<std::byte> plaintext{plaintext_};
        const Session::Event event = connection.session->take(record, now, plaintext);
        if (event == Session::Event::ended) {
            const Connection gone = remove(connection);
            listener.disconnected(gone.id, gone.session->reason());
            return nullptr;
        }
        if (event != Session::Event::data) {
            return &Dropped::rejected;
        }
        // Only authenticated records are charged, or a forger could use up a client's allowance.
        const auto take = [&](base::Allowance& allowance, std::size_t amount, std::size_t rate) {
            return allowance.take(amount, static_cast<double>(rate), now, holdup_.span());
        };
        if (connection.bytes.is_spent(now) ||
            !take(connection.datagrams, 1, settings_.max_peer_datagrams_per_second) ||
            !take(connection.bytes, record.bytes.size(), settings_.max_peer_bytes_per_second)) {
            return &Dropped::rate_limited;
        }
        listener.received(connection.id, plaintext);
        return nullptr;
    }

    Connection remove(const Connection& connection) {
        by_id_.erase(connection.id);
        shared_->counts.remove(connection.address);
        return std::move(connections_.extract(connection.address).mapped());
    }

    UdpServerSettings settings_;
    std::shared_ptr<Shared> shared_;
    UdpStatistics statistics_;
    Socket socket_{statistics_, settings_.socket_buffer_bytes};
    HandshakeQueue handshakes_;
    std::unordered_map<Address, Connection, AddressHash> connections_;
    std::unordered_map<PeerId, Connection*> by_id_;
    base::Holdup holdup_;
    std::uint64_t last_id_ = 0;
    DatagramBuffer ciphertext_{};
    DatagramBuffer plaintext_{};
};

/// The settings for each of several sockets, which get equal shares of the limits on joining.
UdpServerSettings share_of(UdpServerSettings settings, std::size_t sockets) {
    for (std::size_t* limit :
         {&settings.max_handshakes, &settings.max_waiting, &settings.max_hellos_per_poll,
          &settings.max_handshakes_per_poll, &settings.max_datagrams_per_poll}) {
        *limit = std::max<std::size_t>(*limit / sockets, 1);
    }
    return settings;
}

Result<std::unique_ptr<UdpServer>> open_sockets(const UdpServerSettings& settings,
                                                const std::shared_ptr<Shared>& shared,
                                                const std::vector<Address>& addresses) {
    const std::size_t count =
        Socket::can_share_port ? std::max<std::size_t>(settings.threads, 1) : 1;
    const UdpServerSettings share = share_of(settings, count);
    UdpServerSettings each = share;
    if (settings.threads > 0) {
        each.max_datagrams_per_poll =
            std::min(each.max_datagrams_per_poll, TransportThread::datagrams_per_round);
    }
    std::vector<std::unique_ptr<UdpServer>> sockets;
    for (DtlsServer* first = nullptr; sockets.size() < count;) {
        auto socket = std::make_unique<DtlsServer>(each, shared);
        if (auto bound = first != nullptr ? socket->bind_beside(*first) : socket->bind(addresses);
            !bound) {
            return bound.error();
        }
        first = first != nullptr ? first : socket.get();
        sockets.push_back(std::move(socket));
    }
    if (settings.threads == 0) {
        return std::move(sockets[0]);
    }
    // A setting of 0 leaves the sockets' buffers to the system.
    const std::size_t bytes =
        std::max(settings.socket_buffer_bytes, UdpServerSettings{}.socket_buffer_bytes);
    return run_on_threads(std::move(sockets), {share.max_datagrams_per_poll, bytes});
}

} // namespace
} // namespace udp

Result<std::unique_ptr<UdpServer>> UdpServer::listen(UdpServerSettings settings) {
    if (auto checked = transports::require(
            {{"max_connections", settings.max_connections},
             {"max_connections_per_address", settings.max_connections_per_address},
             {"max_handshakes", settings.max_handshakes},
             {"max_waiting", settings.max_waiting},
             {"max_hellos_per_poll", settings.max_hellos_per_poll},
             {"max_handshakes_per_poll", settings.max_handshakes_per_poll},
             {"handshake_timeout", settings.handshake_timeout},
             {"max_peer_datagrams_per_second", settings.max_peer_datagrams_per_second},
             {"max_peer_bytes_per_second", settings.max_peer_bytes_per_second},
             {"max_datagrams_per_poll", settings.max_datagrams_per_poll}});
        !checked) {
        return checked.error();
    }
    if (settings.threads > 64) {
        return Error{Cause::invalid_argument, "threads must be at most 64"};
    }
    auto context = udp::Context::create(settings.datagram_size, udp::server_curves);
    if (!context) {
        return context.error();
    }
    // Clients send no certificate, and this limit also sizes the fragments that OpenSSL will hold.
    SSL_CTX_set_max_cert_list(context->ssl.get(), 0);
    const auto addresses = udp::resolve(settings.host, settings.port);
    if (!addresses) {
        return addresses.error();
    }
    auto fingerprint = udp::install_identity(context->ssl.get(), settings);
    if (!fingerprint) {
        return fingerprint.error();
    }
    const auto shared = std::make_shared<udp::Shared>(*std::move(context), settings);
    shared->fingerprint = *std::move(fingerprint);
    if (auto filled = udp::fill_random(std::as_writable_bytes(std::span{&shared->cookie_key, 1}));
        !filled) {
        return filled.error();
    }
    return udp::open_sockets(settings, shared, *addresses);
}

} // namespace entangle
