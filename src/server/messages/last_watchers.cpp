#include "server/messages/last_watchers.hpp"

namespace entangle::server {

void LastWatchers::fill(Entry& entry, EntityIndex entity) const {
    entry.live = none;
    for (const interest::Watcher watcher : scopes_->interest().watchers(entity)) {
        // A client that was never sent the entity must not learn its id.
        if ((*scopes_)[watcher.viewer].slots()[watcher.slot].announced) {
            entry.clients.push_back(scopes_->client_of(watcher.viewer));
        }
    }
    std::ranges::sort(entry.clients);
}

void LastWatchers::note(EntityIndex entity) {
    const auto [found, is_new] = entries_.try_emplace(scopes_->history().info(entity).ref);
    if (is_new || found->second.live != none) {
        fill(found->second, entity);
    }
}

void LastWatchers::note_kept() {
    for (auto&& [ref, entry] : entries_) {
        if (entry.live != none && scopes_->index_of(ref) == none) {
            ENTANGLE_ASSERT(scopes_->history().info(entry.live).ref == ref,
                            "last watchers are noted before their entity leaves the history");
            fill(entry, entry.live);
        }
    }
}

void LastWatchers::keep(NetRef ref) {
    if (const auto found = entries_.find(ref); found != entries_.end()) {
        found->second.kept = true;
    } else if (const EntityIndex entity = scopes_->index_of(ref); entity != none) {
        entries_[ref] = {entity, true};
    }
}

void LastWatchers::forget_others() {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
        entry = std::exchange(entry->second.kept, false) ? entry + 1 : entries_.erase(entry);
    }
}

} // namespace entangle::server
