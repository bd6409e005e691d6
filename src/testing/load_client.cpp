#include "session/uplink.hpp"

#include <entangle/testing.hpp>

namespace entangle::testing {

struct LoadClient::State final : session::Uplink::Listener {
    State(Schema types, Transport& transport, ClientSettings given)
        : schema{std::move(types)},
          settings{std::move(given)},
          uplink{transport, detail::catalog_of(schema), settings, *this} {}

    void joined(const session::Welcome& /*welcome*/) override {}
    void changed(Event::Kind /*kind*/, const Error& /*reason*/) override {}

    bool packet(Bytes datagram) override {
        connection::Connection& connection = *uplink.connection();
        wire::BitReader in{datagram};
        const auto arrival = connection.open(in);
        const bool accepted = arrival && connection.accept(*arrival, datagram, 0, uplink.now());
        while (!connection.inbox().deliveries().empty()) {
            connection.inbox().pop_delivery();
        }
        return accepted;
    }

    Schema schema;
    ClientSettings settings;
    session::Uplink uplink;
};

LoadClient::LoadClient(const Schema& schema, Transport& transport, ClientSettings settings)
    : state_{std::make_unique<State>(schema, transport, std::move(settings))} {}

LoadClient::LoadClient(LoadClient&&) noexcept = default;
LoadClient& LoadClient::operator=(LoadClient&&) noexcept = default;
LoadClient::~LoadClient() = default;

void LoadClient::update(Time now) {
    state_->uplink.update(now);
    if (state_->uplink.state() == session::Uplink::State::connected) {
        state_->uplink.send({});
    }
}

ClientState LoadClient::state() const {
    return state_->uplink.client_state(true);
}

ClientId LoadClient::id() const {
    return state_->uplink.welcome() ? state_->uplink.welcome()->claim.client : ClientId::none;
}

} // namespace entangle::testing
