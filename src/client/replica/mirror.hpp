#pragma once

#include "client/types.hpp"
#include "schema/value/value.hpp"

namespace entangle::client {

/// How a mirror's state goes on from the one before: smoothly, by a jump (a teleport, or a return
/// to view), or not at all, since the entity has just left view and frozen.
enum class Motion : std::uint8_t { continuous, jumped, frozen };

/// The newest state that has been received for one entity, in wire form. The members that every
/// update reads come first, and share a cache line.
struct alignas(64) Mirror {
    static constexpr SlotIndex no_slot = ~SlotIndex{0};

    /// Null while the mirror is spare.
    entt::entity entity = entt::null;
    SnapshotNumber snapshot = 0;
    const Layout* layout = nullptr;
    std::vector<Lane> lanes;
    /// Prediction is in charge of the predicted components, so the replica does not write them.
    bool predicted = false;
    bool owned = false;
    /// The game has called `Client::predict` for the entity.
    bool prediction_requested = false;
    /// The snapshots from one of the entity's records to the next, while it keeps changing.
    std::uint8_t interval = 1;
    /// `no_slot` while the mirror is spare, or its entity is frozen out of view.
    SlotIndex slot = no_slot;
    NetRef ref;
    EntityMeta meta;
    /// The entity is to be predicted for its archetype's `predicted_within`.
    bool is_nearby = false;
    /// Set with the last state of an entity that has despawned: the tick at which it reached that.
    std::optional<Tick> last_tick;
    std::vector<schema::Value> parcels;

    [[nodiscard]] bool in_view() const { return slot != no_slot; }
    [[nodiscard]] bool predicts(const Layout::Part& part) const {
        return predicted && part.predicted();
    }
    [[nodiscard]] Role role() const {
        return owned || prediction_requested || is_nearby ? Role::autonomous : Role::simulated;
    }
    /// Moves to another layout, and keeps the components that the two have in common. Returns the
    /// parcels of those that are gone, among blanks.
    std::vector<schema::Value> move_to(const Layout& next) {
        const auto old_lanes = std::exchange(lanes, std::vector<Lane>(next.lanes.size()));
        auto old_parcels = std::exchange(parcels, std::vector<schema::Value>(next.parcels.size()));
        for (const Layout::Part& part : next.parts) {
            if (const Layout::Part* kept = layout->find(*part.type)) {
                std::copy_n(old_lanes.data() + kept->first_lane, part.lane_count,
                            lanes.data() + part.first_lane);
                schema::Value* first = old_parcels.data() + kept->first_parcel;
                std::swap_ranges(first, first + part.parcel_count,
                                 parcels.data() + part.first_parcel);
            }
        }
        layout = &next;
        return old_parcels;
    }

    /// Null if the mirror's layout has no such parcel.
    [[nodiscard]] const schema::Value* find_parcel(const schema::Node& node) const {
        const auto found = std::ranges::find(layout->parcels, &node, &Layout::ParcelFormat::node);
        return found == layout->parcels.end()
                   ? nullptr
                   : &parcels[static_cast<std::size_t>(found - layout->parcels.begin())];
    }

    /// Whether any reference in one component's parcels passes the test.
    [[nodiscard]] bool any_reference(const Layout::Part& part, const auto& test) const {
        return std::ranges::any_of(
            std::span{parcels}.subspan(part.first_parcel, part.parcel_count),
            [&](const schema::Value& parcel) { return std::ranges::any_of(parcel.refs, test); });
    }
};

} // namespace entangle::client
