#include "world/directory.hpp"

namespace entangle::world {

void Directory::add_tombstone(NetRef ref, Tick tick, Ending ending) {
    Tombstone& stone =
        tombstones_.try_emplace(ref.id, Tombstone{ref.epoch, tick, ending}).first->second;
    if (ref.epoch > stone.epoch || (ref.epoch == stone.epoch && ending == Ending::despawned)) {
        stone.epoch = ref.epoch;
        stone.ending = ending;
    }
    stone.tick = std::max(stone.tick, tick);
    expiries_.push({stone.tick, ref.id});
}

void Directory::forget_before(Tick tick) {
    for (; !expiries_.empty() && expiries_.front().first < tick; expiries_.pop()) {
        const auto found = tombstones_.find(expiries_.front().second);
        if (found != tombstones_.end() && found->second.tick < tick) {
            tombstones_.erase(found);
        }
    }
}

void Directory::forget_left_view() {
    for (auto stone = tombstones_.begin(); stone != tombstones_.end();) {
        stone = stone->second.ending == Ending::left_view ? tombstones_.erase(stone) : stone + 1;
    }
}

void Directory::forget_all() {
    ended_.clear();
    tombstones_.clear();
    expiries_.clear();
}

NetRef Directory::next_life(NetRef ref) const {
    const auto found = tombstones_.find(ref.id);
    if (found == tombstones_.end() || found->second.epoch < ref.epoch) {
        return ref;
    }
    ref.epoch = Epoch{to_number(found->second.epoch) + 1};
    return ref.epoch == Epoch{} ? NetRef{} : ref;
}

SpawnStatus Directory::status_of(NetRef ref, Tick tick) const {
    if (const auto found = tombstones_.find(ref.id); found != tombstones_.end()) {
        const Tombstone& stone = found->second;
        const bool over = stone.ending == Ending::despawned || tick <= stone.tick;
        if (ref.epoch < stone.epoch || (ref.epoch == stone.epoch && over)) {
            return SpawnStatus::stale;
        }
    }
    const Entry entry = find(ref.id);
    if (entry.entity == entt::null) {
        return SpawnStatus::unknown;
    }
    if (ref.epoch == entry.epoch) {
        return SpawnStatus::duplicate;
    }
    return ref.epoch > entry.epoch ? SpawnStatus::supersedes : SpawnStatus::stale;
}

} // namespace entangle::world
