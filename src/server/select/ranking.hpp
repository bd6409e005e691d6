#pragma once

#include "server/encode/record_writer.hpp"

namespace entangle::server {

/// Orders one client's due slots and groups by priority.
///
/// Hurried slots come first, in at most every second send; then removals, then entities that the
/// client lacks, nearest first. The rest go by how far they have changed, how near and how
/// important they are, and how long they have waited. Past half a second the wait outgrows
/// everything else, so nothing starves.
///
/// Of the entities that the client lacks, only as many as a send could hold are ranked each time.
/// The rest stand in its `SpawnQueue`, and are ranked anew when their closeness is due.
class Ranking {
public:
    explicit Ranking(float sends_per_second);

    /// A send holds at most about `max_spawns` spawns.
    void begin(const EncodeContext& context, std::size_t max_spawns);
    /// The next slot to add from the queue, if too few are ranked. Call it after adding the others.
    /// New slots do not count, since they may rank below those in the queue.
    [[nodiscard]] std::optional<SlotIndex> take_queued() {
        return unsent_.size() - newly_unsent_ < max_spawns_
                   ? context_->scope.priorities().spawns.pop()
                   : std::nullopt;
    }
    /// Adds slots of one block, which count as waiting until they are sent.
    void add_slots(std::size_t block, Bits slots);
    /// Adds an item that stands for a group, with the highest priority of its due slots.
    void add_group(std::uint32_t item, std::span<const SlotIndex> slots);
    [[nodiscard]] std::size_t size() const {
        return hurried_.size() + removals_.size() + upper_.count + lower_.count;
    }
    /// At least one item from this place on, counting from the highest priority. Items of one level
    /// keep the order in which they were added. Places must be asked for in rising order.
    [[nodiscard]] std::span<const std::uint32_t> from(std::size_t place) {
        while (place == sorted_count_) {
            sort_more();
        }
        return std::span{sorted_}.first(sorted_count_).subspan(place);
    }
    /// Tells how many items the selection looked at.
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
    void add_unhurried(std::size_t block, Bits slots);
    void sort_more();
    /// Returns those of the slots that were not waiting already.
    Bits update_states(std::size_t block, Bits slots);
    void queue_surplus();
    [[nodiscard]] Priorities::Level level_of_unsent(SlotIndex slot) const;

    float sends_per_second_;
    // The factors of a priority, as logarithms: by sends waited, and by the bit length of the
    // travel since the wait began.
    std::array<std::int32_t, max_wait + 1> wait_weights_{};
    std::array<std::int32_t, 25> change_weights_{};

    const EncodeContext* context_ = nullptr;
    /// The entries from `Priorities::threshold` up, and those below, which mostly go on waiting and
    /// then need no sorting.
    Band upper_;
    Band lower_;
    std::vector<Entry> hurried_;
    std::vector<SlotIndex> removals_;
    std::size_t max_spawns_ = 0;
    /// The queue was emptied for this ranking.
    bool is_renewal_ = false;
    /// The single slots that the client lacks, and how many of those have only begun to wait.
    std::vector<SpawnQueue::Entry> unsent_;
    std::size_t newly_unsent_ = 0;
    std::vector<std::uint32_t> sorted_;
    std::size_t sorted_count_ = 0;
    int bands_sorted_ = 0;
    /// Scratch for a counting sort; all 0 between sorts.
    std::array<std::uint32_t, levels> places_{};
};

} // namespace entangle::server
