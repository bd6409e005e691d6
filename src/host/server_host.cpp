#include "host/server_host.hpp"

#include "host/settings.hpp"

namespace entangle::host {

ServerHost::ServerHost(entt::registry& registry, const Schema& schema, Transport& link,
                       ServerSettings given)
    : settings{within_range(std::move(given))},
      transport{&link},
      rate{schema.tick_rate()},
      cadence{cadence_of(settings, schema.tick_rate())},
      accumulator{rate, settings.max_catch_up},
      executor{settings.executor != nullptr ? settings.executor : &inline_executor},
      lifecycle{registry,
                schema,
                world::Side::server,
                settings.on_warning,
                {settings.first_id, settings.last_id}},
      replicator{lifecycle.population(), cadence, settings.interest, *executor},
      inputs{lifecycle.population(), rate.whole_ticks_in(settings.input_repeat),
             settings.limits.max_driven_entities},
      step{lifecycle, replicator, inputs, rate.ticks_in(settings.max_rewind)},
      lobby{
          {transport, &detail::catalog_of(schema), &settings, cadence, &lifecycle.events(), this}},
      post{lobby, replicator, lifecycle, settings.limits, link.max_datagram()},
      sender{replicator, link, *executor,
             static_cast<float>(rate.per_second() / settings.ticks_per_send)} {
    lifecycle.population().set_tick(settings.start_tick);
}

void ServerHost::update(Time now, const detail::Systems& systems) {
    timer.start();
    lobby.update(now);
    timer.end(&PhaseTimes::receive);
    for (std::int64_t due = accumulator.take_due(now); due > 0; --due) {
        step.run(systems);
        timer.end(&PhaseTimes::simulate);
        if ((step.tick() - cadence.start) % cadence.ticks_per_frame == 0) {
            send_frame(now);
        }
    }
    transport->flush();
    timer.end(&PhaseTimes::send);
    lifecycle.end_update(now);
}

void ServerHost::send_frame(Time now) {
    post.note_last_observers();
    replicator.next_frame(timer);
    post.route(taps);
    taps.frame_ended();
    sender.send(lobby.sessions(), now, timer);
}

void ServerHost::packet(session::Session& session, Bytes datagram) {
    wire::BitReader in{datagram};
    const auto arrival = session.connection.open(in);
    if (!arrival) {
        return;
    }
    input_packet_.parse(in, lifecycle.population().catalog(), lifecycle.population().tick());
    if (!in.finished()) {
        session.connection.count_malformed();
        return;
    }
    lobby.heard(session);
    Result<> outcome = session.connection.accept(*arrival, datagram, 0, lobby.now());
    if (outcome && session.has_joined()) {
        take_inputs(session);
    }
    if (outcome && !session.connection.inbox().deliveries().empty()) {
        outcome = post.receive(session);
    }
    if (!outcome) {
        lobby.dismiss(session, outcome.error());
    }
}

void ServerHost::take_inputs(session::Session& session) {
    if (input_packet_.stamp) {
        const auto next_tick = static_cast<double>(lifecycle.population().tick() + 1);
        const auto lead = static_cast<std::uint16_t>(prediction::InputClock::stamp_of(next_tick) -
                                                     *input_packet_.stamp);
        if (!session.lead || static_cast<std::int16_t>(lead - *session.lead) > 0) {
            session.lead = lead;
        }
    }
    for (std::size_t index = 0; index < input_packet_.values.size(); ++index) {
        post.hide_unseen(session, input_packet_.values[index]);
    }
    inputs.take(session.id(), input_packet_);
}

void ServerHost::left(session::Session& session) {
    replicator.remove_viewer(session.viewer);
    inputs.forget(session.id());
}

Result<session::Session*> ServerHost::find_joined(ClientId client) const {
    session::Session* session = lobby.find(client);
    if (session == nullptr || !session->has_joined()) {
        return Error{Cause::unknown_client,
                     "client " + std::to_string(to_number(client)) + " has not joined"};
    }
    return session;
}

} // namespace entangle::host
