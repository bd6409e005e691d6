#include "world/storage_check.hpp"

#include "base/assert.hpp"

namespace entangle::world {

void StorageCheck::add(const entt::sparse_set& storage, IsWatched is_watched) {
    for (const auto [id, each] : registry_->storage()) {
        if (&each == &storage) {
            Entry& entry = entries_[id];
            entry = {&storage, is_watched != nullptr ? is_watched : entry.is_watched};
        }
    }
}

void StorageCheck::run() const {
    for (const auto [id, entry] : entries_) {
        check(id, entry);
    }
}

void StorageCheck::check(entt::id_type id, const Entry& entry) const {
    entt::sparse_set* storage = registry_->storage(id);
    if (storage != entry.storage || (entry.is_watched != nullptr && !entry.is_watched(*storage)))
        [[unlikely]] {
        base::fail_assertion(
            "while a Server or Client is in use, the game must keep the registry and the "
            "storages of registered and of Entangle's components, with their listeners; "
            "empty them with clear(), or destroy the Server or Client first",
            "the registry was assigned, moved or reset", __FILE__, __LINE__);
    }
}

} // namespace entangle::world
