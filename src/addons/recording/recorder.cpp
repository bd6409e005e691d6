#include "addons/recording/recording_source.hpp"
#include "addons/recording/writer.hpp"

namespace entangle {

using recording::Block;
using recording::BlockKind;
using recording::OutputFile;
using recording::RecordingSource;
using recording::Source;

/// Gathers a server's or a client's snapshots into blocks, and hands those to the writer.
class Recorder::Session final : public world::Observer {
public:
    template <typename HostSource>
    static Result<Recorder> start(auto& host, Source kind, const std::filesystem::path& file,
                                  const RecorderSettings& settings) {
        const schema::Catalog& catalog = host.entities.catalog();
        Result<OutputFile> output =
            OutputFile::create(file, settings.if_exists, schema_block(catalog, kind));
        if (!output) {
            return output.error();
        }
        auto session = std::make_unique<Session>(std::make_unique<HostSource>(host), kind, catalog,
                                                 *std::move(output), settings);
        host.observers.add(session->subscription_);
        return Recorder{std::move(session)};
    }

    Session(std::unique_ptr<RecordingSource> source, Source kind, const schema::Catalog& catalog,
            OutputFile file, const RecorderSettings& settings)
        : source_{std::move(source)},
          kind_{kind},
          tick_rate_{catalog.tick_rate},
          // A block's size has 32 bits.
          max_bytes_{std::min(settings.max_buffered_bytes, std::size_t{1} << 31U)},
          keyframe_ticks_{world::TickRate{tick_rate_}.ticks_in(settings.keyframe_interval)},
          encoder_{catalog, kind},
          writer_{std::move(file)} {}

    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() { static_cast<void>(finish()); }

    Result<> status() const { return stopped_ ? *stopped_ : writer_.status(); }

    Result<> finish() {
        if (std::exchange(subscription_, nullptr)) {
            // A client's snapshot ends only when the next begins.
            if (kind_ == Source::client) {
                snapshot_ended();
            }
            end_block();
        }
        const Result<> written = writer_.finish();
        return written ? status() : written;
    }

private:
    /// A crash loses the block under way, so one ends at this size or after a second.
    static constexpr std::size_t block_bytes = std::size_t{1} << 20U;

    void message(const protocol::EncodedMessage& message, ClientId to) override {
        if (is_running()) {
            encoder_.add_message(message, to);
        }
    }

    [[nodiscard]] bool reads_unseen() const override { return true; }

    void snapshot_ended() override {
        const protocol::SnapshotNumber snapshot = source_->newest_snapshot();
        if (snapshot == 0 || !is_running() || !begin_snapshot(snapshot, source_->cadence())) {
            return;
        }
        source_->show(encoder_);
        encoder_.end_snapshot([this](NetRef ref) { return source_->left_view(ref); }, block_.raw);

        const recording::BlockHeader& span = block_.header;
        const bool keyframe_due = static_cast<double>(span.last - keyframe_) >= keyframe_ticks_;
        if (keyframe_due || block_.raw.size() >= block_bytes ||
            span.last - span.first + span.ticks_per_snapshot >= tick_rate_) {
            end_block();
        }
        if (keyframe_due) {
            keyframe_ = span.last;
            Block keyframe{{BlockKind::keyframe, span.ticks_per_snapshot, keyframe_, keyframe_}};
            encoder_.write_keyframe(keyframe.raw);
            writer_.push(std::move(keyframe));
        }
    }

    bool is_running() {
        if (!stopped_ &&
            writer_.waiting_bytes() + block_.raw.size() + encoder_.pending_bytes() > max_bytes_) {
            stopped_ =
                Error{Cause::limit_exceeded, "the disk has fallen behind by more than "
                                             "RecorderSettings::max_buffered_bytes, which is " +
                                                 std::to_string(max_bytes_)};
        }
        return !stopped_ && writer_.status();
    }

    bool begin_snapshot(protocol::SnapshotNumber snapshot, const protocol::Cadence& cadence) {
        const Tick tick = cadence.tick_of(snapshot);
        recording::BlockHeader& span = block_.header;
        if (span.ticks_per_snapshot == 0) {
            span.ticks_per_snapshot = cadence.ticks_per_snapshot;
            keyframe_ = tick;
        } else if (tick <= span.last || span.ticks_per_snapshot != cadence.ticks_per_snapshot ||
                   (tick - span.last) % span.ticks_per_snapshot != 0) {
            stopped_ = Error{Cause::stale, "the client has joined a server whose ticks do not "
                                           "follow on from those recorded"};
            return false;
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
            writer_.push(block_);
            block_.raw.clear();
        }
    }

    /// What the list of observers holds. It owns nothing, and is null once the recording has
    /// finished.
    std::shared_ptr<Observer> subscription_{this, [](Observer*) {}};
    std::unique_ptr<RecordingSource> source_;
    Source kind_;
    std::uint32_t tick_rate_;
    std::size_t max_bytes_;
    double keyframe_ticks_;
    recording::SnapshotEncoder encoder_;
    recording::Writer writer_;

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

Recorder::Recorder(std::unique_ptr<Session> session) : session_{std::move(session)} {}
Recorder::Recorder(Recorder&&) noexcept = default;
Recorder& Recorder::operator=(Recorder&&) noexcept = default;
Recorder::~Recorder() = default;

Result<> Recorder::status() const {
    return session_->status();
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
