#pragma once

#include "addons/recording/reader.hpp"
#include "server/messages/message_sender.hpp"
#include "server/send/packet_writer.hpp"
#include "server/settings.hpp"

namespace entangle::recording {

/// A server with no game, made of the parts that a real one sends with. Its one client sees every
/// component of every entity, with no congestion control.
///
/// The recorded values go straight into the history: there are no structs to hold them, and
/// rounding them a second time could change them.
class PlaybackServer final : SnapshotListener, server::SessionTable::Listener {
public:
    /// The first snapshot is at tick `first`, which must be in step with the recording's. Messages
    /// from before `messages_from` are left out. The reader and the transport must outlive the
    /// server.
    PlaybackServer(Reader& reader, Transport& transport, Tick first, Tick messages_from);
    ~PlaybackServer() override;

    /// Receives from the client. Returns whether it has joined, and can be sent snapshots.
    bool listen();
    /// Plays the next snapshot. One that the recording client missed is sent only if `insist`.
    void play(bool insist = false);
    /// Passes over most of a long run of missed snapshots, leaving the server's own ticks behind.
    void skip_outage();

    /// The recorded tick of the last snapshot played.
    [[nodiscard]] Tick tick() const { return tick_; }
    /// The server's own clock, which runs with the snapshots.
    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] const server::Scopes& scopes() const { return scopes_; }
    /// Only once `listen` has returned true.
    [[nodiscard]] server::Session& session() { return *sessions_.all().back(); }

private:
    /// An entity that the recording client was sent less often, and when it last changed.
    struct Paced {
        std::uint8_t interval = 1;
        protocol::SnapshotNumber written = 0;
    };

    void changed(const Change& change) override;
    void sent(const Message& message) override;
    interest::ViewerIndex joined(ClientId client) override { return scopes_.add_viewer(client); }
    Result<> accepted(server::Session& session, protocol::InputPacket& inputs) override;
    void left(const server::Session& session) override { scopes_.remove_viewer(session.viewer); }

    void write_snapshot();
    void announce_intervals();
    void write_entity(const Entity& recorded);
    void forget(server::EntityIndex index);
    void remove(server::EntityIndex index);
    void end(server::EntityIndex index, const Entity& recorded);

    Reader* reader_;
    Transport* transport_;
    Tick tick_;
    Tick messages_from_;
    Time now_{};
    world::TickRate rate_{reader_->catalog().tick_rate};
    ServerSettings settings_;
    base::InlineExecutor executor_;
    /// Only hands out the entities' handles.
    entt::registry registry_;
    world::Directory directory_;
    world::EventLog events_{directory_, false};
    server::SnapshotHistory history_{reader_->catalog(),
                                     server::cadence_of(settings_, reader_->catalog()),
                                     schema::Layouts::Shares::whole};
    server::Scopes scopes_{history_, directory_, registry_, {}, executor_};
    /// Never built, since one client has nobody to share with.
    server::SharedRecords shared_{history_, executor_};
    server::PacketWriter writer_{scopes_, shared_, transport_->max_datagram()};
    server::SessionTable sessions_;
    server::MessageSender sender_{sessions_, scopes_, settings_.limits, transport_->max_datagram()};

    // What the snapshot under way holds.
    std::vector<NetRef> changed_;
    std::vector<NetRef> teleported_;
    std::vector<protocol::EncodedMessage> messages_;
    /// Entities to hide in the next snapshot, and those to remove in it.
    std::vector<NetRef> added_frozen_;
    std::vector<NetRef> leaving_;
    entt::dense_map<NetRef, Paced> paced_;
    schema::Selection selection_;
    std::vector<wire::Lane> lanes_;
    std::vector<schema::Value> parcels_;
};

} // namespace entangle::recording
