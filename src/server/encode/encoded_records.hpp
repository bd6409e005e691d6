#pragma once

#include "server/encode/record_cache.hpp"
#include "server/encode/record_writer.hpp"

namespace entangle::server {

/// One client's records for one snapshot, by slot: encoded, but not yet selected or packed.
class EncodedRecords {
public:
    /// Forgets the last client's records.
    void begin(const EncodeContext& context);
    /// Encodes the slots' records for this client alone.
    void encode(std::span<const SlotIndex> slots);
    /// Takes the records of a block's steady slots from the shared table, and returns the slots
    /// that it has none for. It may overwrite the block's other records.
    Bits take_shared(std::size_t block, Bits slots);
    /// About how many of these slots have a record that is not a plain delta.
    [[nodiscard]] std::size_t count_ops(std::size_t block, Bits slots) const;

    /// Takes a shared record for each of a block's slow slots that has its turn, if there is one
    /// for its baselines. Returns those slots.
    Bits take_shared_turns(std::size_t block);

    [[nodiscard]] const RecordBits* by_slot() const { return records_.data(); }
    [[nodiscard]] RecordBits* by_slot() { return records_.data(); }
    /// Finds a record that is not short.
    [[nodiscard]] BitSpan locate(RecordBits record) const {
        if (record.place() >= SharedRecords::first_place) {
            return context_->shared.locate(record);
        }
        return record.place() == RecordCache::place ? cache_.locate(record)
                                                    : encoder_.long_records()[record];
    }
    [[nodiscard]] std::size_t size_of(SlotIndex slot, bool terse) const {
        const RecordBits record = records_[slot];
        return (record.is_short() ? record.size() : locate(record).size) +
               static_cast<std::size_t>(terse ? 0 : zeros_to_full_form(record.bits()));
    }

private:
    void encode_batch(std::span<const SlotIndex> slots);
    /// Makes any record that the `DeltaEncoder` does not.
    RecordBits write(SlotIndex slot);
    /// Of the slots that have a bit in `chosen`.
    void prefetch_parcels(std::span<const SlotIndex> slots, std::uint64_t chosen) const;

    const EncodeContext* context_ = nullptr;
    std::vector<RecordBits> records_;
    /// For each of the schema's intervals.
    std::vector<RecordTable> turn_tables_;
    DeltaEncoder encoder_;
    RecordCache cache_;
    RecordWriter::Scratch scratch_;
};

} // namespace entangle::server
