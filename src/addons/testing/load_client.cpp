#include "addons/testing/load_driver.hpp"
#include "client/session/client_session.hpp"
#include "client/timeline/client_timeline.hpp"

#include <entangle/testing.hpp>

namespace entangle::testing {

/// A session that acknowledges every packet and decodes none, so that one process can run many.
struct LoadClient::State final : client::ClientSession::Listener {
    State(Schema types, Transport& transport, ClientSettings given)
        : schema{std::move(types)},
          settings{std::move(given)},
          session{transport, schema, settings, *this} {}

    void joined(const protocol::Welcome& /*welcome*/) override { newest = 0; }
    void state_changed(Event::Kind /*kind*/, const Error& /*reason*/) override {}

    bool packet_received(Bytes datagram) override {
        connection::Connection& connection = *session.connection();
        wire::BitReader in{datagram};
        const auto arrival = connection.open(in);
        if (!arrival) {
            return false;
        }
        const protocol::SnapshotNumber snapshot =
            arrival->echo.user_data + protocol::SnapshotHeader::read(in, arrival->in_flight).age;
        const bool accepted =
            static_cast<bool>(connection.accept(*arrival, datagram, snapshot, session.now()));
        if (snapshot > newest) {
            newest = snapshot;
            newest_arrival = session.now();
        }
        while (!connection.inbox().deliveries().empty()) {
            connection.inbox().pop_delivery();
        }
        return accepted;
    }

    /// With inputs for a round trip, a send and two ticks past the server's tick as it shows here.
    const wire::BitWriter& payload() {
        const std::int64_t lead =
            session.connection()->statistics().round_trip / tick + ticks_per_send + 2;
        const Tick seen =
            session.welcome()->cadence.tick_of(newest) + (session.now() - newest_arrival) / tick;
        return driver.payload(seen + lead, lead);
    }

    void send(Time now) {
        if (now < next_send) {
            return;
        }
        if (ticks_per_send > 1) {
            next_send = now + tick * ticks_per_send - tick / 16;
        }
        newest > 0 && !session.adaptation() ? session.send(payload()) : session.send({});
    }

    Schema schema;
    ClientSettings settings;
    Duration tick = world::TickRate{detail::catalog_of(schema).tick_rate}.span_of(1);
    std::int64_t ticks_per_send =
        std::min(client::ticks_per_send(settings, detail::catalog_of(schema).tick_rate),
                 LoadDriver::max_ticks);
    client::ClientSession session;
    Time next_send = Time::min();
    protocol::SnapshotNumber newest = 0;
    Time newest_arrival{};
    LoadDriver driver;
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
        state_->send(now);
    }
}

Result<> LoadClient::set_input_erased(NetRef entity, detail::AnyValue input) {
    const schema::Type* type = schema::find(detail::catalog_of(state_->schema).inputs, input.type);
    if (type == nullptr || !entity) {
        return Error{Cause::invalid_argument,
                     "a load client drives an entity with a registered input"};
    }
    if (state_->session.adaptation()) {
        return Error{Cause::schema_mismatch, "a load client of another patch drives nothing"};
    }
    state_->driver.set(entity, *type, input.data);
    return {};
}

ClientState LoadClient::state() const {
    return state_->session.client_state();
}

ClientId LoadClient::id() const {
    return state_->session.welcome() ? state_->session.welcome()->token.client : ClientId::none;
}

} // namespace entangle::testing
