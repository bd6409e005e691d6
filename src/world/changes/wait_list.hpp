#pragma once

#include <entangle/ids.hpp>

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

    void add(NetId id, Key waiter) { entries_.insert({id, waiter}); }

    /// `visit(waiter)` may `add`.
    void each(NetId id, const auto& visit) const {
        for (auto entry = entries_.lower_bound({id, 0});
             entry != entries_.end() && entry->first == id; ++entry) {
            visit(entry->second);
        }
    }

    /// Once the list has doubled, empties it and calls `add_all()` to add those that still wait.
    void renew_if_grown(const auto& add_all) {
        if (entries_.size() > 2 * renewed_size_ + min_growth) {
            entries_.clear();
            add_all();
            renewed_size_ = entries_.size();
        }
    }

private:
    static constexpr std::size_t min_growth = 64;

    /// Keeps the nodes, so that a list of steady size allocates nothing.
    std::pmr::unsynchronized_pool_resource memory_;
    std::pmr::set<std::pair<NetId, Key>> entries_{&memory_};
    std::size_t renewed_size_ = 0;
};

} // namespace entangle::world
