#pragma once

#include "base/usage.hpp"
#include "client/types.hpp"
#include "connection/receipts.hpp"

namespace entangle::client {

/// Joins the pieces of the lists of records that are too long for one packet.
///
/// The server counts a list as delivered if all its packets are acknowledged. So once a piece has
/// been dropped from here, the rest of its list must be refused.
class ListAssembler {
public:
    struct Piece {
        /// The number of the packet with the list's first piece.
        connection::Sequence list = 0;
        SnapshotNumber snapshot = 0;
        PieceHeader header;
    };

    enum class Status : std::uint8_t { incomplete, complete, dropped };

    explicit ListAssembler(std::size_t max_bytes) : max_bytes_{max_bytes} {}

    /// Forgets all, for a connection that numbers its packets anew.
    void restart();
    /// Tells how the list stands with this piece, whose bits are at `content`. It keeps nothing.
    Status try_to_join(const Piece& piece, const wire::BitReader& content);
    /// The list that `try_to_join` has just found complete, and the number of its last packet.
    [[nodiscard]] Bytes list() const { return list_.bytes(); }
    [[nodiscard]] connection::Sequence last_sequence() const { return last_sequence_; }
    /// Keeps a piece of an incomplete list, once its packet is accepted.
    void keep(const Piece& piece, const wire::BitReader& content);
    /// Drops the pieces that are over `max_lateness` snapshots older than a packet that is
    /// accepted.
    void expire(SnapshotNumber snapshot, SnapshotNumber max_lateness, Time now);

private:
    struct Held {
        Piece piece;
        wire::BitWriter bits;
    };

    void drop_oldest();

    std::size_t max_bytes_;
    /// By list, then by index.
    base::Ring<Held> held_;
    base::Usage usage_;
    /// Each place in the ring keeps its buffer, so counts as large as the largest piece.
    std::size_t largest_bytes_ = 0;
    /// The newest list that a piece was dropped from.
    connection::Sequence dropped_ = 0;
    wire::BitWriter list_;
    connection::Sequence last_sequence_ = 0;
};

} // namespace entangle::client
