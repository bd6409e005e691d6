#pragma once

#include "replication/frame_writer.hpp"
#include "replication/replicator.hpp"
#include "session/frame_header.hpp"
#include "session/session.hpp"

namespace entangle::session {

/// Writes one frame's packets for some of a server's clients. Each thread has its own.
class PacketWriter {
public:
    PacketWriter(replication::Replicator& replicator, std::size_t max_datagram,
                 float frames_per_second);

    void write(Session& session, Time now);
    /// Sends what was written, and returns its size.
    std::size_t flush(Transport& transport);
    [[nodiscard]] replication::Demand& demand() { return demand_; }

private:
    void begin_packet(Session& session, std::size_t max_bits, Time now);
    void end_packet(Session& session, Time now);
    void write_records(Session& session, FrameHeader& header, Time now);
    void write_leftover_messages(Session& session, const FrameHeader& header, Time now);
    [[nodiscard]] FrameHeader header_for(Session& session) const;

    replication::Replicator* replicator_;
    std::size_t max_datagram_;
    replication::Frame frames_per_report_;
    replication::FrameWriter frame_writer_;
    replication::Demand demand_;
    /// The packets so far, each from a byte boundary.
    wire::BitWriter out_;
    std::vector<std::pair<PeerId, std::size_t>> packets_;
    /// Where the present packet starts in `out_`, in bits, and the client's bytes left before it.
    std::size_t start_ = 0;
    std::size_t budget_ = 0;
};

} // namespace entangle::session
