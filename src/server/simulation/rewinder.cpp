#include "server/simulation/rewinder.hpp"

#include "schema/blend.hpp"

namespace entangle::server {

bool Rewinder::rewind(entt::entity viewer, entt::entity target, const schema::Type& type,
                      std::byte* value) {
    const std::optional<InputBuffer::Given> given = inputs_->given_for(viewer);
    if (!given) {
        return true;
    }
    if (type.is_written_by_owner() && entities_->owner_of(target) == entities_->owner_of(viewer)) {
        return true;
    }
    const Sight& sight = given->sight;
    const double oldest = static_cast<double>(entities_->tick()) - max_ticks_;
    const EntityIndex index = history_->index_of(target);
    const Layout* layout = index == none ? nullptr : history_->row(index).layout;
    // A parent is drawn together with the position that may be relative to it.
    const bool is_parent = type.presented != nullptr && !type.behaviour.interpolated;
    const bool is_predicted =
        is_parent && layout != nullptr
            ? std::ranges::any_of(layout->parts,
                                  [](const Layout::Part& part) {
                                      return part.predicted() && part.type->behaviour.interpolated;
                                  })
            : type.behaviour.predicted;
    if (is_predicted && sight.predicts) {
        const ClientId client = entities_->owner_of(viewer);
        if (entities_->owner_of(target) == client) {
            return true;
        }
        if (const world::TickHistory* ticks = requests_->find(client, target)) {
            return !sight.predicted_tick ||
                   ticks->sample(type, std::max(*sight.predicted_tick, oldest), value);
        }
    }
    if (layout == nullptr) {
        return !entities_->shared_ref(target);
    }
    const Layout::Part* part = layout->find(type);
    const Cadence& cadence = history_->cadence();
    double seen = (std::max(sight.tick, oldest) - static_cast<double>(cadence.start)) /
                  cadence.ticks_per_snapshot;
    // An entity that is sent less often is drawn further in the past.
    const ViewerIndex shooter = scopes_->viewer_of(entities_->owner_of(viewer));
    if (const interest::Watcher* watcher = scopes_->interest().find_watcher(shooter, index);
        watcher != nullptr && sight.interpolates && !layout->archetype->intervals.empty()) {
        scopes_->sending().finish();
        const ClientScope& scope = (*scopes_)[shooter];
        seen -= scope.pacing().lag_at(scope.slots(), watcher->slot, seen);
    }
    const double newest = history_->newest();
    return part != nullptr &&
           read_at(index, *part,
                   std::clamp(seen, std::max(newest - (cadence.window - 1), 0.0), newest), value);
}

bool Rewinder::read_at(EntityIndex index, const Layout::Part& part, double snapshot,
                       std::byte* value) {
    const schema::Type& type = *part.type;
    const EntityInfo& info = history_->info(index);
    const auto earlier = static_cast<SnapshotNumber>(snapshot);
    const StepLog::Step* step = history_->steps().find(index, type, earlier, false);
    if (earlier < info.added || (step != nullptr && !step->present)) {
        return false;
    }
    const std::scoped_lock lock{mutex_};
    for (std::uint32_t place = 0;
         type.presented != nullptr && !part.once && place < part.parcel_count; ++place) {
        codec_.decode(type.parcels[place],
                      step != nullptr ? step->parcels[place]
                                      : info.parcels[part.first_parcel + place].value(),
                      value, [&](NetRef ref) { return entities_->directory().resolve(ref); });
    }
    if (part.lane_count == 0) {
        return true;
    }
    type.dequantise(lanes_at(index, part, earlier), value);
    const bool is_cut = info.teleported_in(earlier + 1) ||
                        (step != nullptr && step->removed && step->until == earlier + 1);
    if (snapshot > earlier && !is_cut) {
        std::byte* later = scratch_[type.index][0];
        type.dequantise(lanes_at(index, part, earlier + 1), later);
        schema::blend(type, value, later, snapshot - earlier, value);
    }
    return true;
}

const Lane* Rewinder::lanes_at(EntityIndex index, const Layout::Part& part,
                               SnapshotNumber snapshot) const {
    if (const StepLog::Step* removal = history_->steps().find(index, *part.type, snapshot, true)) {
        return &removal->lanes[std::size_t{removal->until - 1 - snapshot} * part.lane_count];
    }
    return history_->lanes_at(history_->row(index), snapshot) + part.first_lane;
}

} // namespace entangle::server
