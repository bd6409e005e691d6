#include "client/replica/safe_points.hpp"

#include "base/assert.hpp"

namespace entangle::client {

void SafePoints::end(entt::entity entity) {
    ENTANGLE_ASSERT(held_, "the tables change only under a hold");
    ended_.publish(entity);
}

void SafePoints::note_destroyed(entt::entity entity) {
    const Hold hold{*this};
    any_destroyed_ = true;
    destroyed_.push_back(entity);
}

void SafePoints::end_all_destroyed() {
    // NOLINTNEXTLINE(modernize-loop-convert): the game's listeners may destroy more meanwhile.
    for (std::size_t index = 0; index < destroyed_.size(); ++index) {
        end(destroyed_[index]);
    }
    destroyed_.clear();
}

void SafePoints::when_safe(bool waits_for_update, std::function<void()> work) {
    const Hold hold{*this};
    (waits_for_update ? for_update_ : postponed_).push_back(std::move(work));
}

void SafePoints::begin_update() {
    for (const std::function<void()>& work : std::exchange(for_update_, {})) {
        work();
        end_destroyed();
    }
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
