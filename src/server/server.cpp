#include "server/server_host.hpp"

namespace entangle {

/// The server's whole update. docs/architecture.md follows one change through it.
void detail::ServerHost::update(Time now, const Systems& systems) {
    timer.start();
    entities.storage_check().run();
    if (partner != nullptr && !partner->begin_update(now)) {
        pass_by(ticks.take_all_due(now));
        events.publish(now);
        observers.notify(&world::Observer::update_ended, now);
        return;
    }
    load.begin_update(now);
    // If the last send is still under way, the next step runs beside it, with the inputs so far.
    bool has_received = !scopes.sending().is_running();
    if (has_received) {
        receive(now);
    }

    const std::int64_t skipped = ticks.skipped();
    std::int64_t due = ticks.take_due(now);
    if (partner != nullptr) {
        pass_by(ticks.skipped() - skipped);
    }
    for (; due > 0; --due) {
        // Simulate: the game's systems run one tick, with its inputs.
        partner != nullptr ? partner->before_step() : authority_messages.deliver_here();
        step.run(systems);
        time_scaler.end_tick();
        timer.end(&PhaseTimes::simulate);
        const bool is_snapshot = history.cadence().is_snapshot_tick(step.tick());
        if (is_snapshot && !std::exchange(has_received, true)) {
            receive(now);
        }
        observers.notify(&world::Observer::tick_ended);
        if (!is_snapshot) {
            continue;
        }

        take_snapshot();

        // A late update sends only its last snapshot. The others are for the history.
        if (due > settings.ticks_per_send) {
            server::Demand nobody;
            shared.build(nobody);
            continue;
        }
        sender.choose_turns(sessions.all(), now);
        if (settings.overlap_sends) {
            start_send(now);
            continue;
        }
        encode(now);
        timer.end(&PhaseTimes::encode);
        sender.send(transport);
        timer.end(&PhaseTimes::send);
    }
    if (partner != nullptr) {
        partner->end_update(now);
    }
    if (!scopes.sending().is_running()) {
        sender.send_interim(sessions.all(), transport, now);
        departures.update();
        transport.flush();
    } else if (observers.any(&world::Observer::reads_sessions)) {
        scopes.sending().finish();
    }
    timer.end(&PhaseTimes::send);
    events.publish(now);
    observers.notify(&world::Observer::update_ended, now);
}

void detail::ServerHost::take_snapshot() {
    // Capture: what has changed in the registry becomes a snapshot in the history.
    messages.note_last_watchers();
    capture.take_snapshot(partner != nullptr || observers.any(&world::Observer::reads_unseen));
    timer.end(&PhaseTimes::capture);

    // Interest: each client's scope learns what has entered and left its view, and what has
    // changed there. Only then is it known who gets each message.
    scopes.update();
    timer.end(&PhaseTimes::interest);
    if (partner != nullptr) {
        partner->after_capture();
    }
    messages.route();
    capture.read_newly_seen();
    observers.notify(&world::Observer::snapshot_ended);
}

void detail::ServerHost::pass_by(std::int64_t count) {
    for (; count > 0; --count) {
        entities.set_tick(entities.tick() + 1);
        if (history.cadence().is_snapshot_tick(entities.tick())) {
            take_snapshot();
            server::Demand nobody;
            shared.build(nobody);
        }
    }
}

/// Takes joins, acknowledgements, inputs and messages.
void detail::ServerHost::receive(Time now) {
    if (settings.overlap_sends) {
        scopes.sending().finish();
        timer.end(&PhaseTimes::encode);
    }
    sessions.update(now, entities.tick());
    // With overlap, every update may end while a send has the sessions.
    if (settings.overlap_sends) {
        departures.update();
    }
    timer.end(&PhaseTimes::receive);
}

void detail::ServerHost::encode(Time now) {
    // Share: the deltas that many clients need are encoded once.
    shared.build(sender.demand());

    // Write: each client's messages and due records become packets, within its budget. A lost
    // record is not sent again: its slot becomes due, and a later snapshot has a newer one.
    sender.write(sessions.all(), now);
}

void detail::ServerHost::start_send(Time now) {
    for (server::Session* session : sessions.all()) {
        session->queued_before_send = session->queued_bytes();
    }
    scopes.sending().start([this, now] {
        encode(now);
        sender.send(transport);
        sender.send_interim(sessions.all(), transport, now);
        transport.flush();
    });
}

detail::ServerHost::ServerHost(entt::registry& registry, const Schema& schema, Transport& link,
                               ServerSettings given)
    : settings{server::within_range(std::move(given))},
      transport{link},
      entities{registry, schema, warnings} {
    entities.set_tick(settings.start_tick);
}

interest::ViewerIndex detail::ServerHost::joined(ClientId client) {
    if (partner != nullptr) {
        partner->joined(client);
    }
    return scopes.add_viewer(client);
}

void detail::ServerHost::take_inputs(server::Session& session, protocol::InputPacket& packet) {
    for (std::size_t index = 0; index < packet.values.size(); ++index) {
        scopes.hide_unseen(session.viewer, packet.values[index]);
    }
    if (inputs.take(session.id(), packet)) {
        session.connection.acknowledge_soon();
    }
}

Result<> detail::ServerHost::accepted(server::Session& session, protocol::InputPacket& packet) {
    if (partner != nullptr) {
        return partner->accepted(session, packet);
    }
    take_inputs(session, packet);
    messages.receive(session);
    return {};
}

void detail::ServerHost::left(const server::Session& session) {
    scopes.remove_viewer(session.viewer);
    inputs.forget(session.id());
    if (partner != nullptr) {
        partner->left(session);
    }
}

// The rest passes `Server`'s calls on to the parts. Those that save, load, export and adopt are in
// migration/, and those that explain and measure in diagnostics/.

namespace {

/// Calls `action(session)`, or fails if the client has not joined.
Result<> with_session(const detail::ServerHost& host, ClientId client, const auto& action) {
    host.scopes.sending().finish();
    const Result<server::Session*> session = host.sessions.find_joined(client);
    return session ? (action(**session), Result<>{}) : session.error();
}

/// What a call between updates sends goes out at once, as the next update may be long in coming.
Result<> flushed(const detail::ServerHost& host, Result<> result) {
    host.transport.flush();
    return result;
}

} // namespace

Server::Server(entt::registry& registry, const Schema& schema, Transport& transport,
               ServerSettings settings)
    : host_{
          std::make_unique<detail::ServerHost>(registry, schema, transport, std::move(settings))} {
    bind(host_->entities, host_->lifecycle);
    host_->step.bind(*this, this);
}

Server::~Server() {
    stop();
    host_->sessions.close_all();
}

void Server::update_erased(Time now, detail::Systems systems) {
    host_->update(now, systems);
}

void Server::finish_send() const {
    host_->scopes.sending().finish();
}

Time Server::next_tick_time() const {
    return host_->ticks.next_due();
}

std::span<const Event> Server::events() const {
    return host_->events.published();
}

Result<> Server::admit(ClientId client) {
    finish_send();
    return flushed(*host_, host_->sessions.admit(client));
}

Result<> Server::refuse(ClientId client, std::string reason) {
    finish_send();
    return flushed(*host_, host_->sessions.refuse(client, std::move(reason)));
}

Result<> Server::kick(ClientId client, std::string reason) {
    return kick(client, std::move(reason), {});
}

Result<> Server::kick(ClientId client, std::string reason, Duration patience) {
    const Error error{Cause::kicked, std::move(reason)};
    if (host_->partner != nullptr && client != ClientId::none &&
        host_->sessions.find_resident(client) == nullptr) {
        host_->partner->kick_elsewhere(client, error, patience);
        return {};
    }
    return with_session(*host_, client, [&](server::Session& session) {
        host_->departures.kick(session, error, patience);
        host_->transport.flush();
    });
}

void Server::stop(std::string reason) {
    stop(std::move(reason), {});
}

void Server::stop(std::string reason, Duration patience) {
    finish_send();
    host_->departures.stop({Cause::server_stopped, std::move(reason)}, patience);
}

std::span<const ClientId> Server::clients() const {
    return host_->sessions.clients();
}

Result<> Server::join_room(ClientId client, RoomId room) {
    return with_session(*host_, client, [&](const server::Session& session) {
        host_->scopes.interest().book().set_in_room(session.viewer, room, true);
    });
}

Result<> Server::leave_room(ClientId client, RoomId room) {
    return with_session(*host_, client, [&](const server::Session& session) {
        host_->scopes.interest().book().set_in_room(session.viewer, room, false);
    });
}

void Server::reconsider(entt::entity entity) {
    finish_send();
    if (const server::EntityIndex index = host_->history.index_of(entity); index != server::none) {
        host_->scopes.interest().book().reconsider_entity(index);
        if (host_->partner != nullptr) {
            host_->partner->reconsider(index);
        }
    }
}

Result<> Server::reconsider(ClientId client) {
    return with_session(*host_, client, [&](const server::Session& session) {
        host_->scopes.interest().book().reconsider_viewer(session.viewer);
    });
}

Result<> Server::start_level(ClientId client) {
    return with_session(*host_, client, [&](server::Session& session) {
        host_->scopes[session.viewer].start_level();
        session.holds_sync = host_->partner != nullptr;
    });
}

Result<> Server::set_budget(ClientId client, std::size_t bytes) {
    if (bytes != 0 && bytes < connection::min_budget) {
        return Error{Cause::invalid_argument, "a budget is at least 128 bytes, or 0 for no cap"};
    }
    return with_session(*host_, client, [&](server::Session& session) { session.budget = bytes; });
}

bool Server::sees(ClientId client, entt::entity entity) const {
    const server::EntityIndex index = host_->history.index_of(entity);
    return index != server::none &&
           host_->scopes.interest().find_watcher(host_->scopes.viewer_of(client), index) != nullptr;
}

Result<> Server::send_erased(Recipients recipients, detail::AnyValue message) {
    const detail::Addressees& chosen = detail::Access::choice(recipients);
    if (chosen.kind == detail::Addressees::Kind::authority) {
        return host_->authority_messages.queue(chosen.ref ? chosen.ref : ref(chosen.entity),
                                               message);
    }
    return host_->messages.queue(chosen, message);
}

Result<> Server::set_input_erased(entt::entity entity, detail::AnyValue input) {
    return host_->inputs.set(entity, input);
}

void Server::teleport(entt::entity entity) {
    host_->step.teleport(entity);
}

Result<Tick> Server::set_time_scale(float scale) {
    if (host_->partner != nullptr) {
        return Error{Cause::not_permitted, "the servers of a mesh all run at full speed"};
    }
    finish_send();
    return host_->time_scaler.set(scale, host_->inputs.greatest_lead(), host_->sessions.all());
}

ServerStatistics Server::statistics() const {
    finish_send();
    return {.clients = clients().size(),
            .entities = host_->history.size(),
            .sends = host_->sender.sends(),
            .changed_entities = host_->history.changed().size(),
            .bytes_sent = host_->sender.bytes_sent(),
            .datagrams_foreign = host_->sessions.foreign_datagrams(),
            .values_clamped = host_->warnings.misfit_count(),
            .ticks_skipped = static_cast<std::uint64_t>(host_->ticks.skipped()),
            .time = host_->timer.times(),
            .sends_skipped = host_->sender.sends_skipped()};
}

Result<SessionStatistics> Server::statistics(ClientId client) const {
    finish_send();
    const Result<server::Session*> session = host_->sessions.find_joined(client);
    if (!session) {
        return session.error();
    }
    const server::ClientScope& scope = host_->scopes[(*session)->viewer];
    SessionStatistics statistics{(*session)->connection.statistics(),
                                 host_->inputs.statistics(client), scope.slots().visible()};
    for (const server::Block& block : scope.blocks()) {
        statistics.waiting_entities += wire::count_bits(block.waiting);
    }
    return statistics;
}

void Server::set_clock(std::function<Time()> clock) {
    host_->timer.set_clock(std::move(clock));
}

} // namespace entangle
