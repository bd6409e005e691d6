#include "addons/mesh/transfer/channels.hpp"

namespace entangle::mesh {

void Channels::send(RunId to, const Item& item) {
    Outgoing& outgoing = outgoing_[{context_.self(), to}];
    if (outgoing.queue.items.empty()) {
        outgoing.last_progress = context_.now;
    }
    outgoing.queue.items.push_back(base::packed(item));
}

void Channels::update() {
    const Duration patience = std::max<Duration>(std::chrono::milliseconds{500},
                                                 3 * context_.settings.checkpoint_interval);
    for (auto& [route, outgoing] : outgoing_) {
        if (outgoing.queue.first >= outgoing.released) {
            continue;
        }
        const RunId to = context_.roster.successor(route.second);
        if (std::exchange(outgoing.sent_to, to) != to ||
            context_.now - std::max(outgoing.last_sent, outgoing.last_progress) > patience) {
            outgoing.sent = 0;
        }
        for (outgoing.sent = std::max(outgoing.sent, outgoing.queue.first);
             outgoing.sent < outgoing.released; ++outgoing.sent) {
            links_->send(to, ItemNote{route, outgoing.sent,
                                      outgoing.queue.items[static_cast<std::size_t>(
                                          outgoing.sent - outgoing.queue.first)]});
            outgoing.last_sent = context_.now;
        }
    }
}

void Channels::link_broken(RunId to) {
    for (auto& [route, outgoing] : outgoing_) {
        outgoing.sent = outgoing.sent_to == to ? 0 : outgoing.sent;
    }
}

void Channels::take(ItemNote note) {
    if (!context_.roster.is_here(note.route.second)) {
        return;
    }
    Incoming& incoming = incoming_[note.route];
    if (note.number < incoming.committed) {
        confirm(note.route, incoming);
    } else if (note.number >= incoming.taken && !incoming.waiting.contains(note.number)) {
        if (std::optional<Item> item = base::unpacked<Item>(note.item)) {
            incoming.waiting.emplace(note.number, *std::move(item));
        }
    }
}

void Channels::take(const Confirmation& confirmation) {
    const auto found = outgoing_.find(confirmation.route);
    if (found == outgoing_.end()) {
        return;
    }
    Outgoing& outgoing = found->second;
    for (; outgoing.queue.first < std::min(confirmation.count, outgoing.released);
         ++outgoing.queue.first) {
        outgoing.queue.items.pop_front();
        outgoing.last_progress = context_.now;
    }
}

void Channels::deliver(const std::function<Verdict(Item&)>& accept) {
    for (auto& [route, incoming] : incoming_) {
        for (auto next = incoming.waiting.begin();
             next != incoming.waiting.end() && next->first == incoming.taken &&
             context_.now >= incoming.next_try;
             next = incoming.waiting.erase(next)) {
            const Verdict verdict = accept(next->second);
            if (verdict == Verdict::failed) {
                incoming.next_try = context_.now + std::chrono::seconds{1};
            }
            if (verdict != Verdict::taken) {
                break;
            }
            ++incoming.taken;
        }
    }
}

void Channels::confirm(Route route, const Incoming& incoming) {
    links_->send(context_.roster.successor(route.first), Confirmation{route, incoming.committed});
}

ChannelsRecord Channels::record() {
    forget_finished();
    ChannelsRecord record;
    for (auto& [route, outgoing] : outgoing_) {
        outgoing.recorded = outgoing.queue.end();
        if (!outgoing.queue.items.empty()) {
            record.outgoing.emplace(route, outgoing.queue);
        }
    }
    for (auto& [route, incoming] : incoming_) {
        record.incoming.emplace(route, incoming.recorded = incoming.taken);
    }
    return record;
}

void Channels::committed() {
    for (auto& [route, outgoing] : outgoing_) {
        outgoing.released = outgoing.recorded;
    }
    for (auto& [route, incoming] : incoming_) {
        if (std::exchange(incoming.committed, incoming.recorded) != incoming.recorded) {
            confirm(route, incoming);
        }
    }
}

/// All of it is in the dead run's last checkpoint, which nothing can undo.
void Channels::merge(ChannelsRecord dead) {
    for (auto& [route, queue] : dead.outgoing) {
        const std::uint64_t end = queue.end();
        outgoing_[route] = {std::move(queue), end, end, 0, {}, context_.now, context_.now};
    }
    for (const auto& [route, count] : dead.incoming) {
        incoming_[route] = {count, count, count};
    }
}

void Channels::forget_finished() {
    const Roster& roster = context_.roster;
    std::erase_if(outgoing_, [&](const auto& entry) {
        const auto& [route, outgoing] = entry;
        return outgoing.queue.items.empty() &&
               (route.first != context_.self() || roster.is_erased(route.second));
    });
    // A count is kept for as long as anyone could repeat an item.
    const auto is_forgotten = [&](RunId run) {
        return roster.is_erased(run) && roster.successor(run) == run;
    };
    for (auto entry = incoming_.begin(); entry != incoming_.end();) {
        auto& [route, incoming] = *entry;
        incoming.orphaned = is_forgotten(route.first) || is_forgotten(route.second)
                                ? incoming.orphaned.value_or(context_.now)
                                : std::optional<Time>{};
        const bool is_done =
            incoming.orphaned && context_.now - *incoming.orphaned > std::chrono::minutes{1};
        entry = is_done ? incoming_.erase(entry) : std::next(entry);
    }
}

std::set<RunId> Channels::owed() const {
    std::set<RunId> runs;
    for (const auto& [route, outgoing] : outgoing_) {
        if (!outgoing.queue.items.empty()) {
            runs.insert(route.second);
        }
    }
    return runs;
}

void Channels::list_senders(std::set<RunId>& runs) const {
    for (const auto& [route, outgoing] : outgoing_) {
        runs.insert(route.first);
    }
}

std::size_t Channels::unconfirmed() const {
    std::size_t count = 0;
    for (const auto& [route, outgoing] : outgoing_) {
        count += outgoing.queue.items.size();
    }
    return count;
}

bool Channels::is_stalled(Duration span) const {
    return std::ranges::any_of(outgoing_, [&](const auto& entry) {
        return !entry.second.queue.items.empty() &&
               context_.now - entry.second.last_progress > span;
    });
}

} // namespace entangle::mesh
