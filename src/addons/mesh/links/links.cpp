#include "addons/mesh/links/links.hpp"

namespace entangle::mesh {
namespace {

constexpr Duration link_timeout = std::chrono::seconds{2};
constexpr Duration link_idle_span = std::chrono::seconds{30};
/// A link that fails at once is not made again for this long.
constexpr Duration redial_interval = std::chrono::milliseconds{250};
constexpr std::size_t max_unproven_links = 1024;

} // namespace

void Links::send(RunId to, Bytes message) {
    const Roster::Member* member = context_.roster.find(to);
    if (to == context_.self()) {
        to_self_.emplace_back(message.begin(), message.end());
    } else if (member != nullptr && !member->head.is_over()) {
        const auto [entry, is_new] = outgoing_.try_emplace(to);
        if (is_new) {
            dial(to, member->head.peer_address, entry->second);
        }
        if (!entry->second.is_broken) {
            entry->second.link->push(message, context_.now);
        }
    }
}

void Links::dial(RunId to, const std::string& address, Outgoing& outgoing) {
    outgoing.now = &context_.now;
    outgoing.made = context_.now;
    Result<std::unique_ptr<Transport>> transport = transport_->transport_to(address);
    if (!transport) {
        outgoing.is_broken = true;
        context_.host.warnings.once(this, nullptr, [&] {
            return "server '" + context_.name_of(to) +
                   "' cannot be reached at its peer_address: " + transport.error().message;
        });
        return;
    }
    outgoing.transport = *std::move(transport);
    outgoing.link = std::make_unique<Link>(*signer_, *outgoing.transport, context_.self(), to,
                                           context_.host.rate.span_of(1), context_.now);
    outgoing.transport->disable_timeout();
    outgoing.transport->connect();
    outgoing.transport->poll(context_.now, outgoing);
}

bool Links::is_finished(RunId to, const Outgoing& outgoing) const {
    const Time now = context_.now;
    if (outgoing.is_broken) {
        return now - outgoing.made >= redial_interval;
    }
    return context_.roster.is_over(to) || outgoing.link->is_overfull() ||
           now - outgoing.link->last_heard() > link_timeout ||
           now - outgoing.link->last_pushed() > link_idle_span;
}

void Links::poll() {
    for (auto entry = outgoing_.begin(); entry != outgoing_.end();) {
        auto& [to, outgoing] = *entry;
        if (!outgoing.is_broken) {
            outgoing.transport->poll(context_.now, outgoing);
        }
        if (!is_finished(to, outgoing)) {
            ++entry;
            continue;
        }
        if (outgoing.link && outgoing.link->peer()) {
            outgoing.transport->close(*outgoing.link->peer());
        }
        listener_->link_to_broken(to);
        entry = outgoing_.erase(entry);
    }

    transport_->poll(context_.now, *this);
    for (auto next = incoming_.begin(); next != incoming_.end();) {
        const auto& [peer, link] = *next++;
        if (context_.now - link.last_heard() > link_timeout ||
            context_.roster.is_over(link.from())) {
            drop(peer);
        }
    }
    for (const Buffer& message : std::exchange(to_self_, {})) {
        listener_->received(context_.self(), message);
    }
}

void Links::connected(PeerId peer) {
    if (incoming_.size() - sources_.size() >= max_unproven_links) {
        transport_->close(peer);
        return;
    }
    incoming_
        .try_emplace(peer, *signer_, *transport_, context_.self(), RunId::none,
                     context_.host.rate.span_of(1), context_.now)
        .first->second.connected(peer);
}

void Links::received(PeerId peer, Bytes datagram) {
    const auto found = incoming_.find(peer);
    if (found == incoming_.end()) {
        return;
    }
    Link& link = found->second;
    const bool was_proven = link.is_proven();
    // What a run says once it has been fenced out counts for nothing.
    if (!link.take(datagram, context_.now) || context_.roster.is_over(link.from())) {
        drop(peer);
        return;
    }
    if (link.is_proven() && !was_proven) {
        if (const auto earlier = sources_.find(link.from()); earlier != sources_.end()) {
            drop(earlier->second);
        }
        sources_.emplace(link.from(), peer);
    }
    for (connection::Inbox& inbox = link.inbox(); !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        listener_->received(link.from(), inbox.deliveries().front().bytes);
    }
}

void Links::drop(PeerId peer) {
    const auto found = incoming_.find(peer);
    if (found == incoming_.end()) {
        return;
    }
    const RunId from = found->second.from();
    incoming_.erase(found);
    transport_->close(peer);
    if (const auto source = sources_.find(from);
        source != sources_.end() && source->second == peer) {
        sources_.erase(source);
        listener_->link_from_broken(from);
    }
}

void Links::flush() {
    for (auto& [to, outgoing] : outgoing_) {
        if (!outgoing.is_broken) {
            bytes_sent_ += outgoing.link->send(context_.now);
            outgoing.transport->flush();
        }
    }
    for (auto& [peer, link] : incoming_) {
        bytes_sent_ += link.send(context_.now);
    }
    transport_->flush();
}

bool Links::is_silent(RunId from) const {
    const auto source = sources_.find(from);
    return source == sources_.end() ||
           context_.now - incoming_.at(source->second).last_heard() > link_timeout / 4;
}

} // namespace entangle::mesh
