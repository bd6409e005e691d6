#include "client/session/list_assembler.hpp"

namespace entangle::client {
namespace {

/// Bounds the search for a list's pieces.
constexpr std::size_t max_held_pieces = std::size_t{16} * PieceHeader::max_pieces;

} // namespace

void ListAssembler::restart() {
    held_.clear();
    dropped_ = 0;
}

ListAssembler::Status ListAssembler::try_to_join(const Piece& piece,
                                                 const wire::BitReader& content) {
    if (piece.list <= dropped_) {
        return Status::dropped;
    }
    std::size_t end = held_.size();
    while (end > 0 && held_[end - 1].piece.list > piece.list) {
        --end;
    }
    std::size_t first = end;
    while (first > 0 && held_[first - 1].piece.list == piece.list) {
        --first;
    }
    // No packet is accepted twice, so the pieces have different indices.
    const PieceHeader& highest =
        first < end && held_[end - 1].piece.header.index > piece.header.index
            ? held_[end - 1].piece.header
            : piece.header;
    if (!highest.last || highest.index != end - first) {
        return Status::incomplete;
    }
    list_.clear();
    for (std::uint32_t index = 0; index <= highest.index; ++index) {
        if (index == piece.header.index) {
            list_.append(content.bytes(), content.position(), piece.header.size);
        } else {
            const wire::BitWriter& bits = held_[first++].bits;
            list_.append(bits.padded_bytes(), 0, bits.size());
        }
    }
    last_sequence_ = piece.list + highest.index;
    return Status::complete;
}

void ListAssembler::keep(const Piece& piece, const wire::BitReader& content) {
    largest_bytes_ = std::max(largest_bytes_, wire::bytes_for(piece.header.size) + sizeof(Held));
    const std::size_t most = std::min(max_held_pieces, max_bytes_ / largest_bytes_);
    while (!held_.empty() && held_.size() >= most) {
        drop_oldest();
    }
    Held& held = held_.push_recycled();
    usage_.note(held_);
    held.piece = piece;
    held.bits.clear();
    held.bits.append(content.bytes(), content.position(), piece.header.size);
    held_.sort_last([](const Held& a, const Held& b) {
        return std::pair{a.piece.list, a.piece.header.index} <
               std::pair{b.piece.list, b.piece.header.index};
    });
}

void ListAssembler::expire(SnapshotNumber snapshot, SnapshotNumber max_lateness, Time now) {
    while (!held_.empty() &&
           std::uint64_t{held_.front().piece.snapshot} + max_lateness < snapshot) {
        drop_oldest();
    }
    usage_.trim(held_, now);
}

void ListAssembler::drop_oldest() {
    dropped_ = std::max(dropped_, held_.front().piece.list);
    held_.pop();
}

} // namespace entangle::client
