#include "server/sessions/join_answers.hpp"

#include "world/tick_rate.hpp"

namespace entangle::server {

/// Where clients adapt, even the names count: fields of one kind can swap places under one hash.
bool JoinAnswers::can_read(const Join& join) const {
    return join.signature == catalog_->signature ||
           (join.schema_hash == catalog_->hash && !settings_->allows_schema);
}

void JoinAnswers::count_handshake(Session& session, std::size_t bytes) {
    session.handshake_bytes += static_cast<std::uint32_t>(bytes);
    ++session.handshake_datagrams;
    session.observers.notify(&world::Observer::handshake_sent, bytes);
}

void JoinAnswers::describe(Session& session, const SchemaRequest& request) {
    const std::uint32_t held = session.described.held;
    schema_.send(*session.peer, session.may_adapt, request, session.described,
                 [&](std::size_t bytes) { count_handshake(session, bytes); });
    // A large schema takes a while on a bad link, so the time counts from the last progress.
    if (session.described.held > held) {
        session.since = session.heard = listening_->now();
    }
}

void JoinAnswers::answer(Session& session) {
    if (session.wants_schema()) {
        describe(session, {.wanted = 1});
        return;
    }
    const ServerLimits& limits = settings_->limits;
    const std::int64_t rewind =
        world::TickRate{catalog_->tick_rate}.whole_ticks_in(settings_->max_rewind);
    const Welcome welcome{catalog_->hash,
                          session.token,
                          session.resuming.has_value(),
                          *cadence_,
                          static_cast<std::uint32_t>(limits.max_message_bytes),
                          static_cast<std::uint32_t>(limits.max_queued_bytes),
                          static_cast<std::uint32_t>(limits.max_datagrams_per_second),
                          static_cast<std::uint32_t>(limits.max_messages_per_second),
                          static_cast<std::uint16_t>(std::min<std::int64_t>(rewind, UINT16_MAX)),
                          catalog_->signature};
    const Control reply = session.has_joined() ? Control{welcome} : Control{Wait{}};
    count_handshake(session, send_control(*transport_, *session.peer, reply));
}

} // namespace entangle::server
