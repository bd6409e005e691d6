#pragma once

#include "connection/outbox.hpp"
#include "replication/drafts.hpp"
#include "replication/packed_blocks.hpp"
#include "replication/packer.hpp"
#include "replication/ranking.hpp"
#include "replication/units.hpp"

namespace entangle::replication {

/// Chooses and packs one client's records for one frame. It holds only scratch space, so one
/// serves every client that a thread writes.
class FrameWriter {
public:
    explicit FrameWriter(float frames_per_second) : ranking_{frames_per_second} {}

    /// Leaves the records in `packer()`, and returns whether all that was due fitted. What could
    /// never fit in a packet goes to the outbox as a transfer. Nothing else counts as sent until
    /// the caller passes the packer's marks to the view.
    bool write(RecordWriter& writer, const Room& room, connection::Outbox& outbox);
    [[nodiscard]] const Packer& packer() const { return packer_; }

private:
    /// The slots of a block that go out, and those of them that take shared records.
    struct Choice {
        Bits slots = 0;
        Bits shared = 0;
    };

    bool write_all(const Room& room);
    bool write_ranked(const Room& room);
    SlotIndex rank();
    /// Returns whether all went out.
    bool choose_in_order();
    /// Returns whether there was room, leaving `reserved_` to the singles.
    bool add_unit(std::span<const SlotIndex> slots);
    /// Chooses drafted slots in turn, and returns how many there was room for.
    std::size_t choose(std::span<const SlotIndex> slots);
    [[nodiscard]] bool has_room_for(std::size_t bits) const;
    std::size_t draft_likely(std::span<const std::uint32_t> items, std::size_t chosen);
    bool pack_choices();
    bool pack_block(std::size_t block);
    bool pack(SlotIndex slot);
    bool transfer(std::span<const SlotIndex> slots);

    RecordWriter* writer_ = nullptr;
    connection::Outbox* outbox_ = nullptr;
    Packer packer_;
    PackedBlocks packed_;
    Ranking ranking_;
    Units units_;
    Drafts drafts_;
    Addressing addressing_;
    /// The size of what last did not fit.
    std::size_t tried_bits_ = 0;
    /// Single records chosen but not yet packed, by block, and the room that they need.
    std::vector<Choice> choices_;
    std::size_t reserved_ = 0;
    /// Scratch for slots that are coded together.
    std::array<SlotIndex, 2 * UpdateCoder::batch_size> batch_{};
};

} // namespace entangle::replication
