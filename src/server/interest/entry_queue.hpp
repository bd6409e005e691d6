#pragma once

#include "server/interest/nearness/cell.hpp"

#include <deque>
#include <span>

namespace entangle::interest {

/// Bounds how many entities enter view in one update.
///
/// Usually all that are offered enter. In a flood, a viewer that is offered many gets none, and is
/// *behind*. Viewers that are behind take turns at their nearest entities. Those are looked up anew
/// for each turn, so nothing is kept of them meanwhile.
class EntryQueue {
public:
    /// An entity that a viewer may see, and does not yet.
    struct Candidate {
        float distance = 0;
        EntityIndex entity = none;
        /// The entity counts for this many, with those that follow it.
        std::uint32_t weight = 1;
    };

    explicit EntryQueue(std::size_t limit) : limit_{limit} {}

    void add_viewer(ViewerIndex viewer);
    void remove_viewer(ViewerIndex viewer);

    /// Whether `offer` has begun to refuse the viewer's pairs in this update.
    [[nodiscard]] bool is_flooded(ViewerIndex viewer) const { return viewers_[viewer].flooded; }
    /// `distance()` is asked for only if the viewer is behind, since nothing may overtake.
    void offer(Pair pair, std::uint32_t weight, const auto& distance) {
        Viewer& viewer = viewers_[pair.viewer];
        if (viewer.backlog == 0 || distance() <= viewer.frontier) {
            offers_.push_back(pair);
            total_ += weight;
            viewer.offered += weight;
            viewer.flooded |= is_too_much(viewer);
        }
    }
    /// If there is a flood already: puts the viewer behind, so that it needs no offers.
    bool try_defer(ViewerIndex viewer);
    /// Ends the offers, and returns those that are to enter now.
    std::span<const Pair> take_offers();

    /// After the offers: whether one more child may enter. If not, the viewer is behind.
    bool try_admit_child(ViewerIndex viewer);

    /// Gives turns until the update's limit is spent. `list(viewer, candidates)` fills in all of a
    /// viewer's, and returns how many entities it looked at. `enter(pairs)` gets those chosen.
    void serve(const auto& list, const auto& enter) {
        for (std::size_t turns = begin_turns(); turns > 0 && spent_ < allowance_; --turns) {
            const ViewerIndex viewer = behind_.front();
            behind_.pop_front();
            candidates_.clear();
            spent_ += list(viewer, candidates_) / looks_per_entry;
            enter(choose(viewer));
        }
    }

    /// About how many entities the viewer is waiting for; 0 exactly if it is not behind.
    [[nodiscard]] std::size_t backlog(ViewerIndex viewer) const {
        return behind_.empty() ? 0 : viewers_[viewer].backlog;
    }
    [[nodiscard]] bool is_any_behind() const { return !behind_.empty(); }

private:
    /// The work of an entry, in tests of whether an entity may enter.
    static constexpr std::size_t looks_per_entry = 16;

    struct Viewer {
        std::size_t backlog = 0;
        /// In this update.
        std::size_t offered = 0;
        /// While the viewer is behind: all that is nearer than this has entered.
        float frontier = 0;
        bool flooded = false;
    };

    /// Each viewer may always gain a few entities, so a large server has a larger limit.
    [[nodiscard]] std::size_t few() const { return std::min<std::size_t>(limit_, 32); }
    [[nodiscard]] std::size_t limit() const { return std::max(limit_, few() * viewer_count_); }
    [[nodiscard]] bool is_too_much(const Viewer& viewer) const {
        return total_ > limit() && viewer.offered > few();
    }
    std::size_t begin_turns();
    std::span<const Pair> choose(ViewerIndex viewer);

    std::size_t limit_;
    std::vector<Viewer> viewers_;
    std::size_t viewer_count_ = 0;
    /// In the order of their turns.
    std::deque<ViewerIndex> behind_;

    // Of the update under way.
    Pairs offers_;
    Pairs taken_;
    std::size_t total_ = 0;
    std::size_t allowance_ = 0;
    std::size_t spent_ = 0;
    std::size_t turn_size_ = 0;
    std::size_t children_ = 0;
    std::vector<Candidate> candidates_;
};

} // namespace entangle::interest
