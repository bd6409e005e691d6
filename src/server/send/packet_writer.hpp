#pragma once

#include "protocol/snapshot_header.hpp"
#include "server/select/budget_selector.hpp"
#include "server/send/shared_lists.hpp"
#include "server/sessions/session.hpp"

namespace entangle::server {

/// Writes clients' packets for the newest snapshot, and keeps them until `flush`. Each thread that
/// writes has its own.
class PacketWriter {
public:
    PacketWriter(Scopes& scopes, const SharedRecords& shared, std::size_t max_datagram)
        : scopes_{&scopes}, shared_{&shared}, max_datagram_{max_datagram} {}

    /// Writes the client's messages and records in packets of at most `budget` bytes in all. Call
    /// `take_outcomes` before this and the next.
    void write(Session& session, std::size_t budget, Time now);
    /// Writes a packet that belongs to no snapshot, with an acknowledgement and the client's lead.
    /// Messages go too, in as many packets as `budget` bytes allow.
    void write_interim(Session& session, std::size_t budget, Time now);
    /// Sends what was written, and returns its size in bytes.
    std::size_t flush(Transport& transport);

    /// Adds up which shared records the clients written could have used.
    [[nodiscard]] Demand& demand() { return demand_; }

private:
    void begin_packet(Session& session, std::size_t max_bits, Time now);
    void end_packet(Session& session, std::span<const SlotMask> masks, Time now);
    void end_without_records(Session& session, const SnapshotHeader& header, Time now);
    /// The chunks last until the next call.
    const ChunkWriter& pack(Session& session, const BitBudget& budget, bool& over_budget);
    void write_records(Session& session, SnapshotHeader& header, Time now);
    void write_leftover_messages(Session& session, const SnapshotHeader& header, Time now);
    [[nodiscard]] SnapshotHeader begin_snapshot(Session& session);
    void note_demand(const ClientScope& scope);

    Scopes* scopes_;
    const SnapshotHistory* history_ = &scopes_->history();
    const SharedRecords* shared_;
    std::size_t max_datagram_;
    float sends_per_second_ =
        static_cast<float>(static_cast<double>(history_->catalog().tick_rate) /
                           history_->cadence().ticks_per_snapshot);
    RecordPacker packer_;
    SharedLists lists_;
    BudgetSelector selector_{sends_per_second_};
    Demand demand_;

    /// The packets so far, each from a byte boundary, with their peers and sizes.
    wire::BitWriter out_;
    std::vector<std::pair<PeerId, std::size_t>> packets_;
    /// The bit of `out_` at which the present packet starts, and the client's bytes left before it.
    std::size_t start_ = 0;
    std::size_t budget_ = 0;
};

} // namespace entangle::server
