#include "server/interest/entry_queue.hpp"

#include <utility>

namespace entangle::interest {
namespace {

/// Each turn looks at all that is near, so there must not be many turns.
constexpr std::size_t min_turn = 256;
constexpr std::size_t max_turns = 16;

} // namespace

void EntryQueue::add_viewer(ViewerIndex viewer) {
    viewers_.resize(std::max<std::size_t>(viewers_.size(), viewer + 1));
    ++viewer_count_;
}

void EntryQueue::remove_viewer(ViewerIndex viewer) {
    if (std::exchange(viewers_[viewer], {}).backlog > 0) {
        std::erase(behind_, viewer);
    }
    --viewer_count_;
}

bool EntryQueue::try_defer(ViewerIndex viewer) {
    if (total_ <= limit()) {
        return false;
    }
    // This stands for too many, so it is never taken.
    offers_.push_back({viewer, none});
    viewers_[viewer].offered += few() + 1;
    viewers_[viewer].flooded = true;
    return true;
}

std::span<const Pair> EntryQueue::take_offers() {
    taken_.clear();
    taken_.reserve(offers_.capacity());
    for (const Pair pair : offers_) {
        if (!is_too_much(viewers_[pair.viewer])) {
            taken_.push_back(pair);
        }
    }
    spent_ = 0;
    for (const Pair pair : offers_) {
        Viewer& viewer = viewers_[pair.viewer];
        if (!is_too_much(viewer)) {
            spent_ += viewer.offered;
        } else {
            if (viewer.backlog == 0) {
                behind_.push_back(pair.viewer);
            }
            viewer.backlog = std::max(viewer.backlog, viewer.offered);
            viewer.frontier = 0;
        }
        viewer.offered = 0;
        viewer.flooded = false;
    }
    offers_.clear();
    total_ = children_ = 0;
    return taken_;
}

/// Children have counted with their parents, so only a very large family meets this limit.
bool EntryQueue::try_admit_child(ViewerIndex viewer) {
    if (++children_ <= limit()) {
        return true;
    }
    if (viewers_[viewer].backlog++ == 0) {
        behind_.push_back(viewer);
    }
    viewers_[viewer].frontier = 0;
    return false;
}

std::size_t EntryQueue::begin_turns() {
    // However many have entered at once, those who wait get half.
    allowance_ = limit() - std::min(std::exchange(spent_, 0), limit() / 2);
    turn_size_ = std::max(allowance_ / std::max<std::size_t>(behind_.size(), 1),
                          std::min(min_turn, allowance_));
    return behind_.size();
}

std::span<const Pair> EntryQueue::choose(ViewerIndex viewer) {
    const std::size_t size = std::max(turn_size_, candidates_.size() / max_turns);
    const auto order = [](const Candidate& each) { return std::pair{each.distance, each.entity}; };
    const auto end =
        candidates_.begin() + static_cast<std::ptrdiff_t>(std::min(size, candidates_.size()));
    std::ranges::nth_element(candidates_, end, {}, order);
    std::ranges::sort(candidates_.begin(), end, {}, order);

    taken_.clear();
    std::size_t count = 0;
    std::size_t weight = 0;
    for (; count < candidates_.size() && weight < size; ++count) {
        taken_.push_back({viewer, candidates_[count].entity});
        weight += candidates_[count].weight;
        viewers_[viewer].frontier = candidates_[count].distance;
    }
    spent_ += weight;
    viewers_[viewer].backlog = 0;
    for (const Candidate& waiting : std::span{candidates_}.subspan(count)) {
        viewers_[viewer].backlog += waiting.weight;
    }
    if (viewers_[viewer].backlog > 0) {
        behind_.push_back(viewer);
    }
    return taken_;
}

} // namespace entangle::interest
