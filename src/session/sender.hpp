#pragma once

#include "base/parallel.hpp"
#include "session/packet_writer.hpp"

namespace entangle::session {

/// Sends a frame to every client, on as many threads as the executor has.
class Sender {
public:
    Sender(replication::Replicator& replicator, Transport& transport, Executor& executor,
           float frames_per_second);

    void send(std::span<Session* const> sessions, Time now, world::PhaseTimer& timer);
    [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }

private:
    /// A session's locality and its index.
    using Turn = std::pair<std::uint32_t, std::uint32_t>;

    void arrange(std::span<Session* const> sessions);
    void prefetch(std::span<Session* const> sessions, std::span<const Turn> coming) const;
    void settle(Session& session);

    replication::Replicator* replicator_;
    Transport* transport_;
    base::Team<PacketWriter> writers_;
    replication::Demand demand_;
    /// Neighbours take turns together, as they read the same entities.
    std::vector<Turn> order_;
    std::uint64_t bytes_sent_ = 0;
};

} // namespace entangle::session
