#include "addons/mesh/ghosts/ghost_table.hpp"

#include "migration/open_references.hpp"

namespace entangle::mesh {
namespace {

/// A hand-off that takes longer has met trouble, and a guess would go too far astray.
constexpr Duration max_coast = std::chrono::milliseconds{150};
constexpr Duration past_span = std::chrono::seconds{5};

} // namespace

void GhostTable::changed(RunId source, Tick tick, const GhostChange& change) {
    GhostState& state = *change.state;
    const Entry* known = find(state.mirror.entity);
    if (known != nullptr && known->state == &state) [[likely]] {
        change.is_whole ? writer_.write_whole(state) : writer_.write_changes(change);
    } else if (!adopt(source, tick, state)) {
        writer_.named.clear();
        return;
    }
    // The game's listeners may have destroyed it.
    if (const entt::entity ghost = state.mirror.entity; entries_.contains(ghost)) {
        entries_.get(ghost) = {source, tick, &state, next_snapshot()};
        if (change.has_teleported) {
            context_.host.step.teleport(ghost);
        }
        if (change.is_whole && context_.host.settings.interest.remember_answers) {
            context_.server.reconsider(ghost);
        }
    }
    note_references(state.mirror.entity);
}

ENTANGLE_FLATTEN void GhostTable::write_plain(RunId source, Tick tick,
                                              std::span<const GhostChange> changes) {
    not_plain_.clear();
    for (const GhostChange& change : changes) {
        const entt::entity ghost = change.state->mirror.entity;
        if (!change.has_new_parcels && !change.has_new_extras && entries_.contains(ghost) &&
            entries_.get(ghost).state == change.state) {
            writer_.queue_numbers(change);
            entries_.get(ghost) = {source, tick, change.state, next_snapshot()};
        } else {
            not_plain_.push_back(change);
        }
    }
    writer_.write_queued(not_plain_);
}

void GhostTable::changed(RunId source, Tick tick, std::span<const GhostChange> changes) {
    write_plain(source, tick, changes);
    for (const GhostChange& change : not_plain_) {
        changed(source, tick, change);
    }
}

bool GhostTable::adopt(RunId source, Tick tick, GhostState& state) {
    const NetRef ref = state.mirror.ref;
    const auto [here, epoch] = context_.host.entities.directory().find(ref.id);
    const Entry* known = find(here);
    const auto past = past_.find(ref);
    state.mirror.entity = entt::null;
    if ((past != past_.end() && tick <= past->second.second) ||
        (here != entt::null && (known == nullptr || tick < known->tick ||
                                (tick == known->tick && known->source != source)))) {
        return false;
    }
    if (here != entt::null && epoch == ref.epoch) {
        state.mirror.entity = here;
        adrift_.remove(here);
        writer_.write_whole(state);
        return true;
    }
    writer_.destroy(here);
    if (const Result<> made = writer_.create(state); !made) {
        context_.host.warnings.once(
            this, nullptr, [&] { return "a ghost could not be made: " + made.error().message; });
        return false;
    }
    if (context_.host.entities.ref(state.mirror.entity)) {
        entries_.emplace(state.mirror.entity);
        come_.push_back(ref.id);
    }
    return true;
}

GhostTable::Drift& GhostTable::set_adrift(entt::entity ghost) {
    entries_.get(ghost).state = nullptr;
    Drift& drift = adrift_.contains(ghost) ? adrift_.get(ghost) : adrift_.emplace(ghost);
    // Long enough for another server to take a dead one's place, so that clients keep their copies.
    drift.until = context_.now + context_.expiry() + context_.settings.lease;
    return drift;
}

void GhostTable::closed(const GhostState& state, bool has_left) {
    const entt::entity ghost = state.mirror.entity;
    if (const Entry* known = find(ghost); known != nullptr && known->state == &state) {
        Drift& drift = set_adrift(ghost);
        drift.until = has_left ? context_.now : drift.until;
    }
}

void GhostTable::set_in_transit(entt::entity ghost, Tick tick, RunId to) {
    Drift& drift = set_adrift(ghost);
    Entry& entry = entries_.get(ghost);
    entry.source = to;
    entry.tick = tick;
    entry.is_in_transit = true;
    const server::SnapshotHistory& history = context_.host.history;
    const server::EntityIndex index = history.index_of(ghost);
    if (const std::byte* position = locator_->position_of(ghost);
        position != nullptr && index != server::none) {
        drift.coast = {history, index, position,
                       context_.ticks_in(max_coast) / history.cadence().ticks_per_snapshot};
    }
}

void GhostTable::moved(NetRef ref, Tick tick, RunId to) {
    const entt::entity ghost = context_.host.entities.directory().resolve(ref);
    if (const Entry* known = find(ghost);
        known != nullptr && known->state == nullptr && known->tick <= tick) {
        set_in_transit(ghost, tick, to);
    }
}

void GhostTable::ended(RunId source, NetRef ref, Tick tick) {
    const entt::entity ghost = context_.host.entities.directory().resolve(ref);
    if (const Entry* known = find(ghost); known != nullptr && known->tick <= tick) {
        writer_.destroy(ghost);
    }
    remember(ref, source, tick);
}

void GhostTable::remember(NetRef ref, RunId ended_by, Tick tick) {
    past_[ref] = {ended_by, tick};
    past_order_.push({tick, ref});
}

void GhostTable::demote(entt::entity entity, RunId to) {
    writer_.demote(entity);
    if (const NetRef ref = context_.host.entities.ref(entity)) {
        past_.erase(ref);
        entries_.emplace(entity);
        set_in_transit(entity, context_.tick(), to);
    }
}

void GhostTable::arrived(entt::entity entity) {
    if (entries_.contains(entity)) {
        forget(entity);
        writer_.promote(entity);
    }
    if (const NetRef ref = context_.host.entities.shared_ref(entity)) {
        remember(ref, RunId::none, context_.tick());
        come_.push_back(ref.id);
    }
}

void GhostTable::update() {
    fill_in_references();
    if (!adrift_.empty()) {
        end_drifting();
    }
    for (const Tick oldest = context_.tick() - context_.ticks_in(past_span);
         !past_order_.empty() && past_order_.front().first < oldest; past_order_.pop()) {
        const auto found = past_.find(past_order_.front().second);
        if (found != past_.end() && found->second.second < oldest) {
            past_.erase(found);
        }
    }
}

/// A ghost is hidden for a snapshot before it goes, so that clients hear that it has left their
/// view, and not that it has ended.
void GhostTable::end_drifting() {
    const bool is_snapshot_next =
        context_.host.history.cadence().is_snapshot_tick(context_.tick() + 1);
    listed_.clear();
    for (auto [ghost, drift] : adrift_.each()) {
        if (drift.hidden_in != 0 && drift.hidden_in < next_snapshot()) {
            going_.push(ghost);
        } else if (drift.hidden_in == 0 && context_.now >= drift.until) {
            drift.hidden_in = next_snapshot();
            listed_.push_back(ghost);
        } else if (is_snapshot_next && entries_.get(ghost).written != next_snapshot()) {
            drift.coast.advance(locator_->position_of(ghost));
        }
    }
    for (const entt::entity ghost : listed_) {
        writer_.hide(ghost);
    }
    if (!going_.empty()) {
        migration::open_references_to(context_.host, going_);
        for (const entt::entity ghost : going_) {
            writer_.destroy(ghost);
        }
        going_.clear();
    }
}

void GhostTable::note_references(entt::entity ghost) {
    for (const NetRef ref : writer_.named) {
        if (ref) {
            referrers_.add(ref.id, entt::to_integral(ghost));
        }
    }
    writer_.named.clear();
}

void GhostTable::fill_in_references() {
    const auto rewrite = [&] {
        std::ranges::sort(listed_);
        for (const entt::entity ghost :
             std::span{listed_.begin(), std::ranges::unique(listed_).begin()}) {
            if (const Entry* known = find(ghost); known != nullptr && known->state != nullptr) {
                writer_.write_whole(*known->state);
                note_references(ghost);
            }
        }
    };
    if (!come_.empty()) {
        listed_.clear();
        for (const NetId id : come_) {
            referrers_.each(id, [&](world::WaitList::Key key) {
                listed_.push_back(static_cast<entt::entity>(key));
            });
        }
        rewrite();
        migration::close_references(context_.host, come_);
        come_.clear();
    }
    referrers_.renew_if_stale(entries_.size(), [&] {
        listed_.assign(entries_.data(), entries_.data() + entries_.size());
        rewrite();
    });
}

/// The next delta overwrites the numbers of a ghost that is moving, so those need no check.
bool GhostTable::has_other_numbers(const server::Row& row, const Entry& entry) const {
    const server::SnapshotHistory& history = context_.host.history;
    return entry.written != history.newest() && row.last_change == history.newest() &&
           row.reshaped != history.newest() &&
           !std::equal(row.lanes, row.lanes + row.width,
                       history.lanes_at(row, history.newest() - 1));
}

void GhostTable::restore_written() {
    const server::SnapshotHistory& history = context_.host.history;
    listed_.clear();
    for (const auto [ghost, entry] : entries_.each()) {
        const server::EntityIndex index =
            entry.state != nullptr ? history.index_of(ghost) : server::none;
        if (index == server::none) {
            continue;
        }
        const bool is_restless =
            entry.written != history.newest() && history.flags(index).changed != 0;
        if (is_restless && has_other_numbers(history.row(index), entry)) {
            context_.host.warnings.once(this, &entries_, [&, named = ghost] {
                return context_.host.entities.name_of(named) +
                       " is a ghost, so the change that the game made to it is undone; send a "
                       "message "
                       "to Recipients::authority_of it";
            });
            listed_.push_back(ghost);
        } else if (history.is_reshaped(index) ||
                   (has_parcels_ && history.row(index).parcel_change == history.newest())) {
            // That may be the source's doing, and then nothing changes.
            listed_.push_back(ghost);
        }
    }
    for (const entt::entity ghost : listed_) {
        if (const Entry* known = find(ghost); known != nullptr && known->state != nullptr) {
            entries_.get(ghost).written = next_snapshot();
            writer_.write_whole(*known->state);
            writer_.named.clear();
        }
    }
}

} // namespace entangle::mesh
