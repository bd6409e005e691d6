#include "server/send/departures.hpp"

namespace entangle::server {

void Departures::kick(Session& session, const Error& reason, Duration patience) {
    const Time now = sessions_->now();
    if (!session.departure) {
        session.departure = std::make_unique<Session::Departure>(
            Session::Departure{reason, now, patience, messages_->next_serial()});
        departing_.push_back(session.id());
    } else if (Session::Departure& earlier = *session.departure;
               patience < earlier.patience - (now - earlier.since)) {
        earlier.since = now;
        earlier.patience = patience;
    }
    if (patience <= Duration{}) {
        finish(session);
    } else if (send_interval_ > interim_interval &&
               (patience < 3 * send_interval_ || !messages_->any_names_an_entity())) {
        // The messages wait for a rare send only if they need it, and there is time.
        messages_->hand_over(session);
    }
}

void Departures::stop(const Error& reason, Duration patience) {
    sessions_->stop_admitting(reason);
    for (std::size_t index = sessions_->all().size(); index-- > 0;) {
        Session& session = *sessions_->all()[index];
        session.is_resident ? kick(session, reason, patience) : sessions_->drop(session);
    }
    transport_->flush();
}

void Departures::update() {
    std::erase_if(departing_, [&](ClientId client) {
        Session* session = sessions_->find(client);
        // In a mesh, the client may have a new session by now.
        session = session != nullptr && session->departure ? session : nullptr;
        if (session != nullptr && !messages_->is_drained(*session) &&
            sessions_->now() - session->departure->since < session->departure->patience) {
            return false;
        }
        if (session != nullptr) {
            finish(*session);
        }
        return true;
    });
}

void Departures::finish(Session& session) {
    messages_->hand_over(session);
    sender_->send_last(session, *transport_, sessions_->now());
    // A copy, since the session's own goes with the session.
    const Error reason = session.departure->reason;
    sessions_->expel(session, reason);
}

} // namespace entangle::server
