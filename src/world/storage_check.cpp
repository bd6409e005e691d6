#include "world/storage_check.hpp"

#include "base/assert.hpp"

#include <algorithm>

namespace entangle::world {

void StorageCheck::add(const entt::sparse_set& storage, IsWatched is_watched) {
    if (const auto known = std::ranges::find(entries_, &storage, &Entry::storage);
        known != entries_.end()) {
        known->is_watched = is_watched != nullptr ? is_watched : known->is_watched;
        return;
    }
    for (const auto [id, each] : registry_->storage()) {
        if (&each == &storage) {
            entries_.push_back({id, &storage, is_watched});
        }
    }
}

void StorageCheck::run() const {
    for (const Entry& entry : entries_) {
        entt::sparse_set* storage = registry_->storage(entry.id);
        if (storage != entry.storage ||
            (entry.is_watched != nullptr && !entry.is_watched(*storage))) [[unlikely]] {
            base::fail_assertion(
                "while a Server or Client is in use, the game must keep the registry and the "
                "storages of registered and of Entangle's components, with their listeners; "
                "empty them with clear(), or destroy the Server or Client first",
                "the registry was assigned, moved or reset", __FILE__, __LINE__);
        }
    }
}

} // namespace entangle::world
