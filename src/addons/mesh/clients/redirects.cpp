#include "addons/mesh/clients/redirects.hpp"

namespace entangle::mesh {
namespace {

/// After this an attempt starts over.
constexpr Duration attempt_span = std::chrono::seconds{5};
/// How long a session is kept for a client that has departed and does not hang up.
constexpr Duration leaver_span = std::chrono::seconds{3};
/// How long a move waits for other servers' messages that the next one has already had.
constexpr Duration message_patience = std::chrono::milliseconds{1500};
/// To one server. More would only queue for its handshakes, and keep its new players out.
constexpr int max_connecting = 128;

} // namespace

bool Redirects::prepare(ClientId client, RunId to, bool is_urgent) {
    Session& session = *context_.host.sessions.find(client);
    Move& move = moves_.try_emplace(client, Move{.wanted = context_.now}).first->second;
    move.is_prepared = true;
    if (session.departure) {
        return false;
    }
    if (move.to == to && used_if_ready(client, move)) {
        return relay_->has_routed(move.missed) || context_.now - move.begun > message_patience;
    }
    if (session.state == Session::State::interrupted ||
        (is_urgent && context_.now - move.wanted > attempt_span)) {
        // One that is silent stays if it can, or each hand-off would renew its `resume_grace`.
        cancel(client, move);
        return is_urgent;
    }
    if (session.is_settled && session.is_reachable() &&
        (move.to != to || context_.now - move.begun > attempt_span)) {
        cancel(client, move);
        if (connecting_[to] >= max_connecting) {
            move.wanted = context_.now;
            return false;
        }
        ++connecting_[to];
        move.to = to;
        begin(session, move);
    }
    return false;
}

void Redirects::begin(Session& session, Move& move) {
    move.number = ++last_number_;
    move.begun = context_.now;
    links_->send(move.to,
                 Expect{session.id(), move.number, rooms_of(context_, session), session.budget});
}

void Redirects::cancel(ClientId client, Move& move) {
    if (move.to != RunId::none) {
        links_->send(move.to, Expect{client});
    }
    if (move.is_redirected) {
        tell(context_, *context_.host.sessions.find(client), protocol::Redirect{});
    }
    move = {.wanted = move.wanted};
}

void Redirects::cancel_unprepared() {
    connecting_.clear();
    for (auto entry = moves_.begin(); entry != moves_.end();) {
        if (std::exchange(entry->second.is_prepared, false)) {
            connecting_[entry->second.to] += entry->second.ready ? 0 : 1;
            ++entry;
        } else {
            cancel(entry->first, entry->second);
            entry = moves_.erase(entry);
        }
    }
}

RunId Redirects::destination(ClientId client) const {
    const auto found = moves_.find(client);
    return found != moves_.end() && context_.now - found->second.begun <= attempt_span
               ? found->second.to
               : RunId::none;
}

bool Redirects::is_leaving(ClientId client) const {
    const auto found = moves_.find(client);
    return found != moves_.end() && context_.now - found->second.wanted <= attempt_span;
}

void Redirects::take(RunId from, const Expecting& expecting) {
    const auto found = moves_.find(expecting.token.client);
    const Roster::Member* member = context_.roster.find(from);
    if (found != moves_.end() && member != nullptr && found->second.to == from &&
        found->second.number == expecting.redirect &&
        !std::exchange(found->second.is_redirected, true)) {
        found->second.missed = expecting.missed;
        tell(context_, *context_.host.sessions.find(found->first),
             protocol::Redirect{expecting.redirect, member->head.address, expecting.token});
    }
}

void Redirects::take(Session& session, const protocol::Ready& ready) {
    const auto found = moves_.find(session.id());
    if (found != moves_.end() && found->second.is_redirected && !found->second.ready &&
        found->second.number == ready.number && ready.first_command >> 62U == 0) {
        found->second.ready = ready;
    }
}

void Redirects::count_message(ClientId client) {
    if (const auto found = moves_.find(client); found != moves_.end() && found->second.ready) {
        ++found->second.used;
    }
}

std::optional<server::InputBuffer::Used> Redirects::used_if_ready(ClientId client,
                                                                  const Move& move) const {
    return move.ready && context_.tick() >= move.ready->tick
               ? context_.host.inputs.used_since(
                     client, static_cast<std::int64_t>(move.ready->first_command))
               : std::nullopt;
}

Passage Redirects::depart(ClientId client) {
    const Move move = std::move(moves_.extract(client).mapped());
    Passage passage{residents_->record_of(client), context_.self()};
    if (std::optional<server::InputBuffer::Used> used = used_if_ready(client, move)) {
        passage.redirect = move.number;
        passage.commands = *std::move(used);
        passage.messages = move.used;
    }
    residents_->forget(client);
    end_inputs(context_, client);
    Session& session = *context_.host.sessions.find(client);
    context_.host.sessions.set_resident(session, false);
    session.is_crossing = true;
    leavers_[client] = {};
    context_.host.events.add(Event::Kind::departed, client);
    return passage;
}

void Redirects::committed() {
    for (auto& [client, leaver] : leavers_) {
        leaver.committed = leaver.committed.value_or(context_.now);
    }
}

void Redirects::update() {
    for (auto next = leavers_.begin(); next != leavers_.end();) {
        auto& [client, leaver] = *next++;
        Session& session = *context_.host.sessions.find(client);
        if (!leaver.committed) {
            continue;
        }
        if (session.state == Session::State::interrupted ||
            context_.now - *leaver.committed > leaver_span) {
            context_.host.sessions.drop(session);
        } else if (!leaver.is_released && session.deferred.empty() &&
                   session.connection.outbox().queued(connection::Channel::unordered) == 0) {
            leaver.is_released = true;
            tell(context_, session, protocol::Released{});
        }
    }
}

void Redirects::forget(ClientId client) {
    leavers_.erase(client);
    if (const auto move = moves_.extract(client); move && move.mapped().to != RunId::none) {
        links_->send(move.mapped().to, Expect{client});
    }
}

} // namespace entangle::mesh
