#include "addons/mesh/transfer/post.hpp"

namespace entangle::mesh {

void Post::update(bool before_step) {
    if (context_.host.authority_messages.empty() && record_.held.empty()) [[likely]] {
        return;
    }
    context_.host.lifecycle.commit();
    ending_ = context_.host.lifecycle.queued_despawns();
    collect(before_step);
    // A receipt that stays here lets the next letters go at once.
    std::vector<Letters> kept;
    while (!record_.held.empty()) {
        for (Letters& letters : std::exchange(record_.held, {})) {
            if (!route(letters, before_step)) {
                kept.push_back(std::move(letters));
            }
        }
    }
    record_.held = std::move(kept);
    search_.forget_unasked();
}

void Post::collect(bool before_step) {
    std::vector<NetRef> fresh;
    context_.host.authority_messages.take([&](NetRef ref, protocol::EncodedMessage& message) {
        const std::pair key{context_.self(), ref};
        if (const entt::entity target = before_step ? own(ref) : entt::null;
            target != entt::null && !record_.awaited.contains(key)) {
            context_.host.events.add_message_for(target, *message.type, message.value);
            return;
        }
        const auto [entry, is_new] = record_.awaited.try_emplace(key);
        message.write(out_);
        entry->second.emplace_back(out_.bytes().begin(), out_.bytes().end());
        fresh.insert(fresh.end(), is_new ? 1 : 0, ref);
    });
    for (const NetRef ref : fresh) {
        record_.held.push_back(
            {context_.self(), ref, std::exchange(record_.awaited[{context_.self(), ref}], {})});
    }
}

entt::entity Post::own(NetRef ref) const {
    const entt::entity entity = context_.host.entities.directory().resolve(ref);
    return entity != entt::null && ghosts_->find(entity) == nullptr && !ending_.contains(entity) &&
                   !context_.host.entities.is_ending(entity)
               ? entity
               : entt::null;
}

Standing Post::standing_of(NetRef ref) const {
    const world::Directory& directory = context_.host.entities.directory();
    if (const entt::entity entity = directory.resolve(ref); entity != entt::null) {
        if (ghosts_->find(entity) == nullptr) {
            return Standing::held;
        }
    } else if (directory.status_of(ref, context_.tick()) == world::SpawnStatus::stale) {
        return Standing::ended;
    }
    return forwards_->entities.contains(ref.id) ? Standing::passed_on : Standing::unknown;
}

RunId Post::trail_of(NetRef ref) const {
    const auto forward = forwards_->entities.find(ref.id);
    const GhostTable::Entry* ghost = ghosts_->find(context_.host.entities.directory().resolve(ref));
    const RunId last = ghost != nullptr && (ghost->state != nullptr || ghost->is_in_transit)
                           ? ghost->source
                       : forward != forwards_->entities.end() ? forward->second.to
                                                              : ghosts_->ended_by(ref);
    const RunId run = context_.roster.successor(last);
    return context_.roster.find(run) != nullptr && run != context_.self() ? run : RunId::none;
}

bool Post::route(Letters& letters, bool before_step) {
    const Standing standing = standing_of(letters.target);
    if (standing == Standing::unknown || standing == Standing::passed_on) {
        const RunId trail = trail_of(letters.target);
        const Search::Outcome found =
            trail != RunId::none ? Search::Outcome{trail} : search_.ask(letters.target);
        if (found.holder != RunId::none) {
            channels_->send(found.holder, std::move(letters));
            return true;
        }
        // What this server, or a dead one that it stands for, has passed on may be on its way back.
        if (!found.is_nowhere || standing == Standing::passed_on) {
            return false;
        }
    }
    if (!before_step) {
        return false;
    }
    if (const entt::entity target = own(letters.target); target != entt::null) {
        raise(target, std::exchange(letters.messages, {}));
    }
    const RunId origin = context_.roster.successor(letters.origin);
    const Receipt receipt{std::move(letters)};
    origin == context_.self() ? take(receipt) : channels_->send(origin, receipt);
    return true;
}

void Post::take(const Receipt& receipt) {
    const auto& [origin, target, undelivered] = receipt.letters;
    raise(entt::null, undelivered);
    const auto awaited = record_.awaited.find({origin, target});
    if (awaited != record_.awaited.end() && awaited->second.empty()) {
        record_.awaited.erase(awaited);
    } else if (awaited != record_.awaited.end()) {
        record_.held.push_back({origin, target, std::exchange(awaited->second, {})});
    }
}

void Post::raise(entt::entity target, std::span<const Buffer> messages) {
    for (const Buffer& bytes : messages) {
        if (message_.read(bytes, context_.host.entities.catalog(), codec_)) {
            context_.host.events.add_message_for(target, *message_.type, message_.value);
        }
    }
}

void Post::take(RunId from, const Query& query) {
    links_->send(from, Answer{query, standing_of(query.target)});
}

std::size_t Post::waiting_bytes() const {
    std::size_t bytes = 0;
    const auto add = [&](const std::vector<Buffer>& messages) {
        for (const Buffer& message : messages) {
            bytes += message.size() + connection::message_overhead;
        }
    };
    for (const auto& [key, following] : record_.awaited) {
        add(following);
    }
    for (const Letters& letters : record_.held) {
        add(letters.messages);
    }
    return bytes;
}

void Post::merge(PostRecord dead) {
    record_.awaited.merge(dead.awaited);
    std::ranges::move(dead.held, std::back_inserter(record_.held));
}

void Post::list_origins(std::set<RunId>& runs) const {
    for (const auto& [key, following] : record_.awaited) {
        runs.insert(key.first);
    }
}

} // namespace entangle::mesh
