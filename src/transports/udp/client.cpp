#include "transports/udp/client.hpp"

#include "transports/checks.hpp"
#include "transports/udp/identity.hpp"
#include "transports/udp/session.hpp"

#include <algorithm>
#include <charconv>

namespace entangle {

struct UdpClient::Seal {};

namespace udp {
namespace {

/// How long to wait on an address that has not answered, while others are untried. A name often has
/// an IPv6 address that leads nowhere, and a `Client` waits only so long.
constexpr Duration silent_address_time = std::chrono::seconds{2};

/// Bounds how often forged challenges can make one attempt start again.
constexpr std::size_t max_challenges = 32;

/// A client's UDP transport. It tries the server's addresses in turn until one completes a
/// handshake.
class DtlsClient final : public UdpClient {
public:
    DtlsClient(UdpClientSettings settings, Context context, std::vector<Address> addresses)
        : UdpClient{Seal{}},
          settings_{std::move(settings)},
          context_{std::move(context)},
          addresses_{std::move(addresses)} {}

    Result<> trust() {
        return install_trust(context_.ssl.get(), settings_,
                             std::ranges::all_of(addresses_, &Address::is_loopback), pin_);
    }

    void connect() override {
        session_.reset();
        id_ = PeerId{static_cast<std::uint64_t>(id_) + 1};
        untried_ = addresses_.size();
    }

    void poll(Time now, TransportListener& listener) override {
        read(now, listener);
        if (is_handshaking()) {
            watch_handshake(now, listener);
        }
        if (!session_ && untried_ > 0) {
            start_attempt(now, listener);
        }
    }

    void send(PeerId peer, Bytes datagram) override {
        if (peer == id_ && is_connected() &&
            (datagram.size() > max_datagram() || !session_->send(datagram))) {
            ++statistics_.dropped.unsent;
        }
    }

    void close(PeerId peer) override {
        if (peer == id_ && is_connected()) {
            session_->send_close();
            disconnect();
        }
    }

    [[nodiscard]] std::size_t max_datagram() const override {
        return settings_.datagram_size - record_overhead;
    }

    Result<std::unique_ptr<Transport>> transport_to(const std::string& address) override {
        return client_for(address, settings_);
    }

    [[nodiscard]] UdpStatistics statistics() const override {
        UdpStatistics all = statistics_;
        all.connections = is_connected() ? 1 : 0;
        all.handshakes = is_handshaking() ? 1 : 0;
        return all;
    }

private:
    [[nodiscard]] bool is_connected() const { return session_ && session_->is_established(); }
    [[nodiscard]] bool is_handshaking() const { return session_ && !session_->is_established(); }

    void start_attempt(Time now, TransportListener& listener) {
        --untried_;
        attempt_started_ = now;
        answered_ = false;
        if (auto opened = socket_.connect(addresses_.front()); !opened) {
            skip_address(opened.error(), listener);
            return;
        }
        challenges_.clear();
        start_handshake(now, listener);
    }

    void start_handshake(Time now, TransportListener& listener) {
        is_challenged_ = false;
        session_ = Session::create(context_, socket_);
        if (!session_) {
            end(openssl_error(Cause::io_failure, "cannot start a handshake"), listener);
        } else if (session_->connect(addresses_.front(), now) == Session::Event::ended) {
            end(Error{session_->reason()}, listener);
        }
    }

    /// Repeats the last flight, or gives up on the address. ICMP errors count only here: anyone can
    /// forge one, so none may end an established connection.
    void watch_handshake(Time now, TransportListener& listener) {
        const std::string last_error = socket_.last_error();
        const Duration share = settings_.connect_timeout / std::ssize(addresses_);
        const Duration timeout =
            answered_ || untried_ == 0 ? share : std::min(share, silent_address_time);
        if (last_error.empty() && now - attempt_started_ < timeout) {
            session_->repeat_flight(now, retry_interval);
            return;
        }
        ++statistics_.failed_handshakes;
        skip_address({Cause::unreachable,
                      "cannot reach " + addresses_.front().text() + ": " +
                          (last_error.empty() ? "no answer within connect_timeout" : last_error)},
                     listener);
    }

    /// Returns whether the session is to get the challenge. A second with another mark shows that a
    /// router has changed the client's port, or that the server has restarted. OpenSSL would ignore
    /// it, so the handshake starts again.
    bool take_challenge(CookieMark mark, Time now, TransportListener& listener) {
        if (std::ranges::count(challenges_, mark) > 0 || challenges_.size() == max_challenges) {
            return false;
        }
        challenges_.push_back(mark);
        if (!std::exchange(is_challenged_, true)) {
            return true;
        }
        start_handshake(now, listener);
        return false;
    }

    /// Moves on to the next address. Rotating leaves a working one in front for the next `connect`.
    void skip_address(const Error& reason, TransportListener& listener) {
        session_.reset();
        std::rotate(addresses_.begin(), addresses_.begin() + 1, addresses_.end());
        if (untried_ == 0) {
            end(reason, listener);
        }
    }

    void read(Time now, TransportListener& listener) {
        // The buffers are on the stack, so that a load test's many clients share them.
        DatagramBuffer ciphertext;
        DatagramBuffer plaintext;
        for (std::size_t count = 0; session_ && count < settings_.max_datagrams_per_poll; ++count) {
            const std::optional<Socket::Arrival> arrival = socket_.receive(ciphertext);
            if (!arrival) {
                return;
            }
            const Records records{arrival->datagram};
            answered_ |= !records.empty();
            bool rejected = false;
            for (const Record& record : records) {
                rejected |= !session_ || !take(record, plaintext, now, listener);
            }
            statistics_.dropped.malformed += records.empty() && !arrival->datagram.empty() ? 1U : 0;
            statistics_.dropped.rejected += rejected ? 1 : 0;
        }
    }

    /// Returns false if the session rejected the record.
    bool take(const Record& record, std::span<std::byte> plaintext, Time now,
              TransportListener& listener) {
        if (const std::optional<CookieMark> mark = record.challenge();
            mark && is_handshaking() && !take_challenge(*mark, now, listener)) {
            return false;
        }
        const Session::Event event = session_->take(record, now, plaintext);
        if (event == Session::Event::data) {
            listener.received(id_, plaintext);
        } else if (event == Session::Event::established) {
            listener.connected(id_);
        } else if (event == Session::Event::ended) {
            statistics_.failed_handshakes += is_handshaking() ? 1U : 0;
            end(Error{session_->reason()}, listener);
        }
        return event != Session::Event::rejected;
    }

    void disconnect() {
        session_.reset();
        socket_.close();
        untried_ = 0;
    }

    /// `reason` must not belong to the session, which is destroyed here.
    void end(const Error& reason, TransportListener& listener) {
        disconnect();
        listener.disconnected(id_, reason);
    }

    UdpClientSettings settings_;
    Digest pin_{};
    Context context_;
    std::vector<Address> addresses_;
    UdpStatistics statistics_;
    Socket socket_{statistics_, settings_.socket_buffer_bytes};
    std::unique_ptr<Session> session_;
    PeerId id_{};
    /// The addresses that this `connect` has yet to try.
    std::size_t untried_ = 0;
    /// When the present address was first tried, and whether it has sent any record.
    Time attempt_started_{};
    bool answered_ = false;
    /// The marks of the challenges that this address has sent, and whether the session has had one.
    std::vector<CookieMark> challenges_;
    bool is_challenged_ = false;
};

} // namespace

Result<std::unique_ptr<UdpClient>> create_client(UdpClientSettings settings,
                                                 std::vector<Address> addresses) {
    auto context = Context::create(settings.datagram_size, client_curves);
    if (!context) {
        return context.error();
    }
    auto client = std::make_unique<DtlsClient>(std::move(settings), *std::move(context),
                                               std::move(addresses));
    if (auto trusted = client->trust(); !trusted) {
        return trusted.error();
    }
    return {std::move(client)};
}

} // namespace udp

Result<std::unique_ptr<UdpClient>> UdpClient::create(UdpClientSettings settings) {
    if (auto checked =
            transports::require({{"port", settings.port},
                                 {"connect_timeout", settings.connect_timeout},
                                 {"max_datagrams_per_poll", settings.max_datagrams_per_poll}});
        !checked) {
        return checked.error();
    }
    auto addresses = udp::resolve(settings.host, settings.port);
    if (!addresses) {
        return addresses.error();
    }
    return udp::create_client(std::move(settings), *std::move(addresses));
}

Result<std::unique_ptr<Transport>> udp::client_for(const std::string& address,
                                                   UdpClientSettings settings) {
    const std::size_t end = std::min(address.find('#'), address.size());
    const std::size_t colon = address.rfind(':', end);
    settings.port = 0;
    if (colon == std::string::npos ||
        std::from_chars(&address[colon + 1], &address[end], settings.port).ptr != &address[end]) {
        return Error{Cause::invalid_argument, "an address must be host:port#fingerprint"};
    }
    settings.host = address.substr(0, colon);
    if (end < address.size()) {
        settings.fingerprint = address.substr(end + 1);
        settings.ca_file.clear();
        settings.insecure_skip_verification = false;
    }
    Result<std::unique_ptr<UdpClient>> client = UdpClient::create(std::move(settings));
    if (!client) {
        return client.error();
    }
    return {*std::move(client)};
}

std::string UdpServer::address(const std::string& host) const {
    return host + ":" + std::to_string(port()) + "#" + fingerprint();
}

Result<std::unique_ptr<Transport>> UdpServer::transport_to(const std::string& address) {
    return udp::client_for(address, {.datagram_size = max_datagram() + udp::record_overhead});
}

} // namespace entangle
