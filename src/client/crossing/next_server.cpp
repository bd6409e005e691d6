#include "client/crossing/next_server.hpp"

namespace entangle::client {

NextServer::NextServer(std::unique_ptr<Transport> link, const ClientSession& present,
                       const world::EntityTable& entities, ClientTimeline& timeline,
                       InputSender& inputs, ClientSettings given,
                       const protocol::ResumeToken& token)
    : transport{std::move(link)},
      settings{std::move(given)},
      session{*transport, present, token, settings, *this},
      payloads{entities, session, timeline, inputs, commands},
      entities_{&entities},
      timeline_{&timeline} {
    session.set_message_listener(*this);
}

void NextServer::joined(const protocol::Welcome& welcome) {
    const auto& adaptation = session.adaptation();
    standby.emplace(adaptation ? adaptation->server() : entities_->catalog(), welcome.cadence,
                    settings.limits.max_entities,
                    adaptation ? settings.limits.max_foreign_bytes : SIZE_MAX);
    max_lateness_ = standby->decoder().max_lateness();
}

/// The input clock then allows for the longer of the two ways before it matters.
void NextServer::packet_arrived(SnapshotNumber snapshot, const SnapshotHeader& header, Time now) {
    newest = std::max(newest, snapshot);
    if (header.lead && timeline_->running()) {
        timeline_->lead_reported(*header.lead, now);
    }
}

Result<> NextServer::apply(Horizon oldest) {
    standby->apply(oldest);
    return {};
}

Result<> NextServer::receive(Bytes message) {
    if (const auto notice = protocol::read_notice(message);
        notice && std::holds_alternative<protocol::Taken>(*notice)) {
        taken = std::get<protocol::Taken>(*notice).tick;
        return {};
    }
    message_bytes_ += message.size() + connection::message_overhead;
    if (const std::size_t most = settings.limits.max_buffered_bytes; message_bytes_ > most) {
        return connection::Limit{most, "ClientLimits::max_buffered_bytes"}.exceeded();
    }
    messages.emplace_back(message.begin(), message.end());
    return {};
}

} // namespace entangle::client
