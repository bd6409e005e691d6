#pragma once

#include <entangle/detail/erase.hpp>

#include <entt/container/dense_map.hpp>

namespace entangle::world {

/// Stops the program, in any build, if the game has replaced its registry or a storage that the
/// library points at. EnTT raises no signal for either, and the next read would be of freed memory.
class StorageCheck {
public:
    /// Whether the storage still has listeners.
    using IsWatched = bool (*)(entt::sparse_set& storage);

    explicit StorageCheck(entt::registry& registry) : registry_{&registry} {}

    /// A new storage often gets the address of the one that it replaces. That is harmless, unless
    /// the library listens to the storage; then give `is_watched`.
    void add(const entt::sparse_set& storage, IsWatched is_watched = nullptr);
    template <typename... Components>
    void add() {
        (add(registry_->storage<Components>()), ...);
    }
    template <typename... Components>
    void add_watched() {
        (add(registry_->storage<Components>(), &hears_removals<Components>), ...);
    }

    void run() const;
    /// Checks one storage, for a call that the game may make for each of its entities.
    void run(entt::id_type id) const { check(id, entries_.at(id)); }

private:
    struct Entry {
        const entt::sparse_set* storage = nullptr;
        IsWatched is_watched = nullptr;
    };

    void check(entt::id_type id, const Entry& entry) const;
    template <typename Component>
    static bool hears_removals(entt::sparse_set& storage) {
        return !static_cast<entt::storage_for_t<Component>&>(storage).on_destroy().empty();
    }

    entt::registry* registry_;
    entt::dense_map<entt::id_type, Entry> entries_;
};

} // namespace entangle::world
