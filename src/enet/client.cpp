#include "enet/host.hpp"
#include "link/checks.hpp"
#include "link/endings.hpp"

#include <entangle/enet.hpp>

namespace entangle {

struct EnetClient::Seal {};

namespace enet {
namespace {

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
            dial(now, listener);
        }
        for (std::size_t allowance = settings_.max_events_per_poll; is_active();) {
            Event event;
            if (!next_event(host_.get(), event, allowance)) {
                break;
            }
            report(event, listener);
        }
        if (phase_ == Phase::dialling && now - dialled_ >= settings_.connect_timeout) {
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
            enet_host_flush(host_.get());
        }
    }

    void close(PeerId peer) override {
        if (peer == id_ && phase_ == Phase::connected) {
            part(host_->peers, Signal::goodbye);
            hang_up();
        }
    }

    [[nodiscard]] std::size_t max_datagram() const override { return largest_payload; }

private:
    enum class Phase : std::uint8_t { idle, requested, dialling, connected };

    [[nodiscard]] bool is_active() const { return phase_ >= Phase::dialling; }

    [[nodiscard]] Error no_answer() const {
        return {Cause::unreachable,
                "no answer from " + settings_.host + " port " + std::to_string(settings_.port)};
    }

    void dial(Time now, TransportListener& listener) {
        auto host = open_host(1, nullptr);
        if (!host) {
            end(host.error(), listener);
            return;
        }
        host_ = *std::move(host);
        enet_host_connect(host_.get(), &address_, channel_count, 0);
        phase_ = Phase::dialling;
        dialled_ = now;
    }

    void report(const Event& event, TransportListener& listener) {
        if (phase_ == Phase::connected) {
            if (const std::optional<Bytes> datagram = event.datagram()) {
                listener.received(id_, *datagram);
            } else if (const std::optional<Error> reason = ending(event)) {
                end(*reason, listener);
            }
        } else if (event.signal() == Signal::welcome) {
            phase_ = Phase::connected;
            listener.connected(id_);
        } else if (event.signal() == Signal::full) {
            end(link::server_full(), listener);
        } else if (event.signal() == Signal::address_full) {
            end(link::address_full(), listener);
        } else if (ending(event)) {
            end(no_answer(), listener);
        }
    }

    void hang_up() {
        phase_ = Phase::idle;
        host_.reset();
    }

    void end(const Error& reason, TransportListener& listener) {
        hang_up();
        listener.disconnected(id_, reason);
    }

    Library library_;
    EnetClientSettings settings_;
    ENetAddress address_;
    Host host_;
    Phase phase_ = Phase::idle;
    PeerId id_{};
    Time dialled_{};
};

} // namespace
} // namespace enet

Result<std::unique_ptr<EnetClient>> EnetClient::create(EnetClientSettings settings) {
    if (auto checked = link::require({{"port", settings.port},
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
