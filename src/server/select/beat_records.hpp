#pragma once

#include "server/encode/encoded_records.hpp"

namespace entangle::server {

/// Finds shared records for the slots of a client that is over its budget.
///
/// Each such slot has baselines of its own. But ranking favours an entity on its beats, for all
/// clients alike, so a few sets of ages cover most slots. Their tables need only the entities that
/// have that beat.
class BeatRecords {
public:
    /// Gives up to 64 slots their records, and encodes those that no table has.
    void encode(const EncodeContext& context, std::span<const SlotIndex> slots,
                EncodedRecords& records);
    /// Adds the tables that the slots would need, going by a sample.
    void note_demand(const EncodeContext& context, std::span<const SlotIndex> slots,
                     Demand& demand);

private:
    /// The first baseline's age and the two gaps, each in a few bits. 0 stands for all that do not
    /// fit, and has no table.
    using Key = std::uint16_t;
    static constexpr std::size_t key_count = 1U << 10U;

    struct Source {
        const RecordBits* first = nullptr;
        /// From one entity's record to the next one's.
        std::size_t stride = 0;
    };

    static Key key_of(const wire::Ages& ages);
    void index_tables(const EncodeContext& context);

    SnapshotNumber indexed_ = 0;
    /// By key: a place in `sources_`. The first source has no record for any entity.
    std::array<std::uint8_t, key_count> places_{};
    std::array<Source, 1 + SharedRecords::max_tables> sources_{};
    /// The slots that have passed since the last sample.
    std::size_t unsampled_ = 0;
};

} // namespace entangle::server
