#include "session/packet_writer.hpp"

#include "session/meter.hpp"

namespace entangle::session {
namespace {

using connection::Connection;
using replication::View;

/// A packet for messages alone is not started with less room than this.
constexpr std::size_t min_message_packet = 40;

/// The most that the header and an empty list of records take.
std::size_t payload_floor_bits(FrameHeader header) {
    header.trimmed = true;
    wire::BitCounter counter{1};
    header.write(counter, header.age);
    return counter.size;
}

std::size_t less(std::size_t amount, std::size_t taken) {
    return amount - std::min(amount, taken);
}

} // namespace

PacketWriter::PacketWriter(replication::Replicator& replicator, std::size_t max_datagram,
                           float frames_per_second)
    : replicator_{&replicator},
      max_datagram_{max_datagram},
      frames_per_report_{static_cast<replication::Frame>(frames_per_second / 12)},
      frame_writer_{frames_per_second} {}

/// Writes the header, and messages up to `max_bits` into the packet.
void PacketWriter::begin_packet(Session& session, std::size_t max_bits, Time now) {
    start_ = out_.size();
    Connection& connection = session.connection;
    connection.begin_packet(out_, now);
    connection.outbox().write(out_, less(max_bits, out_.size() - start_ + 1),
                              connection.next_sequence(), now);
}

void PacketWriter::end_packet(Session& session, Time now) {
    const std::size_t written = out_.size();
    out_.pad_to_byte();
    const std::size_t bytes = (out_.size() - start_) / 8;
    if (!session.meters.empty()) [[unlikely]] {
        session.meters.measure({out_.bytes().subspan(start_ / 8), out_.size() - written,
                                &replicator_->view(session.viewer), &session.connection});
    }
    session.connection.end_packet(bytes, now);
    packets_.emplace_back(*session.peer, bytes);
    budget_ = less(budget_, bytes);
}

FrameHeader PacketWriter::header_for(Session& session) const {
    const View& view = replicator_->view(session.viewer);
    const replication::Frame frame = replicator_->store().frame();
    FrameHeader header{frame - view.settled_frame(), false, view.initial_remaining(),
                       view.initial_total()};
    // A client cannot start its clock until a report gets through, so at first each packet has one.
    if (const bool starting = view.settled_frame() == 0;
        session.lead && (starting || frame >= session.next_report)) {
        header.lead = starting ? session.lead : std::exchange(session.lead, std::nullopt);
        session.next_report = frame + frames_per_report_;
    }
    return header;
}

void PacketWriter::write(Session& session, Time now) {
    Connection& connection = session.connection;
    budget_ = session.paced ? connection.take_budget(session.budget, now) : session.budget;
    if (!session.has_joined()) {
        begin_packet(session, std::min(budget_, max_datagram_) * 8, now);
        end_packet(session, now);
        return;
    }
    const bool rate_is_the_limit = session.budget == 0 || budget_ < session.budget;
    View& view = replicator_->view(session.viewer);
    view.begin_frame();
    FrameHeader header = header_for(session);
    // Messages may take half of the budget before the entities, and then what those leave.
    const std::size_t first_bits = std::min(budget_ / 2, max_datagram_) * 8;
    begin_packet(session, connection.stalled() ? 0 : less(first_bits, payload_floor_bits(header)),
                 now);
    if (connection.stalled()) {
        header.trimmed = true;
        header.write(out_, session.connection.unsettled());
        out_.flag(false);
        view.sent(replicator_->store().frame(), {});
        end_packet(session, now);
        return;
    }
    write_records(session, header, now);
    write_leftover_messages(session, header, now);
    if (rate_is_the_limit && (header.trimmed || connection.outbox().has_unsent())) {
        connection.rate().limited();
    }
}

void PacketWriter::write_records(Session& session, FrameHeader& header, Time now) {
    View& view = replicator_->view(session.viewer);
    const std::size_t header_bits = payload_floor_bits(header) - 1;
    const std::size_t used = out_.size() - start_ + header_bits;
    const std::size_t further = Connection::max_further_header_bits + header_bits;
    const bool messages_wait = session.connection.outbox().has_unsent();
    const std::size_t total = less(budget_ * 8, messages_wait ? std::max(used, budget_ * 4) : used);
    const replication::Room room{std::min(less(max_datagram_ * 8, used), total),
                                 max_datagram_ * 8 - further, total, further + 7};

    const replication::Frame frame = replicator_->store().frame();
    // A client that is short of room has its records coded one by one.
    if (const std::size_t steady = view.trimmed() ? 0 : view.count_steady(); steady > 0) {
        demand_.add({view.recent_ages(frame), steady});
    }
    replication::RecordWriter writer{replicator_->scene(), view, session.viewer};
    header.trimmed = !frame_writer_.write(writer, room, session.connection.outbox());
    const replication::Packer& packer = frame_writer_.packer();
    for (bool first = true; const replication::Packer::Chunk& chunk : packer.chunks()) {
        if (!std::exchange(first, false)) {
            begin_packet(session, 0, now);
        }
        header.write(out_, session.connection.unsettled());
        out_.append(packer.bytes(), chunk.first_bit, chunk.bit_count);
        view.sent(frame, packer.marks(chunk));
        end_packet(session, now);
    }
    view.end_frame(frame, header.trimmed);
}

void PacketWriter::write_leftover_messages(Session& session, const FrameHeader& header, Time now) {
    Connection& connection = session.connection;
    while (connection.outbox().has_unsent() && budget_ >= min_message_packet &&
           !connection.stalled()) {
        const std::uint64_t before = connection.outbox().bytes_written();
        begin_packet(session,
                     less(std::min(budget_, max_datagram_) * 8, payload_floor_bits(header)), now);
        if (connection.outbox().bytes_written() == before) {
            out_.truncate(start_);
            return;
        }
        header.write(out_, session.connection.unsettled());
        out_.flag(false);
        replicator_->view(session.viewer).sent(replicator_->store().frame(), {});
        end_packet(session, now);
    }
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

} // namespace entangle::session
