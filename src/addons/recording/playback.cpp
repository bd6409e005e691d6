#include "addons/recording/follower.hpp"
#include "addons/recording/playback_server.hpp"
#include "mapping/adaptation.hpp"

#include <entangle/link.hpp>
#include <entangle/recording.hpp>

#include <sstream>

namespace entangle {
namespace {

/// Large, so that few entities need a transfer of their own.
constexpr std::size_t playback_datagram = 16 * std::size_t{1024};
/// A seek starts this many snapshots early, since the client's view runs behind what it has.
constexpr std::int64_t run_up_snapshots = 2;
/// A longer wait between two frames of the game is not made up for.
constexpr Duration max_clock_step = std::chrono::milliseconds{250};
constexpr int max_snapshots_per_poll = 256;
constexpr double max_speed = 64;

} // namespace

/// A `PlaybackServer` behind a network in memory, and the clock that the game's client runs on.
struct Playback::State {
    static Result<std::unique_ptr<Playback>> play(Result<std::unique_ptr<recording::Reader>> opened,
                                                  const Schema& schema,
                                                  const PlaybackSettings& settings) {
        if (!opened) {
            return opened.error();
        }
        recording::Reader& reader = **opened;
        // The client will find the same as it joins, but could only disconnect.
        if (const auto& own = detail::Access::shared_catalog(schema);
            reader.catalog().signature != own->signature) {
            if (const auto adapted = mapping::Adaptation::create(
                    reader.shared_catalog(), own, {"in " + reader.name(), "in this game"});
                !adapted) {
                return adapted.error();
            }
        }
        if (const Result<> playable = reader.require_match(); !playable) {
            return playable.error();
        }
        auto state = std::make_unique<State>(*std::move(opened));
        if (settings.follow_at && reader.is_cut_off()) {
            state->target = state->follower.emplace(reader, *settings.follow_at).last_tick();
        }
        return std::unique_ptr<Playback>{new Playback{std::move(state)}};
    }

    explicit State(std::unique_ptr<recording::Reader> opened) : reader{std::move(opened)} {}

    /// Whether the next snapshot is one that a follower may not have yet.
    [[nodiscard]] bool must_wait() const {
        return follower && server &&
               follower->is_ahead(server->tick() + std::int64_t{reader->ticks_per_snapshot()});
    }

    void play_due(Time now) {
        const Duration tolerance = tick_length / 64;
        if (!due) {
            due = now;
            seek_end = now + run_up_snapshots * snapshot_length - tolerance;
        }
        for (int count = 0; now + tolerance >= *due; ++count) {
            if ((seeking && server->tick() >= target) || count == max_snapshots_per_poll) {
                due = now + snapshot_length;
                break;
            }
            if (must_wait()) {
                break;
            }
            server->play(seeking);
            *due += snapshot_length;
        }
        seeking = seeking && now < seek_end;
    }

    std::unique_ptr<recording::Reader> reader;
    Duration tick_length = world::TickRate{reader->catalog().tick_rate}.span_of(1);
    Duration snapshot_length = tick_length * reader->ticks_per_snapshot();
    MemoryNetwork network{playback_datagram};
    std::unique_ptr<Transport> end = network.client();
    /// A new one for each connection, and so for each seek.
    std::optional<recording::PlaybackServer> server;
    std::optional<recording::Follower> follower;
    PeerId peer{};

    std::optional<Time> last_now;
    Time clock{};
    double speed = 1;
    bool paused = false;

    Tick target = reader->first_tick();
    bool seeking = true;
    /// The server was set up for an earlier target.
    bool outdated = false;
    /// On the client's clock: when the next snapshot is due, and when the seek is over.
    std::optional<Time> due;
    Time seek_end{};
};

Result<std::unique_ptr<Playback>> Playback::open(const std::filesystem::path& file,
                                                 const Schema& schema,
                                                 const PlaybackSettings& settings) {
    return State::play(recording::Reader::open(file, settings.max_bytes), schema, settings);
}

Result<std::unique_ptr<Playback>> Playback::from_memory(Bytes recording, const Schema& schema,
                                                        const PlaybackSettings& settings) {
    auto bytes = std::make_unique<std::istringstream>(
        std::string{reinterpret_cast<const char*>(recording.data()), recording.size()});
    return State::play(
        recording::Reader::open(std::move(bytes), "the recording", settings.max_bytes), schema,
        settings);
}

Playback::Playback(std::unique_ptr<State> state) : state_{std::move(state)} {}
Playback::~Playback() = default;

Time Playback::clock(Time now) {
    State& state = *state_;
    const Duration elapsed =
        std::clamp(now - std::exchange(state.last_now, now).value_or(now), {}, max_clock_step);
    if (state.follower) {
        state.follower->update(now);
    }
    if (state.seeking) {
        state.clock += state.tick_length;
    } else if (!state.paused && !(state.must_wait() && state.due && state.clock >= *state.due)) {
        state.clock += std::chrono::round<Duration>(elapsed * state.speed);
    }
    return state.clock;
}

void Playback::set_paused(bool paused) {
    state_->paused = paused;
}

bool Playback::paused() const {
    return state_->paused;
}

void Playback::set_speed(double speed) {
    state_->speed = speed > 1 / max_speed ? std::min(speed, max_speed) : 1 / max_speed;
}

double Playback::speed() const {
    return state_->speed;
}

void Playback::seek(Tick tick) {
    const Tick within = std::clamp(tick, first_tick(), last_tick());
    state_->target = within - (within - first_tick()) % state_->reader->ticks_per_snapshot();
    state_->seeking = state_->outdated = true;
}

bool Playback::seeking() const {
    return state_->seeking;
}

Tick Playback::tick() const {
    return std::min(state_->seeking ? state_->target : state_->server->tick(), last_tick());
}

Tick Playback::first_tick() const {
    return state_->reader->first_tick();
}

Tick Playback::last_tick() const {
    return state_->follower ? state_->follower->last_tick() : state_->reader->last_tick();
}

ClientId Playback::recorded_by() const {
    return state_->reader->client();
}

Result<> Playback::status() const {
    return state_->follower && state_->reader->is_cut_off() ? Result<>{} : state_->reader->status();
}

void Playback::connect() {
    State& state = *state_;
    seek(tick());
    const Tick first = std::max(
        first_tick(), state.target - run_up_snapshots * state.reader->ticks_per_snapshot());
    state.server.emplace(*state.reader, state.network.server(), first, state.target);
    state.outdated = false;
    state.due.reset();
    state.end->connect();
}

void Playback::poll(Time now, TransportListener& listener) {
    State& state = *state_;
    // A client that is still joining would take a disconnection as final.
    if (state.server && state.server->listen()) {
        if (state.outdated) {
            state.server.reset();
            state.end->close(state.peer);
            listener.disconnected(state.peer, {Cause::closed, "the playback is seeking"});
            return;
        }
        state.play_due(now);
    }
    state.end->poll(now, listener);
}

void Playback::send(PeerId peer, Bytes datagram) {
    state_->peer = peer;
    state_->end->send(peer, datagram);
}

void Playback::close(PeerId peer) {
    state_->end->close(peer);
}

std::size_t Playback::max_datagram() const {
    return playback_datagram;
}

} // namespace entangle
