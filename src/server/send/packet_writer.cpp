#include "server/send/packet_writer.hpp"

namespace entangle::server {
namespace {

using connection::Connection;

/// A packet for messages alone is not started with fewer bytes left than this.
constexpr std::size_t min_message_packet = 40;
/// How often a client is told its lead.
constexpr float reports_per_second = 12;

/// The most bits that the header and an empty list of records take.
std::size_t empty_payload_bound(SnapshotHeader header) {
    header.over_budget = true;
    wire::BitCounter counter{1};
    header.write(counter, header.age);
    return counter.size;
}

/// Half of a budget, and a quarter more while transfers compete with the game's own messages.
std::size_t share_of_messages(std::size_t budget, const connection::Outbox& outbox) {
    const bool both = outbox.has_unsent() && outbox.queued_reliable() > 0 &&
                      outbox.queued(connection::Channel::bulk) > 0;
    return budget / 2 + (both ? budget / 4 : 0);
}

std::size_t less(std::size_t amount, std::size_t taken) {
    return amount - std::min(amount, taken);
}

} // namespace

void PacketWriter::write(Session& session, std::size_t budget, Time now) {
    ENTANGLE_ASSERT(scopes_->is_up_to_date(), "packets are written after the scopes are updated");
    Connection& connection = session.connection;
    budget_ = budget;
    SnapshotHeader header = begin_snapshot(session);
    const std::size_t spacer_bytes =
        connection.dither().wants_spacer()
            ? (Connection::max_further_header_bits + empty_payload_bound(header) + 7) / 8
            : 0;
    budget_ = less(budget, spacer_bytes);

    // Messages may take their share of the budget before the records, and afterwards what is left.
    const std::size_t first_bits =
        std::min(share_of_messages(budget_, connection.outbox()), max_datagram_) * 8;
    begin_packet(session, connection.stalled() ? 0 : less(first_bits, empty_payload_bound(header)),
                 now);
    if (connection.stalled()) {
        header.over_budget = true;
        end_without_records(session, header, now);
        return;
    }
    write_records(session, header, now);
    write_leftover_messages(session, header, now);
    if (spacer_bytes > 0) {
        begin_packet(session, 0, now);
        end_without_records(session, header, now);
    }
    const bool rate_is_the_limit = session.budget == 0 || budget < session.budget;
    if (rate_is_the_limit && (header.over_budget || connection.outbox().has_unsent())) {
        connection.rate().limited();
    }
}

SnapshotHeader PacketWriter::begin_snapshot(Session& session) {
    ClientScope& scope = (*scopes_)[session.viewer];
    const SnapshotNumber snapshot = history_->newest();
    SnapshotHeader header = scope.begin_snapshot(
        snapshot, scopes_->interest().backlog(session.viewer) + (session.holds_sync ? 1 : 0));
    // A client cannot start its clock until a report gets through, so at first each packet has one.
    if (const bool starting = scope.acks().horizon_snapshot() == 0;
        session.lead && (starting || snapshot >= session.next_report)) {
        header.lead = starting ? session.lead : std::exchange(session.lead, std::nullopt);
        // At a fixed interval, every report could meet the same periodic loss.
        const SnapshotNumber sooner = session.connection.dither().is_offbeat() ? 1 : 0;
        session.next_report =
            snapshot + static_cast<SnapshotNumber>(sends_per_second_ / reports_per_second) - sooner;
    }
    return header;
}

void PacketWriter::note_demand(const ClientScope& scope) {
    const SnapshotNumber now = history_->newest();
    const std::uint32_t window = history_->cadence().window;
    if (const std::size_t steady = scope.count_steady(); steady > 0) {
        demand_.add({scope.acks().steady_ages(now, window), steady});
    }
    for (std::size_t which = 0; const std::uint8_t interval : scope.pacing().intervals()) {
        if (const std::size_t slots = scope.count_turns(which++, now); slots > 0) {
            demand_.add({scope.acks().steady_ages(now, window, interval), slots, {interval}});
        }
    }
}

const ChunkWriter& PacketWriter::pack(Session& session, const BitBudget& budget,
                                      bool& over_budget) {
    // A client that was over its budget in the last send most likely is again.
    ClientScope& scope = (*scopes_)[session.viewer];
    const bool try_all = !scope.priorities().over_budget;
    if (try_all) {
        note_demand(scope);
    }
    const EncodeContext context{*history_, *scopes_, *shared_, session.viewer, scope};
    packer_.begin(context);
    over_budget = false;
    if (const ChunkWriter* list =
            try_all && packer_.groups().empty() ? lists_.find(context, budget) : nullptr) {
        return *list;
    }
    const bool has_all = try_all && packer_.pack_all(budget);
    over_budget = !has_all && !selector_.pack_best(context, packer_, budget,
                                                   session.connection.outbox(), demand_);
    packer_.chunks().finish();
    if (has_all && packer_.is_all_shared()) {
        lists_.keep(context, budget, packer_.chunks());
    }
    return packer_.chunks();
}

void PacketWriter::write_records(Session& session, SnapshotHeader& header, Time now) {
    const std::size_t header_bits = empty_payload_bound(header) - 1;
    const std::size_t used = out_.size() - start_ + header_bits;
    const std::size_t further = Connection::max_further_header_bits + header_bits;
    const bool messages_wait = session.connection.outbox().has_unsent();
    const std::size_t total = less(budget_ * 8, messages_wait ? std::max(used, budget_ * 4) : used);
    const BitBudget budget{std::min(less(max_datagram_ * 8, used), total),
                           max_datagram_ * 8 - further, total, further + 7};

    ClientScope& scope = (*scopes_)[session.viewer];
    const ChunkWriter& chunks = pack(session, budget, header.over_budget);
    header.in_transfer = !scope.transfers().empty();
    for (bool first = true; const ChunkWriter::Chunk& chunk : chunks.chunks()) {
        if (!std::exchange(first, false)) {
            begin_packet(session, 0, now);
        }
        header.write(out_, session.connection.in_flight());
        out_.append(chunks.bytes(), chunk.first_bit, chunk.bit_count);
        end_packet(session, chunks.masks(chunk), now);
    }
    scope.end_snapshot(history_->newest(), header.over_budget);
}

void PacketWriter::write_leftover_messages(Session& session, const SnapshotHeader& header,
                                           Time now) {
    Connection& connection = session.connection;
    while (connection.outbox().has_unsent() && budget_ >= min_message_packet &&
           !connection.stalled()) {
        const std::uint64_t before = connection.outbox().bytes_written();
        begin_packet(session,
                     less(std::min(budget_, max_datagram_) * 8, empty_payload_bound(header)), now);
        if (connection.outbox().bytes_written() == before) {
            out_.truncate(start_);
            return;
        }
        end_without_records(session, header, now);
    }
}

void PacketWriter::write_interim(Session& session, std::size_t budget, Time now) {
    ENTANGLE_ASSERT(session.has_joined(), "only a client that has joined gets interim packets");
    Connection& connection = session.connection;
    connection::Outbox& outbox = connection.outbox();
    const SnapshotNumber age =
        history_->newest() - (*scopes_)[session.viewer].acks().horizon_snapshot();
    budget_ = budget;
    connection.acknowledge_soon();
    for (bool first = true; first || (outbox.has_unsent() && !connection.stalled());
         first = false) {
        const InterimHeader header{age, session.lead};
        wire::BitCounter rest{1};
        header.write(rest);
        start_ = out_.size();
        out_.put(interim_tag, 8);
        connection.begin_packet(out_, now);
        const std::uint64_t before = outbox.bytes_written();
        // A transfer is of no use without snapshots.
        outbox.write(out_,
                     less(std::min(budget_, max_datagram_) * 8, out_.size() - start_ + rest.size),
                     connection.next_sequence(), now, {connection::Outbox::any.max_begun, false});
        if (!first && outbox.bytes_written() == before) {
            out_.truncate(start_);
            return;
        }
        header.write(out_);
        session.lead.reset();
        end_packet(session, {}, now);
    }
}

/// Writes the envelope, with messages up to `max_bits` into the packet.
void PacketWriter::begin_packet(Session& session, std::size_t max_bits, Time now) {
    start_ = out_.size();
    Connection& connection = session.connection;
    connection.begin_packet(out_, now);
    connection.outbox().write(out_, less(max_bits, out_.size() - start_ + 1),
                              connection.next_sequence(), now);
}

void PacketWriter::end_without_records(Session& session, const SnapshotHeader& header, Time now) {
    header.write(out_, session.connection.in_flight());
    put_empty_list(out_);
    end_packet(session, {}, now);
}

/// Outcomes are matched to packets only by their order, so the connection and the scope must both
/// hear of every packet. This is the only place that tells either.
void PacketWriter::end_packet(Session& session, std::span<const SlotMask> masks, Time now) {
    const std::size_t written = out_.size();
    out_.pad_to_byte();
    const Bytes packet = out_.bytes().subspan(start_ / 8);
    ENTANGLE_ASSERT(packet.size() <= max_datagram_, "a packet fits in a datagram");
    if (is_interim(packet)) [[unlikely]] {
        session.observers.notify(&world::Observer::handshake_sent, packet.size());
    } else {
        session.observers.notify(&world::Observer::packet_written, packet, out_.size() - written);
    }
    session.last_sent = now;
    session.connection.end_packet(packet.size(), now);
    (*scopes_)[session.viewer].sent(history_->newest(), masks);
    ENTANGLE_ASSERT((*scopes_)[session.viewer].acks().in_flight() == session.connection.in_flight(),
                    "each packet of a joined session is recorded once in its scope");
    packets_.emplace_back(*session.peer, packet.size());
    budget_ = less(budget_, packet.size());
}

std::size_t PacketWriter::flush(Transport& transport) {
    std::size_t offset = 0;
    for (const auto& [peer, size] : packets_) {
        transport.send(peer, out_.bytes().subspan(offset, size));
        offset += size;
    }
    packets_.clear();
    out_.clear();
    return offset;
}

} // namespace entangle::server
