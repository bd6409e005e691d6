#pragma once

#include "world/changes/shadow.hpp"

#include <entangle/components.hpp>

namespace entangle::server {

/// Finds the entities whose `Rooms` have changed. Every entity of a world may have those, and the
/// search waits for memory, so the copy takes one word for an entity in one room.
class RoomsShadow {
public:
    explicit RoomsShadow(entt::registry& registry)
        : storage_{&registry.storage<Rooms>()},
          members_{*storage_, detail::storage_access<Rooms>, 0} {}

    /// As `world::Shadow::take_changes`.
    void take_changes(std::vector<entt::entity>& changed);

private:
    /// The lists of one run of the storage. Each is its one id, or else an escape, its length and
    /// its ids.
    using Copy = std::vector<RoomId>;

    /// Returns a bit for each list that differs from the copy. The run may not be longer.
    static std::uint64_t compare(std::span<const Rooms> run, const Copy& copy);
    static void keep(std::span<const Rooms> run, Copy& copy);

    entt::storage_for_t<Rooms>* storage_;
    world::Shadow members_;
    std::vector<Copy> copies_;
    /// The storage's size when it was copied.
    std::size_t size_ = 0;
};

} // namespace entangle::server
