#include "diagnosis/explain.hpp"
#include "host/server_host.hpp"
#include "replication/export.hpp"
#include "session/meter.hpp"

namespace entangle {
namespace {

template <typename Action>
Result<> with_session(const host::ServerHost& host, ClientId client, const Action& action) {
    const Result<session::Session*> session = host.find_joined(client);
    if (!session) {
        return session.error();
    }
    action(**session);
    return {};
}

} // namespace

Server::Server(entt::registry& registry, const Schema& schema, Transport& transport,
               ServerSettings settings)
    : host_{std::make_unique<host::ServerHost>(registry, schema, transport, std::move(settings))} {
    bind(host_->lifecycle);
    host_->step.bind(*this, this);
}

Server::~Server() {
    stop();
    host_->lobby.close_all();
}

void Server::update_erased(Time now, detail::Systems systems) {
    host_->update(now, systems);
}

Time Server::next_tick_time() const {
    return host_->accumulator.next_due();
}

std::span<const Event> Server::events() const {
    return host_->lifecycle.events().published();
}

Result<> Server::admit(ClientId client) {
    return host_->lobby.admit(client);
}

Result<> Server::refuse(ClientId client, std::string reason) {
    return host_->lobby.refuse(client, std::move(reason));
}

Result<> Server::kick(ClientId client, std::string reason) {
    const Error error{Cause::kicked, std::move(reason)};
    return with_session(*host_, client,
                        [&](session::Session& session) { host_->lobby.dismiss(session, error); });
}

void Server::stop(std::string reason) {
    host_->lobby.stop({Cause::server_stopped, std::move(reason)});
}

std::span<const ClientId> Server::clients() const {
    return host_->lobby.clients();
}

Result<> Server::join_room(ClientId client, RoomId room) {
    return with_session(*host_, client, [&](const session::Session& session) {
        host_->replicator.interest().set_in_room(session.viewer, room, true);
    });
}

Result<> Server::leave_room(ClientId client, RoomId room) {
    return with_session(*host_, client, [&](const session::Session& session) {
        host_->replicator.interest().set_in_room(session.viewer, room, false);
    });
}

Result<> Server::set_budget(ClientId client, std::size_t bytes) {
    if (bytes != 0 && bytes < connection::min_budget) {
        return Error{Cause::invalid_argument, "a budget is at least 128 bytes, or 0 for no cap"};
    }
    return with_session(*host_, client, [&](session::Session& session) { session.budget = bytes; });
}

bool Server::sees(ClientId client, entt::entity entity) const {
    const session::Session* session = host_->lobby.find(client);
    const replication::EntityIndex index = host_->replicator.store().index_of(entity);
    return session != nullptr && index != replication::none &&
           host_->replicator.interest().find_watcher(session->viewer, index) != nullptr;
}

Result<> Server::send_erased(Recipients recipients, detail::AnyValue message) {
    return host_->post.queue(detail::Access::choice(recipients), message);
}

Result<> Server::set_input_erased(entt::entity entity, detail::AnyValue input) {
    return host_->inputs.set(entity, input);
}

void Server::teleport(entt::entity entity) {
    host_->step.teleport(entity);
}

Result<std::vector<std::byte>>
Server::export_entities(std::span<const entt::entity> entities) const {
    return replication::export_entities(host_->lifecycle.population(), entities);
}

Result<std::vector<entt::entity>> Server::adopt(Bytes exported) {
    return replication::adopt(host_->lifecycle, exported);
}

ServerStatistics Server::statistics() const {
    return {.clients = clients().size(),
            .entities = host_->replicator.store().size(),
            .sends = host_->replicator.store().frame(),
            .changed_entities = host_->replicator.store().changed().size(),
            .bytes_sent = host_->sender.bytes_sent(),
            .datagrams_foreign = host_->lobby.foreign_datagrams(),
            .values_clamped = host_->lifecycle.population().warnings().misfit_count(),
            .ticks_skipped = static_cast<std::uint64_t>(host_->accumulator.skipped()),
            .time = host_->timer.times()};
}

Result<SessionStatistics> Server::statistics(ClientId client) const {
    const Result<session::Session*> session = host_->find_joined(client);
    if (!session) {
        return session.error();
    }
    const replication::View& view = host_->replicator.view((*session)->viewer);
    SessionStatistics statistics{(*session)->connection.statistics(),
                                 host_->inputs.statistics(client), view.visible()};
    for (const replication::View::Block& block : view.blocks()) {
        statistics.waiting_entities += wire::count_bits(block.waiting);
    }
    return statistics;
}

Result<Explanation> Server::explain(ClientId client, entt::entity entity) const {
    const Result<session::Session*> session = host_->find_joined(client);
    if (!session) {
        return session.error();
    }
    return diagnosis::explain(host_->replicator, host_->lifecycle.population(), **session, entity);
}

Result<TrafficMeter> Server::measure(ClientId client) {
    const Result<session::Session*> session = host_->find_joined(client);
    if (!session) {
        return session.error();
    }
    auto meter = std::make_shared<session::Meter>(host_->lifecycle.population().frozen_schema(),
                                                  host_->replicator.store());
    (*session)->meters.add(meter, (*session)->connection.statistics().datagrams_sent == 0);
    return detail::Access::make<TrafficMeter>(std::move(meter));
}

void Server::set_clock(std::function<Time()> clock) {
    host_->timer.set_clock(std::move(clock));
}

} // namespace entangle
