#pragma once

#include "server/history/snapshot_history.hpp"
#include "server/interest/rule_book.hpp"

namespace entangle::server {

[[nodiscard]] Concern concern_of(const schema::Type& type);

/// Quantises components of one type into the history, a batch at a time. Several readers can work
/// on different entities at once, so each leaves what only one thread may do in its `Findings`.
class LaneReader {
public:
    struct Item {
        EntityIndex entity = none;
        const std::byte* object = nullptr;
    };

    /// Work for the caller, who empties the lists.
    struct Findings {
        interest::Pairs pairs;
        /// Positions that `RuleBook::try_move` could not take.
        std::vector<Item> unplaced;
        /// Objects whose parcels have yet to be read.
        std::vector<Item> with_parcels;
        /// The paths of values that had to be clamped.
        std::vector<const std::string*> misfits;
    };

    LaneReader(SnapshotHistory& history, interest::RuleBook& book);

    /// With `skip_signalled`, entities that are tracked by signals alone are passed over.
    void begin(const schema::Type& type, bool skip_signalled);
    void add(Item item) {
        base::prefetch(&history_->row(item.entity));
        items_[count_++] = item;
        if (count_ == batch_size) {
            flush();
        }
    }
    void flush();

    [[nodiscard]] const schema::Type& type() const { return *type_; }
    [[nodiscard]] Findings& findings() { return findings_; }

private:
    static constexpr std::size_t batch_size = 64;

    void find_lanes();
    void quantise();

    SnapshotHistory* history_;
    interest::RuleBook* book_;
    const schema::Type* type_ = nullptr;
    bool is_position_ = false;
    bool skip_signalled_ = false;
    std::size_t count_ = 0;
    std::array<Item, batch_size> items_{};
    /// For each item: where the component starts in its row, and its new lanes.
    std::array<std::uint32_t, batch_size> first_lanes_{};
    std::vector<Lane> lanes_;
    Findings findings_;
};

} // namespace entangle::server
