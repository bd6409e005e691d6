#pragma once

#include "connection/outbox.hpp"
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
    struct Span {
        std::uint32_t from = 0;
        std::uint32_t bits = 0;
    };

    bool write_all(RecordWriter& writer, const Room& room);
    bool write_block(RecordWriter& writer, std::size_t block);
    bool write_ranked(RecordWriter& writer, const Room& room);
    SlotIndex rank(RecordWriter& writer);
    /// Each returns whether there was room, leaving `reserved_` untouched by others.
    bool add_unit(RecordWriter& writer, std::span<const SlotIndex> slots);
    bool choose(RecordWriter& writer, SlotIndex slot);
    [[nodiscard]] bool has_room_for(std::size_t bits) const;
    bool transfer(RecordWriter& writer, std::span<const SlotIndex> slots);

    Packer packer_;
    Ranking ranking_;
    Units units_;
    Addressing addressing_;
    connection::Outbox* outbox_ = nullptr;
    wire::BitWriter records_;
    /// The size of what was last tried.
    std::size_t tried_bits_ = 0;
    /// Single records chosen but not yet packed: their room, their slots, and by slot their place.
    std::size_t reserved_ = 0;
    std::vector<Bits> chosen_;
    std::vector<Span> spans_;
};

} // namespace entangle::replication
