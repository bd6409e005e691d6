#include "client/session/client_session.hpp"

#include <entangle/testing.hpp>

namespace entangle::testing {

/// A session that acknowledges every packet and decodes none, so that one process can run many.
struct LoadClient::State final : client::ClientSession::Listener {
    State(Schema types, Transport& transport, ClientSettings given)
        : schema{std::move(types)},
          settings{std::move(given)},
          session{transport, detail::catalog_of(schema), settings, *this} {}

    void joined(const protocol::Welcome& /*welcome*/) override {}
    void state_changed(Event::Kind /*kind*/, const Error& /*reason*/) override {}

    bool packet_received(Bytes datagram) override {
        connection::Connection& connection = *session.connection();
        wire::BitReader in{datagram};
        const auto arrival = connection.open(in);
        const bool accepted = arrival && connection.accept(*arrival, datagram, 0, session.now());
        while (!connection.inbox().deliveries().empty()) {
            connection.inbox().pop_delivery();
        }
        return accepted;
    }

    Schema schema;
    ClientSettings settings;
    client::ClientSession session;
};

LoadClient::LoadClient(const Schema& schema, Transport& transport, ClientSettings settings)
    : state_{std::make_unique<State>(schema, transport, std::move(settings))} {}

LoadClient::LoadClient(LoadClient&&) noexcept = default;
LoadClient& LoadClient::operator=(LoadClient&&) noexcept = default;
LoadClient::~LoadClient() = default;

void LoadClient::update(Time now) {
    state_->session.update(now);
    if (state_->session.state() == client::ClientSession::State::connected) {
        // It keeps no world, so it has nothing to wait for.
        state_->session.take_progress({}, 0);
        state_->session.send({});
    }
}

ClientState LoadClient::state() const {
    return state_->session.client_state();
}

ClientId LoadClient::id() const {
    return state_->session.welcome() ? state_->session.welcome()->token.client : ClientId::none;
}

} // namespace entangle::testing
