#include "addons/recording/recording_source.hpp"
#include "addons/recording/sinks/recent_blocks.hpp"
#include "addons/recording/sinks/writer.hpp"

namespace entangle {

using recording::Block;
using recording::BlockKind;
using recording::OutputFile;
using recording::RecentBlocks;
using recording::RecordingSource;
using recording::Source;

/// Gathers a server's or a client's snapshots into blocks, and hands those to a file or to memory.
class Recorder::Session final : public world::Observer {
public:
    template <typename HostSource>
    static Result<Recorder> start(auto& host, Source kind, const std::filesystem::path& file,
                                  const RecorderSettings& settings) {
        Result<OutputFile> output = OutputFile::create(file, settings.if_exists,
                                                       schema_block(host.entities.catalog(), kind));
        if (!output) {
            return output.error();
        }
        return observe(
            host, std::make_unique<Session>(std::make_unique<HostSource>(host), kind,
                                            std::make_unique<recording::Writer>(*std::move(output)),
                                            settings));
    }

    template <typename HostSource>
    static Recorder start_in_memory(auto& host, Source kind, Duration span,
                                    RecorderSettings settings) {
        // What is older than the span is dropped from one keyframe to the next.
        settings.keyframe_interval = std::min(
            settings.keyframe_interval, std::max<Duration>(span / 4, std::chrono::seconds{1}));
        auto blocks = std::make_unique<RecentBlocks>(span, settings.max_buffered_bytes / 2);
        RecentBlocks* recent = blocks.get();
        auto session = std::make_unique<Session>(std::make_unique<HostSource>(host), kind,
                                                 std::move(blocks), settings);
        session->recent_ = recent;
        session->start_over();
        return observe(host, std::move(session));
    }

    Session(std::unique_ptr<RecordingSource> source, Source kind,
            std::unique_ptr<recording::BlockSink> sink, const RecorderSettings& settings)
        : source_{std::move(source)},
          kind_{kind},
          // A block's size has 32 bits.
          max_bytes_{std::min(settings.max_buffered_bytes, std::size_t{1} << 31U)},
          keyframe_interval_{settings.keyframe_interval},
          sink_{std::move(sink)} {}

    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() { static_cast<void>(finish()); }

    Result<> status() const { return stopped_ ? *stopped_ : sink_->status(); }

    [[nodiscard]] Result<std::vector<std::byte>> clip() const {
        if (recent_ == nullptr) {
            return Error{Cause::not_permitted, "only a recorder in memory makes clips"};
        }
        return stopped_ ? *stopped_ : recent_->clip(block_);
    }

    Result<> finish() {
        if (std::exchange(subscription_, nullptr)) {
            // A client's snapshot ends only when the next begins.
            if (kind_ == Source::client) {
                snapshot_ended();
            }
            end_block();
        }
        const Result<> written = sink_->finish();
        return written ? status() : written;
    }

private:
    /// A crash loses the block under way, so one ends at this size or after a second.
    static constexpr std::size_t block_bytes = std::size_t{1} << 20U;

    static Recorder observe(auto& host, std::unique_ptr<Session> session) {
        host.observers.add(session->subscription_);
        return Recorder{std::move(session)};
    }

    [[nodiscard]] const schema::Catalog& catalog() const { return detail::catalog_of(schema_); }

    void start_over() {
        schema_ = source_->schema();
        encoder_.emplace(catalog(), kind_);
        block_ = {{.kind = BlockKind::snapshots}};
        sink_->push(schema_block(catalog(), kind_));
        if (recent_ != nullptr) {
            recent_->set_rate(world::TickRate{catalog().tick_rate});
        }
    }

    /// For a client that has joined another server. A file can start over only while it is empty.
    bool start_over_or_stop(const char* why) {
        if (recent_ == nullptr && block_.header.ticks_per_snapshot != 0) {
            stopped_ = Error{Cause::stale, std::string{"the client has joined a server "} + why};
            return false;
        }
        start_over();
        return true;
    }

    void message(const protocol::EncodedMessage& message, ClientId to) override {
        if (is_running()) {
            encoder_->add_message(message, to);
        }
    }

    [[nodiscard]] bool reads_unseen() const override { return true; }

    void snapshot_ended() override {
        const protocol::SnapshotNumber snapshot = source_->newest_snapshot();
        if (snapshot == 0 || !is_running() || !begin_snapshot(snapshot, source_->cadence())) {
            return;
        }
        source_->show(*encoder_);
        encoder_->end_snapshot([this](NetRef ref) { return source_->left_view(ref); }, block_.raw);

        const recording::BlockHeader& span = block_.header;
        const bool keyframe_due =
            static_cast<double>(span.last - keyframe_) >=
                world::TickRate{catalog().tick_rate}.ticks_in(keyframe_interval_) ||
            (recent_ != nullptr && recent_->needs_keyframe(block_));
        if (keyframe_due || block_.raw.size() >= block_bytes ||
            span.last - span.first + span.ticks_per_snapshot >= catalog().tick_rate) {
            end_block();
        }
        if (keyframe_due) {
            keyframe_ = span.last;
            Block keyframe{{BlockKind::keyframe, span.ticks_per_snapshot, keyframe_, keyframe_}};
            encoder_->write_keyframe(keyframe.raw);
            sink_->push(std::move(keyframe));
        }
    }

    bool is_running() {
        if (!stopped_ && &detail::catalog_of(source_->schema()) != &catalog()) {
            start_over_or_stop("of another patch");
        }
        if (!stopped_ &&
            sink_->waiting_bytes() + block_.raw.size() + encoder_->pending_bytes() > max_bytes_) {
            stopped_ = Error{Cause::limit_exceeded,
                             std::string{recent_ != nullptr ? "the state needs"
                                                            : "the disk has fallen behind by"} +
                                 " more than RecorderSettings::max_buffered_bytes, which is " +
                                 std::to_string(max_bytes_)};
        }
        return !stopped_ && sink_->status();
    }

    bool begin_snapshot(protocol::SnapshotNumber snapshot, const protocol::Cadence& cadence) {
        const Tick tick = cadence.tick_of(snapshot);
        recording::BlockHeader& span = block_.header;
        const bool follows_on =
            span.ticks_per_snapshot == 0 ||
            (tick > span.last && span.ticks_per_snapshot == cadence.ticks_per_snapshot &&
             (tick - span.last) % span.ticks_per_snapshot == 0);
        if (!follows_on &&
            !start_over_or_stop("whose ticks do not follow on from those recorded")) {
            return false;
        }
        if (span.ticks_per_snapshot == 0) {
            span.ticks_per_snapshot = cadence.ticks_per_snapshot;
            keyframe_ = tick;
        }
        if (block_.raw.empty()) {
            span.first = span.last = tick;
            recording::put_number(block_.raw, static_cast<std::uint32_t>(source_->client()));
        }
        recording::put_number(block_.raw, static_cast<std::uint64_t>(tick - span.last) /
                                              span.ticks_per_snapshot);
        span.last = tick;
        return true;
    }

    void end_block() {
        if (!block_.raw.empty()) {
            sink_->push(block_);
            block_.raw.clear();
        }
    }

    /// What the list of observers holds. It owns nothing, and is null once the recording has
    /// finished.
    std::shared_ptr<Observer> subscription_{this, [](Observer*) {}};
    std::unique_ptr<RecordingSource> source_;
    Source kind_;
    std::size_t max_bytes_;
    Duration keyframe_interval_;
    Schema schema_ = source_->schema();
    std::optional<recording::SnapshotEncoder> encoder_{std::in_place, catalog(), kind_};
    std::unique_ptr<recording::BlockSink> sink_;
    /// The sink, if that is in memory.
    RecentBlocks* recent_ = nullptr;

    Block block_{{.kind = BlockKind::snapshots}};
    Tick keyframe_{};
    std::optional<Error> stopped_;
};

Result<Recorder> Recorder::start(Server& server, const std::filesystem::path& file,
                                 const RecorderSettings& settings) {
    return Session::start<recording::ServerSource>(detail::host_of(server), Source::server, file,
                                                   settings);
}

Result<Recorder> Recorder::start(Client& client, const std::filesystem::path& file,
                                 const RecorderSettings& settings) {
    return Session::start<recording::ClientSource>(detail::host_of(client), Source::client, file,
                                                   settings);
}

Recorder Recorder::start_in_memory(Server& server, Duration span,
                                   const RecorderSettings& settings) {
    return Session::start_in_memory<recording::ServerSource>(detail::host_of(server),
                                                             Source::server, span, settings);
}

Recorder Recorder::start_in_memory(Client& client, Duration span,
                                   const RecorderSettings& settings) {
    return Session::start_in_memory<recording::ClientSource>(detail::host_of(client),
                                                             Source::client, span, settings);
}

Recorder::Recorder(std::unique_ptr<Session> session) : session_{std::move(session)} {}
Recorder::Recorder(Recorder&&) noexcept = default;
Recorder& Recorder::operator=(Recorder&&) noexcept = default;
Recorder::~Recorder() = default;

Result<> Recorder::status() const {
    return session_->status();
}

Result<std::vector<std::byte>> Recorder::clip() const {
    return session_->clip();
}

Result<> Recorder::finish() {
    return session_->finish();
}

Result<> save_schema(const Schema& schema, const std::filesystem::path& file, IfExists if_exists) {
    Result<OutputFile> output = OutputFile::create(
        file, if_exists, schema_block(detail::catalog_of(schema), Source::nothing));
    return output ? output->finish() : output.error();
}

} // namespace entangle
