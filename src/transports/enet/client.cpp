#include "transports/checks.hpp"
#include "transports/disconnect_reasons.hpp"
#include "transports/enet/host.hpp"

#include <entangle/enet.hpp>

namespace entangle {

struct EnetClient::Seal {};

namespace enet {
namespace {

/// A client's ENet transport. Each attempt to connect opens a new host, and so a new socket.
class ClientEnd final : public EnetClient {
public:
    ClientEnd(EnetClientSettings settings, const ENetAddress& address)
        : EnetClient{Seal{}}, settings_{std::move(settings)}, address_{address} {}

    void connect() override {
        id_ = PeerId{static_cast<std::uint64_t>(id_) + 1};
        phase_ = Phase::requested;
    }

    void poll(Time now, TransportListener& listener) override {
        if (phase_ == Phase::requested) {
            start_attempt(now, listener);
        }
        for (std::size_t allowance = settings_.max_events_per_poll; is_active();) {
            Event event;
            if (!next_event(host_.get(), event, allowance)) {
                break;
            }
            report(event, listener);
        }
        if (phase_ == Phase::connecting && now - attempt_started_ >= settings_.connect_timeout) {
            end(no_answer(), listener);
        }
    }

    void send(PeerId peer, Bytes datagram) override {
        if (peer == id_ && phase_ == Phase::connected) {
            send_datagram(host_->peers, datagram);
        }
    }

    void flush() override {
        if (is_active()) {
            enet::flush(host_.get());
        }
    }

    void close(PeerId peer) override {
        if (peer == id_ && phase_ == Phase::connected) {
            drop_peer(host_->peers, Signal::goodbye);
            disconnect();
        }
    }

    [[nodiscard]] std::size_t max_datagram() const override { return largest_payload; }
    void disable_timeout() override { times_out_ = false; }

private:
    enum class Phase : std::uint8_t { idle, requested, connecting, connected };

    [[nodiscard]] bool is_active() const { return phase_ >= Phase::connecting; }

    [[nodiscard]] Error no_answer() const {
        return {Cause::unreachable,
                "no answer from " + settings_.host + " port " + std::to_string(settings_.port)};
    }

    void start_attempt(Time now, TransportListener& listener) {
        auto host = open_host(1, nullptr);
        if (!host) {
            end(host.error(), listener);
            return;
        }
        host_ = *std::move(host);
        enet_host_connect(host_.get(), &address_, channel_count, 0);
        phase_ = Phase::connecting;
        attempt_started_ = now;
    }

    void report(const Event& event, TransportListener& listener) {
        if (phase_ == Phase::connected) {
            if (const std::optional<Bytes> datagram = event.datagram()) {
                listener.received(id_, *datagram);
            } else if (const std::optional<Error> reason = disconnect_reason(event)) {
                end(*reason, listener);
            }
        } else if (event.signal() == Signal::welcome) {
            phase_ = Phase::connected;
            if (!times_out_) {
                lift_timeout(event.peer);
            }
            listener.connected(id_);
        } else if (event.signal() == Signal::full) {
            end(transports::server_full(), listener);
        } else if (event.signal() == Signal::address_full) {
            end(transports::address_full(), listener);
        } else if (disconnect_reason(event)) {
            end(no_answer(), listener);
        }
    }

    void disconnect() {
        phase_ = Phase::idle;
        host_.reset();
    }

    void end(const Error& reason, TransportListener& listener) {
        disconnect();
        listener.disconnected(id_, reason);
    }

    Library library_;
    EnetClientSettings settings_;
    ENetAddress address_;
    Host host_;
    bool times_out_ = true;
    Phase phase_ = Phase::idle;
    PeerId id_{};
    Time attempt_started_{};
};

} // namespace
} // namespace enet

Result<std::unique_ptr<EnetClient>> EnetClient::create(EnetClientSettings settings) {
    if (auto checked = transports::require({{"port", settings.port},
                                            {"connect_timeout", settings.connect_timeout},
                                            {"max_events_per_poll", settings.max_events_per_poll}});
        !checked) {
        return checked.error();
    }
    const auto address = enet::resolve(settings.host, settings.port);
    if (!address) {
        return address.error();
    }
    return {std::make_unique<enet::ClientEnd>(std::move(settings), *address)};
}

} // namespace entangle
