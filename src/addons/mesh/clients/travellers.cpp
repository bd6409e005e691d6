#include "addons/mesh/clients/travellers.hpp"

namespace entangle::mesh {

void Travellers::joined(ClientId client) {
    if (Session& session = *context_.host.sessions.find(client); session.is_resident) {
        session.holds_sync = true;
        residents.joined(client);
    }
}

Result<> Travellers::accepted(Session& session, protocol::InputPacket& inputs) {
    if (session.is_resident) [[likely]] {
        context_.host.take_inputs(session, inputs);
    } else if (visitors_.contains(session.id())) {
        return visitors_.keep(session, inputs);
    }
    // The next server has a copy of each reliable message that a leaver sends.
    for (auto& inbox = session.connection.inbox(); !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        if (session.is_resident) {
            receive(session, inbox.deliveries().front());
        }
    }
    return {};
}

void Travellers::receive(Session& session, const Delivery& delivery) {
    Residents::Resident& resident = *residents.find(session.id());
    const std::optional<protocol::Notice> notice = protocol::read_notice(delivery.bytes);
    if (notice && std::holds_alternative<protocol::Ready>(*notice)) {
        redirects.take(session, std::get<protocol::Ready>(*notice));
    } else if (notice && std::holds_alternative<protocol::Settled>(*notice)) {
        session.is_settled = true;
    } else if (resident.repeats > 0 && delivery.channel == connection::Channel::ordered) {
        --resident.repeats;
    } else {
        if (delivery.channel == connection::Channel::ordered) {
            redirects.count_message(session.id());
        }
        context_.host.messages.receive(session, delivery);
    }
}

void Travellers::left(const Session& session) {
    const ClientId client = session.id();
    residents.left(session);
    redirects.forget(client);
    visitors_.forget(client);
    relay_->forget(client);
}

std::optional<std::string> Travellers::locate(const protocol::Join& join) {
    const Residents::Resident* resident = residents.find(join.token->client);
    if (resident == nullptr) {
        return residents.refer(join);
    }
    const Session& session = *context_.host.sessions.find(join.token->client);
    if (!session.is_settled && !session.departure && resident->pass.matches(*join.token)) {
        // The connection that the client had made here has failed.
        const bool was_playing = session.state == Session::State::playing;
        await(residents.record_of(join.token->client), context_.tick() + 1);
        if (was_playing) {
            context_.host.events.add_error(
                Event::Kind::interrupted, join.token->client,
                {Cause::timed_out, "the client has made a new connection"});
        }
    }
    return {};
}

void Travellers::take(RunId from, const Expect& expect) {
    if (visitors_.take(from, expect, relay_->recent_broadcasts())) {
        relay_->expect(expect.client);
    }
}

Passage Travellers::depart(ClientId client) {
    Passage passage = redirects.depart(client);
    passage.cut = relay_->depart(client);
    return passage;
}

void Travellers::await(const ClientRecord& record, Tick first_tick) {
    end_inputs(context_, record.pass.client);
    Session& session = context_.host.sessions.expect(record.pass.client);
    session.token = record.pass;
    residents.take_in(session, record, first_tick);
    relay_->awaited(record.pass.client);
}

void Travellers::arrive(const Passage& passage, Tick first_tick) {
    detail::ServerHost& host = context_.host;
    const ClientId client = passage.client.pass.client;
    std::optional<Visitors::Visitor> visitor = visitors_.receive(passage);
    host.events.add(Event::Kind::arrived, client);
    if (!visitor) {
        await(passage.client, first_tick);
        host.events.add_error(Event::Kind::interrupted, client,
                              {Cause::moved, "the client has yet to find this server"});
        return;
    }
    Session& session = *host.sessions.find(client);
    residents.take_in(session, passage.client, first_tick).repeats = passage.messages;
    relay_->arrived(client, passage.cut);
    host.inputs.resume(client, passage.commands);
    for (protocol::InputPacket& packet : visitor->inputs) {
        host.take_inputs(session, packet);
    }
    for (const Delivery& delivery : visitor->messages) {
        receive(session, delivery);
    }
}

void Travellers::release_syncs() {
    for (Session* session : context_.host.sessions.all()) {
        if (session->holds_sync && session->is_resident && !residents.is_newcomer(session->id()) &&
            !redirects.is_leaving(session->id())) {
            session->holds_sync = false;
        }
    }
}

void Travellers::update() {
    residents.update();
    redirects.update();
    visitors_.update();
}

} // namespace entangle::mesh
