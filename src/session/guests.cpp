#include "session/guests.hpp"

namespace entangle::session {
namespace {

constexpr Duration farewell_time = std::chrono::seconds{1};
constexpr Duration farewell_interval = std::chrono::milliseconds{50};

} // namespace

void Guests::turn_away(PeerId peer, const Error& reason, Time now) {
    send_farewell(*transport_, peer, reason);
    guests_[peer] = {now + farewell_time, reason, now + farewell_interval};
}

bool Guests::remind(PeerId peer, Time now) {
    Guest& guest = guests_.at(peer);
    if (guest.farewell && now >= guest.next_farewell) {
        guest.next_farewell = now + farewell_interval;
        send_control(*transport_, peer, Farewell{*guest.farewell});
    }
    return guest.farewell.has_value();
}

void Guests::close_overdue(Time now) {
    for (auto entry = guests_.begin(); entry != guests_.end();) {
        if (now < entry->second.deadline) {
            ++entry;
            continue;
        }
        if (!entry->second.farewell) {
            send_farewell(
                *transport_, entry->first,
                {Cause::timed_out, "no request to join came within ServerSettings::join_timeout"});
        }
        transport_->close(entry->first);
        entry = guests_.erase(entry);
    }
}

void Guests::close_all() {
    for (const auto& [peer, guest] : guests_) {
        transport_->close(peer);
    }
    guests_.clear();
    transport_->flush();
}

} // namespace entangle::session
