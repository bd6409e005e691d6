#include "client/replica/safe_points.hpp"

#include "base/assert.hpp"

namespace entangle::client {

SafePoints::SafePoints(entt::registry& registry) : registry_{&registry} {
    registry.on_destroy<entt::entity>().connect<&SafePoints::remove_leftovers>(*this);
}

SafePoints::~SafePoints() {
    registry_->on_destroy<entt::entity>().disconnect(this);
}

void SafePoints::end(entt::entity entity) {
    ENTANGLE_ASSERT(held_, "the tables change only under a hold");
    ended_.publish(entity);
}

void SafePoints::note_destroyed(entt::entity entity) {
    const Hold hold{*this};
    any_destroyed_ = true;
    destroyed_.push_back(entity);
}

/// `destroy` passes each storage once, and so misses what was added behind it.
void SafePoints::remove_leftovers(entt::entity entity) {
    if (may_have_leftovers_) [[unlikely]] {
        const Hold hold{*this};
        // A listener may add a storage, so they are listed first.
        std::vector<entt::sparse_set*> holders;
        for (auto [id, storage] : registry_->storage()) {
            if (storage.contains(entity)) {
                holders.push_back(&storage);
            }
        }
        for (entt::sparse_set* storage : holders) {
            storage->remove(entity);
        }
    }
}

void SafePoints::end_all_destroyed() {
    // NOLINTNEXTLINE(modernize-loop-convert): the game's listeners may destroy more meanwhile.
    for (std::size_t index = 0; index < destroyed_.size(); ++index) {
        end(destroyed_[index]);
    }
    destroyed_.clear();
}

void SafePoints::when_safe(std::function<void()> work) {
    may_have_leftovers_ |= !held_;
    const Hold hold{*this};
    postponed_.push_back(std::move(work));
}

void SafePoints::release() {
    end_destroyed();
    // NOLINTNEXTLINE(modernize-loop-convert): the game's listeners may postpone more meanwhile.
    for (std::size_t index = 0; index < postponed_.size(); ++index) {
        std::exchange(postponed_[index], nullptr)();
        end_destroyed();
    }
    postponed_.clear();
    held_ = false;
}

} // namespace entangle::client
