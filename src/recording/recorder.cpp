#include "host/client_host.hpp"
#include "host/server_host.hpp"
#include "recording/frame_encoder.hpp"
#include "recording/writer.hpp"

namespace entangle {

using recording::Block;
using recording::BlockKind;
using recording::OutputFile;
using recording::Source;

/// Takes each frame from a server's store or a client's mirrors, and gathers frames into blocks.
class Recorder::Session final : session::Tap {
public:
    /// One of the two hosts is null.
    Session(host::ServerHost* server, host::ClientHost* client, OutputFile file,
            const RecorderSettings& settings)
        : server_{server},
          client_{client},
          population_{&(server != nullptr ? server->lifecycle : client->lifecycle).population()},
          taps_{server != nullptr ? &server->taps : &client->taps},
          // A block's size has 32 bits.
          max_bytes_{std::min(settings.max_buffered_bytes, std::size_t{1} << 31U)},
          keyframe_ticks_{world::TickRate{population_->catalog().tick_rate}.ticks_in(
              settings.keyframe_interval)},
          encoder_{population_->catalog(), server != nullptr ? Source::server : Source::client},
          writer_{std::move(file)} {
        taps_->add(*this);
    }

    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() { static_cast<void>(finish()); }

    Result<> status() const { return stopped_ ? *stopped_ : writer_.status(); }

    Result<> finish() {
        if (taps_ != nullptr) {
            if (client_ != nullptr) {
                frame_ended();
            }
            end_block();
            std::exchange(taps_, nullptr)->remove(*this);
        }
        const Result<> written = writer_.finish();
        return written ? status() : written;
    }

private:
    /// A crash loses the block under way, so one ends at this size or after a second.
    static constexpr std::size_t block_bytes = std::size_t{1} << 20U;

    void letter(const session::Letter& letter, ClientId to) override {
        if (is_running()) {
            encoder_.add_message(letter, to);
        }
    }

    void frame_ended() override {
        const replication::Frame frame = server_ != nullptr ? server_->replicator.store().frame()
                                                            : client_->foresight.newest_frame();
        const replication::Cadence& cadence =
            server_ != nullptr ? server_->cadence : client_->foresight.cadence();
        if (frame == 0 || !is_running() || !begin_frame(cadence.tick_of(frame), cadence)) {
            return;
        }
        server_ != nullptr ? see_store() : see_mirrors();
        encoder_.end_frame(
            [this](NetRef ref) {
                constexpr Tick never{std::numeric_limits<std::int64_t>::max()};
                return client_ != nullptr &&
                       population_->directory().judge(ref, never) != world::Novelty::stale;
            },
            block_.raw);

        const recording::BlockHeader& span = block_.header;
        const bool keyframe_due = static_cast<double>(span.last - keyframe_) >= keyframe_ticks_;
        if (keyframe_due || block_.raw.size() >= block_bytes ||
            span.last - span.first + span.ticks_per_frame >= population_->catalog().tick_rate) {
            end_block();
        }
        if (keyframe_due) {
            keyframe_ = span.last;
            Block keyframe{{BlockKind::keyframe, span.ticks_per_frame, keyframe_, keyframe_}};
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

    bool begin_frame(Tick tick, const replication::Cadence& cadence) {
        recording::BlockHeader& span = block_.header;
        if (span.ticks_per_frame == 0) {
            span.ticks_per_frame = cadence.ticks_per_frame;
            keyframe_ = tick;
        } else if (tick <= span.last || span.ticks_per_frame != cadence.ticks_per_frame ||
                   (tick - span.last) % span.ticks_per_frame != 0) {
            stopped_ = Error{Cause::stale, "the client has joined a server whose ticks do not "
                                           "follow on from those recorded"};
            return false;
        }
        if (block_.raw.empty()) {
            span.first = span.last = tick;
            recording::put_number(block_.raw, static_cast<std::uint32_t>(population_->self()));
        }
        recording::put_number(block_.raw,
                              static_cast<std::uint64_t>(tick - span.last) / span.ticks_per_frame);
        span.last = tick;
        return true;
    }

    void end_block() {
        if (!block_.raw.empty()) {
            writer_.push(block_);
            block_.raw.clear();
        }
    }

    void see_store() {
        const replication::Store& store = server_->replicator.store();
        for (const entt::entity entity : population_->registry().view<Identity>()) {
            if (const auto index = store.index_of(entity); index != replication::none) {
                const replication::Store::State& state = store.state(index);
                const replication::Store::Details& details = store.details(index);
                parcels_.clear();
                for (const replication::Store::Parcel& parcel : details.parcels) {
                    parcels_.push_back(&parcel.value);
                }
                encoder_.see({details.ref, state.layout, state.row, parcels_.data(),
                              &details.profile, state.last_change});
            }
        }
    }

    void see_mirrors() {
        for (const replication::Mirror& mirror : client_->foresight.replica().mirrors()) {
            if (mirror.entity != entt::null) {
                parcels_.clear();
                for (const schema::Value& value : mirror.parcels) {
                    parcels_.push_back(&value);
                }
                encoder_.see({mirror.ref, mirror.layout, mirror.lanes.data(), parcels_.data(),
                              &mirror.profile, mirror.frame,
                              mirror.slot == replication::Mirror::no_slot});
            }
        }
    }

    host::ServerHost* server_;
    host::ClientHost* client_;
    const world::Population* population_;
    /// Null once it has finished.
    session::Taps* taps_;
    std::size_t max_bytes_;
    double keyframe_ticks_;
    recording::FrameEncoder encoder_;
    recording::Writer writer_;

    Block block_{{.kind = BlockKind::frames}};
    Tick keyframe_{};
    std::optional<Error> stopped_;
    std::vector<const schema::Value*> parcels_;
};

Result<Recorder> Recorder::start(Server& server, const std::filesystem::path& file,
                                 const RecorderSettings& settings) {
    Result<OutputFile> output = OutputFile::create(
        file, settings.if_exists, schema_block(detail::catalog_of(server), Source::server));
    if (!output) {
        return output.error();
    }
    return Recorder{
        std::make_unique<Session>(&detail::host_of(server), nullptr, *std::move(output), settings)};
}

Result<Recorder> Recorder::start(Client& client, const std::filesystem::path& file,
                                 const RecorderSettings& settings) {
    Result<OutputFile> output = OutputFile::create(
        file, settings.if_exists, schema_block(detail::catalog_of(client), Source::client));
    if (!output) {
        return output.error();
    }
    return Recorder{
        std::make_unique<Session>(nullptr, &detail::host_of(client), *std::move(output), settings)};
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
