#pragma once

#include <entangle/ids.hpp>

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <set>

namespace entangle::world {

/// Finds who waits for an entity that is not here, by its id. The caller numbers the waiters.
///
/// Nobody has to say when a wait ends. So the caller checks each waiter that it is given, and has
/// the list renewed from time to time.
class WaitList {
public:
    using Key = std::uint64_t;

    void add(NetId id, Key waiter) { store_->entries.insert({id, waiter}); }

    void each(NetId id, const auto& visit) const {
        for (auto entry = store_->entries.lower_bound({id, 0});
             entry != store_->entries.end() && entry->first == id; ++entry) {
            visit(entry->second);
        }
    }

    /// Once the list has doubled, or most `waiters` have gone, empties it and calls `add_all()` to
    /// add those that still wait.
    void renew_if_stale(std::size_t waiters, const auto& add_all) {
        most_waiters_ = std::max(most_waiters_, waiters);
        if (most_waiters_ > 4 * waiters + margin) {
            most_waiters_ = waiters;
            store_ = std::make_unique<Store>();
        } else if (store_->entries.size() > 2 * renewed_size_ + margin) {
            store_->entries.clear();
        } else {
            return;
        }
        add_all();
        renewed_size_ = store_->entries.size();
    }

private:
    static constexpr std::size_t margin = 64;

    struct Store {
        /// Keeps the nodes, so that a list of steady size allocates nothing.
        std::pmr::unsynchronized_pool_resource memory;
        std::pmr::set<std::pair<NetId, Key>> entries{&memory};
    };

    std::unique_ptr<Store> store_ = std::make_unique<Store>();
    std::size_t renewed_size_ = 0;
    std::size_t most_waiters_ = 0;
};

} // namespace entangle::world
