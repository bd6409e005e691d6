#include "server/sessions/pending_peers.hpp"

namespace entangle::server {
namespace {

constexpr Duration farewell_time = std::chrono::seconds{1};
constexpr Duration farewell_interval = std::chrono::milliseconds{50};

} // namespace

void PendingPeers::turn_away(PeerId peer, const Error& reason, Time now) {
    send_farewell(*transport_, peer, reason);
    peers_[peer] = {now + farewell_time, reason, now + farewell_interval};
}

bool PendingPeers::remind(PeerId peer, Time now) {
    Peer& entry = peers_.at(peer);
    if (entry.farewell && now >= entry.next_farewell) {
        entry.next_farewell = now + farewell_interval;
        send_control(*transport_, peer, Farewell{*entry.farewell});
    }
    return entry.farewell.has_value();
}

void PendingPeers::close_overdue(Time now) {
    for (auto entry = peers_.begin(); entry != peers_.end();) {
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
        entry = peers_.erase(entry);
    }
}

void PendingPeers::close_all() {
    for (const auto& [peer, entry] : peers_) {
        transport_->close(peer);
    }
    peers_.clear();
    transport_->flush();
}

} // namespace entangle::server
