#include "addons/mesh/clients/visitors.hpp"

namespace entangle::mesh {
namespace {

constexpr Duration visit_span = std::chrono::seconds{10};
constexpr connection::Limit max_kept_packets{4096, "the packets that a crossing client may send"};

} // namespace

bool Visitors::take(RunId from, const Expect& expect, Cut missed) {
    server::SessionTable& sessions = context_.host.sessions;
    Session* earlier = sessions.find(expect.client);
    if (expect.redirect == 0) {
        const auto found = visitors_.find(expect.client);
        if (found != visitors_.end() && found->second.from == from) {
            sessions.drop(*earlier);
        }
        return false;
    }
    if (sessions.has_stopped() || (earlier != nullptr && earlier->is_resident)) {
        return false;
    }
    Session& session = sessions.expect(expect.client);
    session.is_crossing = true;
    furnish(context_, session, expect.rooms, expect.budget);
    visitors_[expect.client] = {from, expect.redirect, context_.now};
    links_->send(from, Expecting{expect.redirect, session.token, std::move(missed)});
    return true;
}

Result<> Visitors::keep(Session& session, const protocol::InputPacket& packet) {
    Visitor& visitor = visitors_.at(session.id());
    // A hand-off that is older than a second is not caught up with.
    const Tick oldest = context_.tick() - context_.ticks_in(std::chrono::seconds{1});
    while (!visitor.inputs.empty() && visitor.inputs.front().commands.empty() &&
           visitor.inputs.front().newest < oldest) {
        visitor.inputs.pop_front();
    }
    if (!packet.commands.empty() || !packet.runs.empty()) {
        visitor.inputs.push_back(packet);
    }
    if (!packet.commands.empty()) {
        session.connection.acknowledge_soon();
    }
    for (auto& inbox = session.connection.inbox(); !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        visitor.messages.push_back(inbox.deliveries().front());
        visitor.message_bytes +=
            visitor.messages.back().bytes.size() + connection::message_overhead;
    }
    const connection::Limit max_bytes{context_.host.settings.limits.max_queued_bytes,
                                      "ServerLimits::max_queued_bytes"};
    return visitor.inputs.size() > max_kept_packets.value ? max_kept_packets.exceeded()
           : visitor.message_bytes > max_bytes.value      ? max_bytes.exceeded()
                                                          : Result<>{};
}

std::optional<Visitors::Visitor> Visitors::receive(const Passage& passage) {
    const ClientId client = passage.client.pass.client;
    const auto found = visitors_.find(client);
    if (found == visitors_.end() || found->second.from != passage.from ||
        found->second.redirect != passage.redirect ||
        !context_.host.sessions.find(client)->is_reachable()) {
        return std::nullopt;
    }
    return std::move(visitors_.extract(found).mapped());
}

void Visitors::update() {
    for (auto next = visitors_.begin(); next != visitors_.end();) {
        const auto& [client, visitor] = *next++;
        Session& session = *context_.host.sessions.find(client);
        const bool has_hung_up = session.answered && !session.peer;
        if (has_hung_up || context_.now - visitor.since > visit_span) {
            context_.host.sessions.drop(session);
        }
    }
}

} // namespace entangle::mesh
