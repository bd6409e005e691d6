#include "server/history/row_pages.hpp"

namespace entangle::server {

/// Reuses the memory of a wider row before taking more. Otherwise each width would keep for ever as
/// much as it needed at its own busiest moment.
RowPages::Place RowPages::allocate(std::uint32_t width) {
    free_.resize(std::max<std::size_t>(free_.size(), width + 1));
    for (std::vector<Place>& places : std::span{free_}.subspan(width)) {
        if (!places.empty()) {
            const Place place = places.back();
            places.pop_back();
            return place;
        }
    }
    if (size_ != page_lanes(width) || size_ - used_ < width + wire::pack_lanes) {
        // Left uninitialised, so that the system commits only the memory that changes touch.
        size_ = page_lanes(width);
        used_ = 0;
        pages_.push_back(std::make_unique_for_overwrite<Lane[]>((1 + window_) * size_));
    }
    ENTANGLE_ASSERT(size_ - used_ >= width + wire::pack_lanes,
                    "a pack of readable lanes follows every row");
    const std::size_t first = std::exchange(used_, used_ + width);
    return {&pages_.back()[first], &pages_.back()[size_ + first * plane_snapshots], width};
}

} // namespace entangle::server
