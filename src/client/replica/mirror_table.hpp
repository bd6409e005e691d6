#pragma once

#include "base/index_queue.hpp"
#include "base/prefetch.hpp"
#include "client/replica/mirror.hpp"

#include <ranges>
#include <set>

namespace entangle::client {

using MirrorIndex = std::uint32_t;
inline constexpr MirrorIndex no_mirror = ~MirrorIndex{0};

/// Keeps a replica's mirrors, and finds them by slot, by entity, and by the ids that they refer to.
/// A mirror's entity, slot, layout and parcels change only through the table.
class MirrorTable {
public:
    /// Gives the entity a mirror in this layout, whose parcels are blank.
    MirrorIndex add(entt::entity entity, const Layout& layout, const Lane* lanes);
    void remove(MirrorIndex index);
    void set_slot(MirrorIndex index, SlotIndex slot);
    /// Takes the mirror out of its slot, until it is given one again.
    void freeze(MirrorIndex index);
    /// Moves the mirror to another layout, keeping the components that the two have in common.
    void set_layout(MirrorIndex index, const Layout& layout);
    ENTANGLE_OUT_OF_LINE void set_parcel(MirrorIndex index, std::uint32_t place,
                                         const schema::Value& value);
    /// For a change of server, whose slots and snapshots are others. Returns who had a slot.
    std::vector<entt::entity> vacate_slots();
    /// For a change of decoder: `equal_of` gives that one's copy of a layout.
    void exchange_layouts(const auto& equal_of) {
        for (Mirror& mirror : mirrors_) {
            mirror.layout = mirror.entity != entt::null ? equal_of(*mirror.layout) : mirror.layout;
        }
    }

    [[nodiscard]] MirrorIndex in_slot(SlotIndex slot) const {
        return slot < by_slot_.size() ? by_slot_[slot] : no_mirror;
    }
    [[nodiscard]] MirrorIndex index_of(entt::entity entity) const {
        const auto found = by_entity_.find(entity);
        return found == by_entity_.end() ? no_mirror : found->second;
    }
    [[nodiscard]] std::optional<MirrorIndex> longest_frozen() const { return frozen_.front(); }
    /// An (id, mirror) pair for each reference to the id.
    [[nodiscard]] auto referrers_of(NetId id) const {
        return std::ranges::subrange{referrers_.lower_bound({id, 0}),
                                     referrers_.lower_bound({id, no_mirror})};
    }
    /// Call first without `lanes`: the second call reads the mirror that the first one loads.
    void prefetch(SlotIndex slot, bool lanes) const {
        if (const MirrorIndex index = in_slot(slot); index != no_mirror) {
            const Mirror& mirror = mirrors_[index];
            base::prefetch(lanes ? static_cast<const void*>(mirror.lanes.data()) : &mirror);
        }
    }

    Mirror& operator[](MirrorIndex index) { return mirrors_[index]; }
    /// Includes the spare mirrors, which `size` does not count.
    [[nodiscard]] std::span<Mirror> all() { return mirrors_; }
    [[nodiscard]] std::span<const Mirror> all() const { return mirrors_; }
    [[nodiscard]] std::size_t size() const { return by_entity_.size(); }
    [[nodiscard]] std::size_t reference_count() const { return referrers_.size(); }

    /// Asserts that the mirrors and every index of them agree, both ways.
    void validate() const;

private:
    void drop_references(MirrorIndex index, std::span<const schema::Value> parcels);
    void drop_references(MirrorIndex index, std::span<const NetRef> refs);

    std::vector<Mirror> mirrors_;
    std::vector<MirrorIndex> spare_;
    base::IndexQueue frozen_;
    std::vector<MirrorIndex> by_slot_;
    entt::dense_map<entt::entity, MirrorIndex> by_entity_;
    /// One entry for each reference in a mirror's parcels, whether or not its target is here.
    std::multiset<std::pair<NetId, MirrorIndex>> referrers_;
};

} // namespace entangle::client
