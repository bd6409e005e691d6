#pragma once

// Recording a match to a file, and playing it back. Link `entangle::recording`.

#include <entangle/client.hpp>
#include <entangle/server.hpp>

#include <filesystem>

namespace entangle {

/// What to do about a file that is already there.
enum class IfExists : std::uint8_t { fail, replace };

struct RecorderSettings {
    IfExists if_exists = IfExists::fail;
    /// How often the whole state is saved. A seek decodes at most this much of the match.
    Duration keyframe_interval = std::chrono::seconds{10};
    /// The most that may wait for the disk; passing it stops the recording. A recording in memory
    /// keeps fewer seconds instead, if it can.
    std::size_t max_buffered_bytes = 64 * std::size_t{1024} * 1024;
};

/// Saves a match as it is played. A thread of its own compresses and writes, so no tick waits for
/// the disk. Its functions belong to the thread that calls `update`.
class Recorder {
public:
    /// Records all that the server replicates or sends, from its next send on. That includes what
    /// is hidden from players. The server must outlive the recorder.
    static Result<Recorder> start(Server& server, const std::filesystem::path& file,
                                  const RecorderSettings& settings = {});
    /// Records what the client has received and goes on to receive, but not what it predicts. The
    /// client must outlive the recorder.
    static Result<Recorder> start(Client& client, const std::filesystem::path& file,
                                  const RecorderSettings& settings = {});

    /// Like `start`, but keeps only the last `span` of the match, in memory, as for a kill-cam. It
    /// starts over if its client joins a server of another patch, or whose ticks do not follow on.
    static Recorder start_in_memory(Server& server, Duration span,
                                    const RecorderSettings& settings = {});
    static Recorder start_in_memory(Client& client, Duration span,
                                    const RecorderSettings& settings = {});

    Recorder(Recorder&& other) noexcept;
    Recorder& operator=(Recorder&& other) noexcept;
    /// Finishes, if that was not done.
    ~Recorder();

    /// Why the recording has stopped by itself, as on a full disk. What was written still plays.
    Result<> status() const;
    /// What a recorder in memory holds now, as the bytes of a recording: for
    /// `Playback::from_memory`, or for a file. It has up to a quarter more than the span, or a
    /// second. It fails if `status` does.
    [[nodiscard]] Result<std::vector<std::byte>> clip() const;
    /// Stops, waits for the disk, and closes the file. Fails if any of the match is missing.
    Result<> finish();

private:
    class Session;
    explicit Recorder(std::unique_ptr<Session> session);

    std::unique_ptr<Session> session_;
};

struct PlaybackSettings {
    /// The most memory for one block of the file, and for the state that it describes.
    std::size_t max_bytes = 256 * std::size_t{1024} * 1024;
    /// Follows a file that is still being written, this far behind. The playback starts there, and
    /// neither plays nor seeks any nearer; its clock stands still while it waits.
    std::optional<Duration> follow_at{};
};

/// The transport of a `Client` that watches a recording. The client owns no entity, and gets all
/// that was recorded. Run it on the playback's clock:
///
///     const Time time = playback.clock(now);
///     client.update(time);
///     client.present(time);
class Playback final : public Transport {
public:
    /// Fails if the file has nothing to play, or is of another game. If it is of another patch, the
    /// client adapts: see `Client::losses`.
    static Result<std::unique_ptr<Playback>> open(const std::filesystem::path& file,
                                                  const Schema& schema,
                                                  const PlaybackSettings& settings = {});
    /// The same for the bytes of a recording, such as a `Recorder::clip`. They are copied.
    static Result<std::unique_ptr<Playback>> from_memory(Bytes recording, const Schema& schema,
                                                         const PlaybackSettings& settings = {});
    ~Playback() override;

    /// The time to give the client in this frame. It runs at the speed, and stands in a pause.
    [[nodiscard]] Time clock(Time now);

    void set_paused(bool paused);
    [[nodiscard]] bool paused() const;
    /// 1 is the match's own pace. It is taken to lie between 1/64 and 64.
    void set_speed(double speed);
    [[nodiscard]] double speed() const;

    /// Goes to the last send at or before `tick`, within the recording. Over its next few updates,
    /// paused or not, the client is interrupted and joins afresh; so its `reconnect_for` must not
    /// be 0.
    void seek(Tick tick);
    /// Whether the client has yet to show the tick that was sought, or the first.
    [[nodiscard]] bool seeking() const;

    /// The tick last played, or being sought. Once it is `last_tick()` the world stands still.
    [[nodiscard]] Tick tick() const;
    [[nodiscard]] Tick first_tick() const;
    /// It moves back if damage is found, and on while a file is followed.
    [[nodiscard]] Tick last_tick() const;
    /// The client that made the recording, or `none` for a server.
    [[nodiscard]] ClientId recorded_by() const;
    /// Fails if the file is cut off, or has turned out to be damaged. It plays up to there. A file
    /// that is followed does not count as cut off.
    Result<> status() const;

private:
    struct State;
    explicit Playback(std::unique_ptr<State> state);

    void connect() override;
    void poll(Time now, TransportListener& listener) override;
    void send(PeerId peer, Bytes datagram) override;
    void close(PeerId peer) override;
    [[nodiscard]] std::size_t max_datagram() const override;

    std::unique_ptr<State> state_;
};

/// Saves a schema alone, for `entangle schema diff` to compare with another build's.
Result<> save_schema(const Schema& schema, const std::filesystem::path& file,
                     IfExists if_exists = IfExists::fail);

/// Gives an export of release 1.0, which describes no schema, the one that it was made with: from a
/// file of `save_schema`, or any recording of that build. A patched game can then adopt or load it.
/// A later export comes back as it is.
Result<std::vector<std::byte>> upgrade_export(Bytes exported,
                                              const std::filesystem::path& schema_file);

} // namespace entangle
