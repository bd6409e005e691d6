#pragma once

#include "server/types.hpp"

#include <memory>

namespace entangle::server {

/// The memory for rows of every width, and for a copy of each in every snapshot of the window.
///
/// Many rows share a page. Its first plane has their present lanes, and each further one has their
/// copies for four snapshots. So a pass over all entities reads a few planes straight through, and
/// one entity's baselines still share cache lines.
class RowPages {
public:
    static constexpr std::size_t plane_snapshots = 4;

    struct Place {
        const Lane* lanes = nullptr;
        const Lane* copies = nullptr;
        /// The lanes that there is room for.
        std::uint32_t capacity = 0;
    };

    /// `window` is a power of two.
    explicit RowPages(std::uint32_t window) : window_{window} {}

    /// Nothing is initialised. A pack of readable lanes follows the row and each of its copies.
    Place allocate(std::uint32_t width);
    void release(const Place& place) { free_[place.capacity].push_back(place); }

    /// How far from `Place::copies` the copy for a snapshot is.
    [[nodiscard]] std::size_t offset_of(std::uint32_t capacity, SnapshotNumber snapshot) const {
        const std::size_t number = snapshot & (window_ - 1);
        return (number / plane_snapshots * page_lanes(capacity)) * plane_snapshots +
               number % plane_snapshots * capacity;
    }

private:
    /// The present lanes in the page of such a row. With a power of two, all copies of a row would
    /// compete for one place in the cache.
    static constexpr std::size_t page_lanes(std::uint32_t capacity) {
        return std::max<std::size_t>(2048 + 20, capacity + wire::pack_lanes);
    }

    std::uint32_t window_;
    std::vector<std::unique_ptr<Lane[]>> pages_;
    /// The size of the last page's first plane, and how much of that is taken.
    std::size_t size_ = 0;
    std::size_t used_ = 0;
    /// By capacity.
    std::vector<std::vector<Place>> free_;
};

} // namespace entangle::server
