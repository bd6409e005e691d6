#pragma once

#include "server/encode/record_writer.hpp"

namespace entangle::server {

/// One client's records for one snapshot, by slot: encoded, but not yet selected or packed.
class EncodedRecords {
public:
    /// Forgets the last client's records.
    void begin(const EncodeContext& context);
    /// Encodes the slots' records for this client alone.
    void encode(std::span<const SlotIndex> slots);
    /// Takes the records of a block's steady slots from the shared table, which may lack some.
    void take_shared(std::size_t block, Bits slots);

    /// Takes a shared record for each slow slot that has its turn, if there is one for its
    /// baselines. It sets `taken` to those slots, by block.
    void take_shared_turns(std::vector<Bits>& taken);

    [[nodiscard]] const RecordBits* by_slot() const { return records_.data(); }
    /// Finds a record that is not short.
    [[nodiscard]] BitSpan locate(RecordBits record) const {
        return record.place() == 0 ? encoder_.long_records()[record]
                                   : context_->shared.locate(record);
    }
    [[nodiscard]] std::size_t size_of(SlotIndex slot) const {
        const RecordBits record = records_[slot];
        return record.is_short() ? record.size() : locate(record).size;
    }

private:
    void encode_batch(std::span<const SlotIndex> slots);
    /// Of the slots that have a bit in `chosen`.
    void prefetch_parcels(std::span<const SlotIndex> slots, std::uint64_t chosen) const;

    const EncodeContext* context_ = nullptr;
    std::vector<RecordBits> records_;
    DeltaEncoder encoder_;
};

} // namespace entangle::server
