#pragma once

#include "replication/record_writer.hpp"

namespace entangle::replication {

/// One client's records for one frame, by slot: coded, but not yet chosen or packed.
class Drafts {
public:
    void begin(RecordWriter& writer);
    void code(std::span<const SlotIndex> slots);
    /// Takes the records of a block's steady slots from the shared table, where some have none.
    void take_shared(std::size_t block, Bits slots);

    [[nodiscard]] const Coded* by_slot() const { return records_.data(); }
    /// Of a record that is not short.
    [[nodiscard]] BitSpan locate(Coded record) const {
        return record.place() == 0 ? coder_.longer()[record]
                                   : writer_->scene().shared->locate(record);
    }
    [[nodiscard]] std::size_t size_of(SlotIndex slot) const {
        const Coded record = records_[slot];
        return record.is_short() ? record.size() : locate(record).size;
    }

private:
    RecordWriter* writer_ = nullptr;
    std::vector<Coded> records_;
    UpdateCoder coder_;
};

} // namespace entangle::replication
