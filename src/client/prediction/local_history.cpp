#include "client/prediction/local_history.hpp"

namespace entangle::client {

void LocalHistory::before_step(Tick tick) {
    // The history of ticks that do not lead up to this one is of no use.
    if (last_ != tick - 1) {
        entries_.clear();
    }
    for (auto entry = entries_.begin(); entry != entries_.end();) {
        if (!entities_->registry().valid(entry->first)) {
            entry = entries_.erase(entry);
            continue;
        }
        if (Entry& local = entry->second; local.awaits_replay && local.first == tick - 1) {
            local.history.restore(entry->first, local.first);
            local.awaits_replay = false;
        }
        ++entry;
    }
    for (const world::Column& column : columns_) {
        for (const entt::entity entity : column.storage()) {
            if (entity != entt::tombstone && !entities_->is_copy(entity) &&
                !entries_.contains(entity)) {
                entries_.emplace(entity, Entry{{columns_, depth_}, tick - 1})
                    .first->second.history.save(entity, tick - 1);
            }
        }
    }
}

void LocalHistory::after_step(Tick tick) {
    last_ = tick;
    for (auto [entity, local] : entries_) {
        if (!local.awaits_replay) {
            local.history.save(entity, tick);
        }
    }
}

void LocalHistory::restore(Tick tick) {
    last_ = tick;
    for (auto [entity, local] : entries_) {
        local.awaits_replay = local.first > tick;
        if (entities_->registry().valid(entity) && !local.awaits_replay) {
            local.history.restore(entity, tick);
        }
    }
}

} // namespace entangle::client
