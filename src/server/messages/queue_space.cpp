#include "server/messages/queue_space.hpp"

namespace entangle::server {

bool QueueSpace::has_room(const Session& session, std::size_t bytes) const {
    const auto fits_beside = [&](std::size_t queued) {
        const auto total = static_cast<std::int64_t>(queued + for_all_ + bytes);
        return std::cmp_less_equal(total + session.reserved_bytes, max_bytes_);
    };
    // A send only ever shortens the queue.
    if (scopes_->sending().is_running() && fits_beside(session.queued_before_send)) {
        return true;
    }
    scopes_->sending().finish();
    return fits_beside(session.queued_bytes());
}

void QueueSpace::add(Session& session, std::int64_t bytes) {
    if (session.reserved_bytes == 0) {
        booked_.push_back(session.id());
    }
    session.reserved_bytes += bytes;
}

bool QueueSpace::reserve_for_all_but(ClientId client, std::size_t bytes) {
    bool fits = true;
    for (const Session* session : sessions_->all()) {
        if (session->has_joined() && !session->departure && session->id() != client) {
            fits = has_room(*session, bytes);
            if (fits) {
                break;
            }
        }
    }
    if (fits) {
        for_all_ += bytes;
        if (Session* spared = sessions_->find(client)) {
            add(*spared, -static_cast<std::int64_t>(bytes));
        }
    }
    return fits;
}

bool QueueSpace::reserve_for_each(const auto& range, const auto& client_of, std::size_t bytes) {
    const auto session_of = [&](const auto& each) { return sessions_->find(client_of(each)); };
    const auto is_full = [&](const auto& each) { return !has_room(*session_of(each), bytes); };
    if (!range.empty() && std::ranges::all_of(range, is_full)) {
        return false;
    }
    for (const auto& each : range) {
        add(*session_of(each), static_cast<std::int64_t>(bytes));
    }
    return true;
}

Result<> QueueSpace::reserve(const detail::Addressees& recipients, std::size_t bytes) {
    using Kind = detail::Addressees::Kind;
    const interest::Interest& interest = scopes_->interest();
    bool fits = false;
    if (recipients.kind == Kind::one) {
        fits = reserve_for_each(std::span{&recipients.client, 1}, std::identity{}, bytes);
    } else if (recipients.kind == Kind::all_but) {
        fits = reserve_for_all_but(recipients.client, bytes);
    } else if (recipients.kind == Kind::room) {
        fits = reserve_for_each(
            interest.book().rooms().viewers_in(recipients.room),
            [&](ViewerIndex viewer) { return scopes_->client_of(viewer); }, bytes);
    } else if (const EntityIndex entity = scopes_->history().index_of(recipients.entity);
               entity != none) {
        fits = reserve_for_each(
            interest.watchers(entity),
            [&](interest::Watcher watcher) { return scopes_->client_of(watcher.viewer); }, bytes);
    } else {
        fits = scopes_->empty() || for_unknown_ + bytes <= max_bytes_;
        for_unknown_ += fits ? bytes : 0;
    }
    return fits ? Result<>{}
                : connection::Limit{max_bytes_, "ServerLimits::max_queued_bytes"}.exceeded();
}

void QueueSpace::clear() {
    for (const ClientId client : booked_) {
        if (Session* session = sessions_->find(client)) {
            session->reserved_bytes = 0;
        }
    }
    booked_.clear();
    for_all_ = for_unknown_ = 0;
}

} // namespace entangle::server
