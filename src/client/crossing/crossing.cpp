#include "client/crossing/crossing.hpp"

#include "base/packing.hpp"
#include "world/tick_rate.hpp"

namespace entangle::client {
namespace {

using namespace std::chrono_literals;
using State = ClientSession::State;

/// How long the former server has to deliver its last messages, unless it has fallen silent.
constexpr Duration release_patience = 2s;
/// It counts as silent after this long and so many sends, which chance does not lose in a row.
constexpr Duration silent_server = 200ms;
constexpr std::int64_t silent_sends = 4;
/// How long a server has to answer, beyond the round trips of a handshake: one that the client has
/// been sent to, and one that it merely asks. Whoever gives up loses its place in a busy one's
/// queue.
constexpr Duration referral_patience = 5s;
constexpr Duration answer_patience = 2500ms;
constexpr int handshake_round_trips = 5;
constexpr Duration search_interval = 200ms;
/// A search starts after this much silence, so that it is done by the time that the server's
/// place has been taken.
constexpr Duration suspicious_silence = 1s;

} // namespace

void Crossing::start() {
    drop_next();
    directions_.reset();
    redirect_.reset();
    is_released_ = false;
    referral_.clear();
    parts_.rollback.distrust({}, {});
    parts_.session.insist_for({});
}

void Crossing::say(ClientSession& session, const protocol::Notice& notice) {
    session.connection()->outbox().push(connection::Channel::ordered,
                                        protocol::write_notice(notice), session.now());
}

void Crossing::take_notice(const protocol::Notice& notice) {
    if (const auto* directions = std::get_if<protocol::Directions>(&notice)) {
        directions_ = *directions;
        parts_.session.insist_for(directions->patience);
    } else if (const auto* redirect = std::get_if<protocol::Redirect>(&notice)) {
        redirect_ = *redirect;
    } else if (std::holds_alternative<protocol::Released>(notice)) {
        is_released_ = true;
    } else {
        parts_.session.connection()->count_malformed();
    }
}

void Crossing::open(const std::string& address, const protocol::ResumeToken& token, Bytes ticket,
                    Duration patience) {
    Result<std::unique_ptr<Transport>> link = origin_->transport_to(address);
    if (!link) {
        parts_.warnings.once(this, nullptr, [&] {
            return "the client cannot change to another server: " + link.error().message;
        });
        return;
    }
    const Duration round_trip = parts_.session.connection()->rate().round_trip();
    next_ = std::make_unique<NextServer>(
        *std::move(link), parts_.session, parts_.entities, parts_.timeline, parts_.inputs,
        ClientSettings{.ticket = {ticket.begin(), ticket.end()},
                       .connect_timeout = patience + handshake_round_trips * round_trip,
                       .timeout = suspicious_silence + round_trip,
                       .reconnect_for = {},
                       .limits = parts_.settings.limits},
        token);
}

void Crossing::drop_next() {
    if (next_) {
        next_->session.abandon();
    }
    static_cast<void>(parts_.inputs.commands().copy_to(nullptr));
    parts_.messages.copy_to(nullptr);
    next_.reset();
    following_.reset();
    taken_at_.reset();
    is_ready_ = false;
}

void Crossing::advance(Time now) {
    if (parts_.session.state() == State::closed) {
        // The farewell may have gone to a server that no longer has the client.
        if (next_) {
            next_->session.close(parts_.session.reason());
        }
        start();
        return;
    }
    if (const auto redirect = std::exchange(redirect_, std::nullopt)) {
        drop_next();
        parts_.rollback.distrust({}, {});
        if (!redirect->address.empty()) {
            open(redirect->address, redirect->token, {}, referral_patience);
            following_ = redirect->number;
        }
    }
    const bool is_lost = is_released_ || parts_.session.state() == State::interrupted ||
                         parts_.session.silence() > suspicious_silence;
    if (!next_ && is_lost && now >= next_search_) {
        search(now);
    } else if (next_ && !is_lost && !following_ && next_->session.state() != State::connected) {
        drop_next();
    }
    if (!next_) {
        return;
    }
    next_->session.update(now);
    if (next_->session.state() == State::closed) {
        const Error& reason = next_->session.reason();
        if (reason.cause == Cause::kicked) {
            parts_.session.close(reason);
        }
        referral_ = reason.cause == Cause::moved ? reason.message : "";
        next_search_ = referral_.empty() ? now + search_interval : now;
        drop_next();
    } else if (next_->session.state() == State::connected) {
        next_->payloads.take_deliveries(now);
        if (following_ && !is_ready_ && next_->is_synced()) {
            say_ready();
        }
        if (may_change_over(now)) {
            change_over(now);
        } else if (!next_->taken && parts_.session.state() == State::interrupted && following_) {
            // The server has died before it could hand over.
            drop_next();
        }
    }
}

void Crossing::search(Time now) {
    next_search_ = now + search_interval;
    const std::vector<std::string>& addresses = directions_->addresses;
    if (!referral_.empty() || !addresses.empty()) {
        const Duration patience = referral_.empty() ? answer_patience : referral_patience;
        open(referral_.empty() ? addresses[asked_++ % addresses.size()]
                               : std::exchange(referral_, {}),
             directions_->pass, base::packed(directions_->home), patience);
    }
}

/// From here on both servers get each press and each reliable message. The hand-off tells the next
/// one how many of those the present one has used.
void Crossing::say_ready() {
    if (parts_.session.connection()->outbox().queued(connection::Channel::unordered) > 0) {
        return;
    }
    is_ready_ = true;
    const Tick tick = parts_.entities.tick();
    say(parts_.session,
        protocol::Ready{*following_, tick, parts_.inputs.commands().copy_to(&next_->commands)});
    parts_.messages.copy_to(&next_->session.connection()->outbox());
    parts_.rollback.distrust(tick + 1, Tick{INT64_MAX});
}

bool Crossing::may_change_over(Time now) {
    if (!next_->taken || !next_->is_synced()) {
        return false;
    }
    taken_at_ = taken_at_.value_or(now);
    const Duration sends = world::TickRate{parts_.session.tick_rate()}.span_of(
        silent_sends * parts_.session.welcome()->cadence.ticks_per_snapshot);
    return is_released_ || !following_ || parts_.session.state() != State::connected ||
           parts_.session.silence() > silent_server + sends || now - *taken_at_ > release_patience;
}

void Crossing::change_over(Time now) {
    if (parts_.timeline.end_snapshot()) {
        parts_.observers.notify(&world::Observer::snapshot_ended);
    }
    const std::unique_ptr<NextServer> next = std::move(next_);
    drop_next();
    is_released_ = false;
    referral_.clear();

    parts_.session.take_over(next->session);
    opened_ = std::move(next->transport);
    parts_.receiver.take_over(next->receiver);
    parts_.payloads.take_over(next->payloads);
    parts_.inputs.commands() = std::move(next->commands);
    parts_.timeline.change_server(parts_.session.welcome()->cadence, next->newest, now);
    parts_.rollback.start();
    parts_.rollback.distrust({}, *next->taken);
    Result<> changed = parts_.replica.take_over(*next->standby, next->newest);
    parts_.simulation.renew_requests();
    parts_.messages.forget_awaited();
    for (const base::Buffer& message : next->messages) {
        changed = changed ? parts_.messages.receive(message) : changed;
    }
    changed ? say(parts_.session, protocol::Settled{}) : parts_.session.close(changed.error());
}

} // namespace entangle::client
