#include "recording/witness.hpp"
#include "recording/writer.hpp"
#include "world/tick_rate.hpp"

namespace entangle {

using recording::Block;
using recording::BlockKind;
using recording::OutputFile;
using recording::Source;
using recording::Witness;

/// Gathers a witness's frames into blocks, and hands those to the writer.
class Recorder::Session final : session::Tap {
public:
    static Result<Recorder> start(std::unique_ptr<Witness> witness,
                                  const std::filesystem::path& file,
                                  const RecorderSettings& settings) {
        Result<OutputFile> output =
            OutputFile::create(file, settings.if_exists,
                               schema_block(witness->population->catalog(), witness->source));
        if (!output) {
            return output.error();
        }
        return Recorder{
            std::make_unique<Session>(std::move(witness), *std::move(output), settings)};
    }

    Session(std::unique_ptr<Witness> witness, OutputFile file, const RecorderSettings& settings)
        : witness_{std::move(witness)},
          tick_rate_{witness_->population->catalog().tick_rate},
          // A block's size has 32 bits.
          max_bytes_{std::min(settings.max_buffered_bytes, std::size_t{1} << 31U)},
          keyframe_ticks_{world::TickRate{tick_rate_}.ticks_in(settings.keyframe_interval)},
          encoder_{witness_->population->catalog(), witness_->source},
          writer_{std::move(file)} {
        witness_->taps->add(*this);
    }

    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() { static_cast<void>(finish()); }

    Result<> status() const { return stopped_ ? *stopped_ : writer_.status(); }

    Result<> finish() {
        if (witness_) {
            // A client's frame ends only when the next begins.
            if (witness_->source == Source::client) {
                frame_ended();
            }
            end_block();
            std::exchange(witness_, nullptr)->taps->remove(*this);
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
        const replication::Frame frame = witness_->newest_frame();
        if (frame == 0 || !is_running() || !begin_frame(frame, witness_->cadence())) {
            return;
        }
        witness_->show(encoder_);
        encoder_.end_frame([this](NetRef ref) { return witness_->left_view(ref); }, block_.raw);

        const recording::BlockHeader& span = block_.header;
        const bool keyframe_due = static_cast<double>(span.last - keyframe_) >= keyframe_ticks_;
        if (keyframe_due || block_.raw.size() >= block_bytes ||
            span.last - span.first + span.ticks_per_frame >= tick_rate_) {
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

    bool begin_frame(replication::Frame frame, const replication::Cadence& cadence) {
        const Tick tick = cadence.tick_of(frame);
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
            recording::put_number(block_.raw,
                                  static_cast<std::uint32_t>(witness_->population->self()));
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

    /// Null once it has finished.
    std::unique_ptr<Witness> witness_;
    std::uint32_t tick_rate_;
    std::size_t max_bytes_;
    double keyframe_ticks_;
    recording::FrameEncoder encoder_;
    recording::Writer writer_;

    Block block_{{.kind = BlockKind::frames}};
    Tick keyframe_{};
    std::optional<Error> stopped_;
};

Result<Recorder> Recorder::start(Server& server, const std::filesystem::path& file,
                                 const RecorderSettings& settings) {
    return Session::start(recording::witness_of(server), file, settings);
}

Result<Recorder> Recorder::start(Client& client, const std::filesystem::path& file,
                                 const RecorderSettings& settings) {
    return Session::start(recording::witness_of(client), file, settings);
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
