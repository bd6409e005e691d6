#pragma once

#include "replication/record_writer.hpp"

namespace entangle::replication {

/// Orders what is due by its claim on a budget that cannot hold it all.
///
/// Removals come first, then entities that the client lacks, nearest first. The rest go by how far
/// they have changed, how near and how important they are, and how long they have waited. Past
/// half a second the wait outgrows everything else, so nothing starves.
class Ranking {
public:
    /// A higher level goes first. There are eight for each doubling of a claim.
    using Level = std::uint16_t;

    explicit Ranking(float frames_per_second);

    void begin(const RecordWriter& writer);
    /// Adds slots of one block, which count as waiting until they are sent.
    void add_slots(std::size_t block, Bits slots);
    /// Adds an item that stands for several slots, with the highest claim of those that are due.
    void add_unit(std::uint32_t item, std::span<const SlotIndex> slots);
    [[nodiscard]] std::size_t size() const {
        return removals_.size() + upper_.count + lower_.count;
    }
    /// Some of the items from this place on, counting from the highest level. Those of one level
    /// keep their order. Places must be asked for in turn.
    [[nodiscard]] std::span<const std::uint32_t> from(std::size_t place) {
        while (place == sorted_count_) {
            sort_more();
        }
        return std::span{sorted_}.first(sorted_count_).subspan(place);
    }
    /// So many items were looked at.
    void end(std::size_t taken);

private:
    static constexpr std::size_t levels = 512;
    static constexpr std::size_t max_wait = 1023;

    struct Entry {
        std::uint32_t item = 0;
        std::uint32_t level = 0;
    };

    struct Band {
        std::vector<Entry> entries;
        std::size_t count = 0;
    };

    void add(Entry entry);
    void sort_more();
    void update_claims(std::size_t block, Bits slots);
    [[nodiscard]] Level level_of_unknown(SlotIndex slot) const;

    float frames_per_second_;
    // The factors of a claim, as logarithms: by frames waited, and by the bits of the travel since.
    std::array<std::int32_t, max_wait + 1> wait_weights_{};
    std::array<std::int32_t, 25> change_weights_{};

    const RecordWriter* writer_ = nullptr;
    /// Those from the view's cut up are kept apart, since the rest mostly go on waiting and need no
    /// sorting.
    Band upper_;
    Band lower_;
    std::vector<SlotIndex> removals_;
    std::vector<std::uint32_t> sorted_;
    std::size_t sorted_count_ = 0;
    int bands_sorted_ = 0;
    std::array<std::uint32_t, levels> places_{};
};

} // namespace entangle::replication
