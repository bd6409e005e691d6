#include "replication/drafts.hpp"

namespace entangle::replication {

void Drafts::begin(RecordWriter& writer) {
    writer_ = &writer;
    if (const std::size_t slots = writer.view().entities().size(); records_.size() < slots) {
        records_.resize(2 * slots);
    }
    coder_.longer().clear();
}

void Drafts::code(std::span<const SlotIndex> slots) {
    constexpr std::size_t batch = UpdateCoder::batch_size;
    for (std::size_t first = 0; first < slots.size(); first += batch) {
        writer_->code(slots.subspan(first, std::min(batch, slots.size() - first)), coder_,
                      records_.data());
    }
}

void Drafts::take_shared(std::size_t block, Bits slots) {
    // Apart from the packing, so that nothing waits for one of these loads before starting the
    // next.
    base::widest([=, table = writer_->table(), entities = writer_->view().entities().data(),
                  records = records_.data()] {
        each_slot(block, slots, [&](SlotIndex slot) { records[slot] = table[entities[slot]]; });
    });
}

} // namespace entangle::replication
