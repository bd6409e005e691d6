#pragma once

#include "server/encode/record_packer.hpp"

namespace entangle::server {

/// Remembers a client's whole list of records, as it was cut into chunks. Where everyone sees the
/// same things and owns none, the next client with that delay gets the same list. Its bits
/// are those that packing would give.
class SharedLists {
public:
    /// Null if no list fits the client. Call it after `RecordPacker::begin`.
    [[nodiscard]] const ChunkWriter* find(const EncodeContext& context,
                                          const BitBudget& budget) const;
    /// Takes the finished chunks of a client that got only shared records, before they are sent.
    void keep(const EncodeContext& context, const BitBudget& budget, const ChunkWriter& chunks);

private:
    struct List {
        SnapshotNumber snapshot = 0;
        /// Whose list it is. A scope's entities do not change during a send.
        ViewerIndex viewer = none;
        /// `total` is the least for which the list is sure to be packed in the same way.
        BitBudget budget;
        /// A scope with send intervals is packed in another way.
        bool is_paced = false;
        /// By block.
        std::vector<Bits> slots;
        ChunkWriter chunks;
    };

    /// By table.
    std::array<List, SharedRecords::max_tables> lists_;
    /// The client that was last offered to `keep`.
    ViewerIndex offered_ = none;
};

} // namespace entangle::server
