#include "server/capture/rooms_shadow.hpp"

#include "world/changes/runs.hpp"

namespace entangle::server {
namespace {

constexpr std::size_t run_length = world::run_length<Rooms>;
constexpr RoomId escape{0xE5CA'9EE5};

} // namespace

void RoomsShadow::take_changes(std::vector<entt::entity>& changed) {
    members_.take_changes(changed);
    const std::size_t size = storage_->size();
    const std::size_t copied = std::exchange(size_, size);
    copies_.resize(std::max(copies_.size(), (size + run_length - 1) / run_length));
    world::each_run(*storage_, [&](std::size_t first, std::span<const Rooms> run) {
        Copy& copy = copies_[first / run_length];
        // Those past the copy's end are new members.
        const std::size_t known = std::min(run.size(), copied - std::min(copied, first));
        const std::uint64_t differing = compare(run.first(known), copy);
        for (std::uint64_t left = differing; left != 0; left &= left - 1) {
            changed.push_back(
                storage_->data()[first + static_cast<std::size_t>(std::countr_zero(left))]);
        }
        if (differing != 0 || known < run.size()) {
            keep(run, copy);
        }
    });
}

std::uint64_t RoomsShadow::compare(std::span<const Rooms> run, const Copy& copy) {
    std::uint64_t differing = 0;
    const RoomId* kept = copy.data();
    for (const Rooms& rooms : run) {
        const RoomId word = *kept++;
        bool is_same = false;
        if (word != escape) [[likely]] {
            is_same = rooms.ids.size() == 1 && rooms.ids[0] == word;
        } else {
            const std::span ids{kept + 1, static_cast<std::size_t>(*kept)};
            is_same = std::ranges::equal(rooms.ids, ids);
            kept += 1 + ids.size();
        }
        if (!is_same) [[unlikely]] {
            differing |= std::uint64_t{1} << static_cast<unsigned>(&rooms - run.data());
        }
    }
    return differing;
}

void RoomsShadow::keep(std::span<const Rooms> run, Copy& copy) {
    copy.clear();
    copy.reserve(run_length);
    for (const auto& [ids] : run) {
        if (ids.size() != 1 || ids[0] == escape) {
            copy.insert(copy.end(), {escape, static_cast<RoomId>(ids.size())});
        }
        copy.insert(copy.end(), ids.begin(), ids.end());
    }
}

} // namespace entangle::server
