#include "addons/mesh/clients/client_relay.hpp"

namespace entangle::mesh {
namespace {

using Kind = detail::Addressees::Kind;

/// A message that a fault has held up for longer is dropped. That bounds how long a server must
/// remember which messages a client has had from another.
constexpr Duration max_delay = std::chrono::seconds{5};

} // namespace

void ClientRelay::queue_due() {
    const server::SnapshotHistory& history = context_.host.history;
    for (; !waiting_.empty() && !context_.is_early(waiting_.front().second.tick);
         waiting_.pop_front()) {
        auto& [from, relayed] = waiting_.front();
        detail::Addressees& recipients = relayed.recipients;
        if (recipients.kind >= Kind::authority ||
            relayed.tick < context_.tick() - context_.ticks_in(max_delay) ||
            !message_.read(relayed.message, context_.host.entities.catalog(), codec_)) {
            continue;
        }
        // A ghost that has just ended is still in the history, with its watchers.
        const server::EntityIndex index = history.find_target(recipients.ref);
        recipients.entity = index != server::none
                                ? history.info(index).entity
                                : context_.host.entities.directory().resolve(recipients.ref);
        // Ghosts are shown a snapshot late, and the message belongs with them.
        message_.tick = (message_.type->behaviour.on_timeline ? message_.tick : relayed.tick) +
                        history.cadence().ticks_per_snapshot;
        context_.host.messages.queue_relayed(recipients, message_,
                                             {to_number(from), relayed.serial});
    }
}

void ClientRelay::list_servers(const detail::Addressees& recipients) {
    runs_.clear();
    if (recipients.kind == Kind::observers) {
        const server::EntityIndex index = context_.host.history.index_of(recipients.entity);
        if (index != server::none && !context_.registry().all_of<Ghost>(recipients.entity) &&
            !context_.host.history.row(index).layout->singleton) {
            for (const Seats::Seat& seat : seats_->of(index)) {
                runs_.push_back(seat.holder->run);
            }
            return;
        }
        if (to_number(recipients.ref.id) >= first_leased_id) {
            for (const auto& [run, holder] : seats_->holders()) {
                runs_.push_back(run);
            }
            ghosts_->each_source([&](RunId run) {
                runs_.insert(runs_.end(), seats_->holders().contains(run) ? 0 : 1, run);
            });
        }
        return;
    }
    if (recipients.kind != Kind::one ||
        context_.host.sessions.find_resident(recipients.client) == nullptr) {
        for (const auto& [run, member] : context_.roster.members()) {
            runs_.insert(runs_.end(), run == context_.self() ? 0 : 1, run);
        }
    }
}

void ClientRelay::routing(const detail::Addressees& recipients,
                          const protocol::EncodedMessage& message, Stamp stamp) {
    const bool is_own = stamp.origin == 0;
    stamp_ = is_own ? Stamp{to_number(context_.self()), cut_[context_.self()] + 1} : stamp;
    cut_[RunId{stamp_.origin}] = stamp_.serial;
    if (is_own) {
        list_servers(recipients);
    }
    if (recipients.kind != Kind::observers && (!is_own || !runs_.empty())) {
        broadcasts_[RunId{stamp_.origin}] = {stamp_.serial, context_.now};
    }
    if (!is_own || runs_.empty()) {
        return;
    }
    message.write(out_);
    const Buffer note = Links::packed(Relayed{
        context_.tick(), stamp_.serial, recipients, {out_.bytes().begin(), out_.bytes().end()}});
    for (const RunId run : runs_) {
        links_->send(run, note);
    }
}

bool ClientRelay::admits(const server::Session& session, const protocol::EncodedMessage& message) {
    const auto found = crossers_.find(session.id());
    if (found == crossers_.end()) {
        return session.is_resident;
    }
    if (found->second.cut) {
        return !found->second.has_had(stamp_) && (message.tick >= found->second.first_tick ||
                                                  RunId{stamp_.origin} == context_.self());
    }
    found->second.held.push_back({stamp_, context_.now, message});
    return false;
}

Cut ClientRelay::recent_broadcasts() const {
    Cut cut;
    for (const auto& [origin, last] : broadcasts_) {
        cut[origin] = last.first;
    }
    return cut;
}

bool ClientRelay::has_routed(const Cut& cut) const {
    return std::ranges::all_of(cut, [&](const auto& entry) {
        const auto own = cut_.find(entry.first);
        return own != cut_.end() && own->second >= entry.second;
    });
}

Cut ClientRelay::depart(ClientId client) {
    Cut cut = cut_;
    // A client that has just come may have had more from the server before than this one has heard.
    if (const auto crosser = crossers_.extract(client)) {
        for (const auto& [origin, serial] : crosser.mapped().cut.value_or(Cut{})) {
            cut[origin] = std::max(cut[origin], serial);
        }
    }
    return cut;
}

void ClientRelay::arrived(ClientId client, Cut cut) {
    Crosser& crosser = crossers_[client];
    crosser.cut = std::move(cut);
    crosser.arrived = context_.now;
    context_.host.sessions.find(client)->is_crossing = true;
}

void ClientRelay::awaited(ClientId client) {
    arrived(client, {});
    crossers_[client].first_tick = context_.tick() + 1 + context_.host.settings.ticks_per_send;
}

void ClientRelay::begin_routing(server::MessageSender& sender) {
    std::erase_if(broadcasts_, [&](const auto& entry) {
        return context_.now - entry.second.second > std::chrono::seconds{1};
    });
    std::erase_if(cut_, [&](const auto& entry) {
        const RunId run = entry.first;
        return context_.roster.is_erased(run) &&
               context_.now - gone_.try_emplace(run, context_.now).first->second > 3 * max_delay &&
               gone_.erase(run) > 0;
    });
    for (auto entry = crossers_.begin(); entry != crossers_.end();) {
        auto& [client, crosser] = *entry;
        server::Session* session = context_.host.sessions.find(client);
        for (; !crosser.held.empty() &&
               (crosser.cut || context_.now - crosser.held.front().since > max_delay);
             crosser.held.pop_front()) {
            if (crosser.cut && !crosser.has_had(crosser.held.front().stamp)) {
                sender.send(session, crosser.held.front().message);
            }
        }
        session->is_crossing = !crosser.cut || context_.now - crosser.arrived <= 2 * max_delay;
        entry = session->is_crossing ? std::next(entry) : crossers_.erase(entry);
    }
}

} // namespace entangle::mesh
