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
    static constexpr std::uint32_t end = ~std::uint32_t{0};

    explicit Ranking(float frames_per_second) : frames_per_second_{frames_per_second} {}

    /// A higher level goes first. It notes that the slot is waiting, until it is sent.
    [[nodiscard]] std::uint8_t level_of(SlotIndex slot, const RecordWriter& writer) const;

    void clear();
    /// Items of one level keep their order.
    void add(std::uint32_t item, std::uint8_t level);

    /// Calls `take(item)` from the highest level down, until that returns false.
    template <typename Take>
    void each(const Take& take) const {
        for (std::size_t level = highest_ + 1; level-- > lowest_;) {
            for (std::uint32_t place = first_[level]; place != end; place = entries_[place].next) {
                if (!take(entries_[place].item)) {
                    return;
                }
            }
        }
    }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }

private:
    static constexpr std::size_t levels = 256;

    struct Entry {
        std::uint32_t item = 0;
        std::uint32_t next = end;
    };

    float frames_per_second_;
    std::vector<Entry> entries_;
    std::array<std::uint32_t, levels> first_{};
    std::array<std::uint32_t, levels> last_{};
    std::size_t lowest_ = 0;
    std::size_t highest_ = levels - 1;
};

} // namespace entangle::replication
