#pragma once

#include "host/server_host.hpp"
#include "recording/reader.hpp"

namespace entangle::recording {

/// A server with no game, whose state comes from a recording. It serves one client, who sees all.
///
/// Entities come and go through its registry, like any server's. Their values go straight into the
/// store: there are no structs to hold them, and rounding them a second time could change them.
class Stage final : FrameListener {
public:
    /// Its first frame is at `first`, which must be in step with the recording's. Messages from
    /// before `messages_from` are left out. The reader and the transport must outlive it.
    Stage(Reader& reader, Transport& transport, Tick first, Tick messages_from);

    /// Answers the client. Returns whether it has joined, and can be sent frames.
    bool listen();
    /// Plays the next frame. One that the recording client missed is sent only if `insist`.
    void play(bool insist = false);
    /// Passes over most of a long run of missed frames, leaving the server's ticks behind.
    void skip_outage();

    /// The tick of the last frame played.
    [[nodiscard]] Tick tick() const { return tick_; }
    /// The server's own clock, which runs with the frames.
    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] Server& server() { return server_; }

private:
    void changed(const Change& change) override;
    void sent(const Message& message) override;

    [[nodiscard]] const Entity* find(NetRef ref) const;
    void arrange(const Entity& recorded);
    void feed(replication::Store& store, const Entity& recorded);

    Reader* reader_;
    Tick tick_;
    Tick messages_from_;
    Time now_{};
    entt::registry registry_;
    Server server_;
    host::ServerHost* host_ = &detail::host_of(server_);

    /// Entities whose state is new in this frame.
    std::vector<NetRef> touched_;
    /// Entities to hide in the next frame, and those to destroy before it.
    std::vector<NetRef> born_frozen_;
    std::vector<NetRef> leaving_;
    schema::Selection selection_;
    std::vector<wire::Lane> row_;
    std::vector<schema::Value> parcels_;
};

} // namespace entangle::recording
