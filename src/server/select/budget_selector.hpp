#pragma once

#include "connection/outbox.hpp"
#include "server/encode/record_packer.hpp"
#include "server/select/beat_records.hpp"
#include "server/select/ranking.hpp"

namespace entangle::server {

/// Chooses which records a client gets when not all that are due fit in its budget. What is left
/// out stays due, and ranks higher in the next send.
class BudgetSelector {
public:
    explicit BudgetSelector(float sends_per_second) : ranking_{sends_per_second} {}

    /// Packs the predicted group, and then records by priority until the budget is spent. What
    /// no send could hold goes to the outbox as a transfer. Returns whether all that was due went
    /// out.
    bool pack_best(const EncodeContext& context, RecordPacker& packer, const BitBudget& budget,
                   connection::Outbox& outbox, Demand& demand);

private:
    SlotIndex rank(std::size_t max_spawns);
    bool select_by_priority();
    std::size_t encode_likely(std::span<const std::uint32_t> items, std::size_t selected);
    /// Selects encoded slots in turn, and returns how many there was room for.
    std::size_t select(std::span<const SlotIndex> slots);
    bool select_group(std::span<const SlotIndex> slots);
    [[nodiscard]] bool is_too_large(std::span<const SlotIndex> slots,
                                    std::size_t room_at_head) const;
    bool transfer(std::span<const SlotIndex> slots);

    Ranking ranking_;
    BeatRecords beats_;

    // Of the `pack_best` under way.
    const EncodeContext* context_ = nullptr;
    RecordPacker* packer_ = nullptr;
    connection::Outbox* outbox_ = nullptr;
    Demand* demand_ = nullptr;
    /// The bits that the selected single slots will take.
    std::size_t reserved_ = 0;
    /// The size of the last record or group that was tried.
    std::size_t tried_bits_ = 0;
};

} // namespace entangle::server
