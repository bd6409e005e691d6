#pragma once

#include "server/encode/record_bits.hpp"
#include "server/history/snapshot_history.hpp"

namespace entangle::server {

/// The spawns, reshapes, endings and parcel changes that one thread has written in this snapshot.
/// Clients that stand close together are written one after another, and need much the same ones.
class RecordCache {
public:
    /// The `RecordBits::place` of its long records.
    static constexpr std::size_t place = 1;

    /// Records stay valid until the next call.
    void begin(SnapshotNumber snapshot) {
        if (std::exchange(snapshot_, snapshot) != snapshot || records_.bits_held() > max_bits) {
            records_.clear();
            // Entries of an earlier generation are not found. A number that comes round again would
            // be.
            if (++generation_ == 0) {
                entries_.assign(entries_.size(), {});
                generation_ = 1;
            }
        }
    }

    /// The entity's record for a client that has acknowledged so much. If that is not here,
    /// `write(stream)` writes its full form.
    RecordBits get(EntityIndex entity, AckedSnapshots acked, const auto& write) {
        acked.bits &= relevant_bits(acked);
        Entry& entry = entries_[(entity + acked.newest * 0x9E37U) % entry_count];
        if (entry.generation != generation_ || entry.entity != entity || entry.acked != acked) {
            entry = {generation_, entity, acked, records_.make(write)};
        }
        return entry.record;
    }

    [[nodiscard]] BitSpan locate(RecordBits record) const { return records_[record]; }

private:
    static constexpr std::size_t entry_count = 2048;
    static constexpr std::size_t max_bits = std::size_t{8} << 18U;

    struct Entry {
        std::uint32_t generation = 0;
        EntityIndex entity = none;
        AckedSnapshots acked;
        RecordBits record;
    };

    SnapshotNumber snapshot_ = 0;
    std::uint32_t generation_ = 0;
    std::vector<Entry> entries_{entry_count};
    LongRecords records_{place};
};

} // namespace entangle::server
