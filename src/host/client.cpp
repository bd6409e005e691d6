#include "diagnosis/explain.hpp"
#include "host/client_host.hpp"

namespace entangle {

Client::Client(entt::registry& registry, const Schema& schema, Transport& transport,
               ClientSettings settings)
    : host_{std::make_unique<host::ClientHost>(registry, schema, transport, std::move(settings))} {
    bind(host_->lifecycle);
    host_->foresight.bind(*this);
}

Client::~Client() {
    disconnect();
}

void Client::update_erased(Time now, detail::Systems systems) {
    host_->update(now, systems);
}

void Client::present(Time now) {
    host_->foresight.present(now);
}

std::span<const Event> Client::events() const {
    return host_->lifecycle.events().published();
}

ClientState Client::state() const {
    return host_->uplink.client_state(host_->receiver.synced());
}

const Error& Client::disconnect_reason() const {
    return host_->uplink.reason();
}

ClientId Client::id() const {
    return host_->lifecycle.population().self();
}

float Client::progress() const {
    return host_->receiver.progress();
}

void Client::disconnect(std::string reason) {
    host_->uplink.close({Cause::closed, std::move(reason)});
}

Result<> Client::send_erased(detail::AnyValue message) {
    return host_->mailbox.send(message);
}

Result<> Client::set_input_erased(entt::entity entity, detail::AnyValue input) {
    return host_->foresight.set_input(entity, input, host_->uplink.max_datagram() / 4);
}

Result<> Client::predict(entt::entity entity, bool enabled) {
    return host_->foresight.choose(entity, enabled);
}

void Client::set_smoothing(const SmoothingSettings& smoothing) {
    host_->foresight.set_smoothing(smoothing);
}

bool Client::read_confirmed(entt::entity entity, entt::id_type type, void* value) const {
    return host_->foresight.replica().read(entity, type, value);
}

std::optional<Tick> Client::confirmed_tick(entt::entity entity) const {
    const replication::Mirror* mirror = host_->foresight.replica().find(entity);
    return mirror != nullptr ? std::optional{host_->foresight.cadence().tick_of(mirror->frame)}
                             : std::nullopt;
}

Tick Client::server_tick() const {
    return host_->foresight.cadence().tick_of(host_->foresight.newest_frame());
}

double Client::view_tick() const {
    return host_->foresight.presented_tick();
}

ClientStatistics Client::statistics() const {
    const auto& connection = host_->uplink.connection();
    return {connection ? connection->statistics() : ConnectionStatistics{},
            host_->foresight.statistics()};
}

Explanation Client::explain(NetRef ref) const {
    return diagnosis::explain(host_->foresight.replica(), host_->lifecycle.population(), ref);
}

} // namespace entangle
