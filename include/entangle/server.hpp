#pragma once

#include <entangle/events.hpp>
#include <entangle/executor.hpp>
#include <entangle/explanation.hpp>
#include <entangle/recipients.hpp>
#include <entangle/save.hpp>
#include <entangle/schema.hpp>
#include <entangle/statistics.hpp>
#include <entangle/step.hpp>
#include <entangle/traffic.hpp>

namespace entangle {

/// The axes of a position that count toward distance.
enum class Axes : std::uint8_t { xyz, xy, xz };

struct InterestSettings {
    /// All within a viewpoint's radius is seen, and nothing beyond `1 + hysteresis` radii. In
    /// between, entities come and go late, so that none flickers. From 0.01 to 1.
    float hysteresis = 0.1F;
    Axes axes = Axes::xyz;
    /// Fog of war or line of sight. It is asked at every send about each entity that the other
    /// rules would show to a client that does not own it. It is not asked about singletons,
    /// children or group members.
    std::function<bool(ClientId client, entt::const_handle entity)> predicate{};
    /// Also asks the predicate about an entity that has been despawned or unmarked, which may have
    /// lost components by then. Without this, a game with a predicate gets the state of the last
    /// send at `despawned`, and not the very last.
    bool ask_about_ended = false;
    /// The predicate's answer for a client and an entity stands until `Server::reconsider` names
    /// either, and is not asked for at every send. It may still be asked for at any time.
    bool remember_answers = false;
    /// About how many entities may enter the clients' views in one send, all clients together, or
    /// 32 for each client if that is more. The rest follow in later sends, nearest first.
    std::size_t max_entries = 16'384;
};

/// Bounds on what a peer can cost. Passing one is an error that names it.
struct ServerLimits {
    std::size_t max_clients = 1024;
    /// Peers that have connected but are not yet admitted.
    std::size_t max_pending_joins = 1024;
    /// The largest message, in either direction.
    std::size_t max_message_bytes = 256 * std::size_t{1024};
    /// Messages not yet delivered, for each client and direction. A `send` fails if none of its
    /// recipients has room. A client that messages to several take twice as far behind is dropped.
    std::size_t max_queued_bytes = 1024 * std::size_t{1024};
    /// What one client may send, with a second's worth as a burst. Clients are told these, and
    /// keep to them by holding their messages back.
    std::size_t max_datagrams_per_second = 2000;
    std::size_t max_messages_per_second = 2000;
    /// Entities that one client may drive at a time.
    std::size_t max_driven_entities = 64;
    /// Entities that one client predicts without owning them, and is sent in every send. Any more
    /// are sent like all others, and may roll back.
    std::size_t max_predicted_entities = 256;
};

/// A number outside its stated range is taken as the nearest inside, with a warning.
struct ServerSettings {
    /// State is sent after every tick, or every second, third and so on.
    std::uint32_t ticks_per_send = 1;
    /// The most ticks that one update runs. Time beyond that is given up.
    std::uint32_t max_catch_up = 8;
    /// The most bytes for each client and send, headers included: at least 128, or 0 for no cap.
    /// Congestion control may allow less.
    std::size_t budget = 0;
    InterestSettings interest{};

    /// Each join waits for `admit` or `refuse`, after a `join_requested` event.
    bool manual_admission = false;
    /// How long a peer may take to ask to join and be admitted.
    Duration join_timeout = std::chrono::seconds{10};
    /// A client silent for this long is interrupted, and may then resume within `resume_grace`.
    Duration timeout = std::chrono::seconds{5};
    Duration resume_grace = std::chrono::seconds{15};

    /// How long a client's last input stands in for those that are missing.
    Duration input_repeat = std::chrono::milliseconds{250};
    /// The cap on lag compensation. History holds at most 63 sends.
    Duration max_rewind = std::chrono::milliseconds{400};

    /// The ids that this server hands out, below 2^63. Give each server of one world its own range.
    NetId first_id{1};
    NetId last_id{(std::uint64_t{1} << 63U) - 1};
    /// The tick before the first that is stepped.
    Tick start_tick{};

    ServerLimits limits{};
    /// Spreads the work of a send over threads. It must outlive the server.
    Executor* executor = nullptr;
    /// Make it empty for silence.
    OnWarning on_warning = print_warning;
    /// The executor writes and sends each snapshot while the game goes on, into its next step if
    /// need be. Use the transport only after `Server::finish_send`, and let it throw nothing.
    bool overlap_sends = false;
    /// Decides whether a client of another patch may join, by its `Schema::hash`. That client then
    /// adapts to this server's schema. Without this function, the hashes must be equal.
    std::function<bool(std::uint64_t hash)> allows_schema{};
};

/// The authority: steps the game's registry at a fixed rate and replicates it to clients.
class Server final : public World {
public:
    /// The registry and the transport must outlive the server.
    Server(entt::registry& registry, const Schema& schema, Transport& transport,
           ServerSettings settings = {});
    /// Stops, if that was not done.
    ~Server();

    /// Receives, runs `systems(step)` for each tick that is due, and sends. Call it at least as
    /// often as the tick rate. The first call runs one tick, and a late one sends only once. If
    /// sending is what makes updates late, clients are sent to in turn, and so less often.
    template <std::invocable<Step&> Function>
    void update(Time now, Function&& systems) {
        detail::Borrowed<Function> borrowed = systems;
        update_erased(now, detail::Systems{&borrowed});
    }
    void update(Time now) { update_erased(now, {}); }
    /// Waits for a send that `overlap_sends` has left running. So do the calls that need its
    /// results, such as `kick` and `statistics`.
    void finish_send() const;
    /// When the next tick is due, for a server that sleeps in between.
    [[nodiscard]] Time next_tick_time() const;
    /// What the last update brought. What a call between updates causes comes with the next.
    /// Inside a step it is all that has come since the last step, so read it in one place only.
    [[nodiscard]] std::span<const Event> events() const;

    /// Answers a `join_requested` event, at once or in a later update.
    Result<> admit(ClientId client);
    Result<> refuse(ClientId client, std::string reason);
    /// Sends the client's queued messages once, and ends its session.
    Result<> kick(ClientId client, std::string reason);
    /// Ends the session once the reliable messages queued so far have arrived, or after `patience`.
    /// Until its `disconnected` event the client plays on, but is sent no further messages.
    Result<> kick(ClientId client, std::string reason, Duration patience);
    /// Sends the queued messages once, tells all clients why, and takes no more.
    void stop(std::string reason = "the server has stopped");
    /// Takes no more clients, and ends each session as `kick` with `patience` does. Go on calling
    /// `update` until `clients()` is empty.
    void stop(std::string reason, Duration patience);
    /// Those that have joined, interrupted ones too.
    [[nodiscard]] std::span<const ClientId> clients() const;

    Result<> join_room(ClientId client, RoomId room);
    Result<> leave_room(ClientId client, RoomId room);
    /// With `InterestSettings::remember_answers`: the predicate's answers about this entity, or for
    /// this client, may have changed. The next send asks again.
    void reconsider(entt::entity entity);
    Result<> reconsider(ClientId client);

    /// Call it as the client moves to another level, by its rooms or its viewpoints. The client
    /// gets a `level_started` event and is `syncing` again, with a `progress`, until it has all
    /// that is in its view from the next send on. Then it gets `synced`.
    Result<> start_level(ClientId client);

    /// Replaces `ServerSettings::budget` for one client.
    Result<> set_budget(ClientId client, std::size_t bytes);
    /// Whether the entity was in the client's view at the last send.
    [[nodiscard]] bool sees(ClientId client, entt::entity entity) const;

    /// Queues a message for the next send. A client that sees an entity which the message names
    /// gets that entity first, in a state at least as new as the message. Fails, naming the limit,
    /// if a value or the whole does not fit, or if no recipient's queue has room.
    template <typename Message>
    Result<> send(Recipients recipients, const Message& message) {
        return send_erased(recipients, detail::AnyValue::of(message));
    }

    /// Drives an entity that no client owns in the next tick, as a client's input would.
    template <typename Input>
    Result<> set_input(entt::entity entity, const Input& input) {
        return set_input_erased(entity, detail::AnyValue::of(input));
    }

    /// Like `Step::teleport`, between steps.
    void teleport(entt::entity entity);

    /// Slows the game, or with 0 pauses it; 1 is full speed. Ticks go on as ever, but `Step::dt` is
    /// multiplied by the scale, in thousandths, and lifetimes run that slowly. It starts at the
    /// tick returned, which no client will have predicted when it hears of it: at most a second
    /// from now. The schema needs `allow_time_scale`.
    Result<Tick> set_time_scale(float scale);

    /// These entities, then their children and their groups, and theirs in turn: all that
    /// `export_entities` takes, in its order. Fails if one that is named is not replicated.
    [[nodiscard]] Result<std::vector<entt::entity>>
    family(std::span<const entt::entity> entities) const;
    /// Encodes the replicated and `saved` components of the entities' `family`, at full precision,
    /// with who may see them and how long they live, but not their owners. The entities stay:
    /// despawn the family once another server has adopted it. Fails, naming the entity and the
    /// field, for a number that is not finite, an integer out of range, or a value past its bound.
    [[nodiscard]] Result<std::vector<std::byte>>
    export_entities(std::span<const entt::entity> entities) const;
    /// Spawns exported entities at once, with the same ids and higher epochs; not inside a step.
    /// Returns them, those named in the export first. Each replaces an earlier life of itself, but
    /// an id that another entity has here is refused. A reference to an entity that is neither
    /// among them nor here is null, until that is adopted too. An export of another patch is
    /// refused if it would lose anything. On an error nothing has changed.
    Result<std::vector<entt::entity>> adopt(Bytes exported);

    /// Copies the world: the tick, the last ids given out, and each entity that is replicated or
    /// has a local archetype, with all its registered components and rules, but not its owner.
    /// Queued spawns are made first, and what has been despawned is left out. It fails inside a
    /// step. The server keeps the copy's memory for the next.
    [[nodiscard]] Result<Save> save();
    /// The same for these entities, their children and their groups, such as one character. Those
    /// that are named are saved even if they have been despawned.
    [[nodiscard]] Result<Save> save(std::span<const entt::entity> entities);
    /// Spawns the entities of a save or an export, of this patch or another, at once; not inside a
    /// step. It ends and changes no entity that is here, except that before the first update a
    /// saved singleton replaces the default one. A world that keeps its ids then also sets the
    /// tick. On an error nothing has changed.
    Result<Loaded> load(Bytes saved, const LoadSettings& settings = {});

    [[nodiscard]] ServerStatistics statistics() const;
    [[nodiscard]] Result<SessionStatistics> statistics(ClientId client) const;
    /// Why the client lacks the entity or lags on it, as of the last send. It may ask the
    /// predicate again.
    [[nodiscard]] Result<Explanation> explain(ClientId client, entt::entity entity) const;
    /// Starts itemising what the client is sent, which is not done otherwise. Made on the client's
    /// `joined` event, the meter counts from the first byte of the handshake.
    [[nodiscard]] Result<TrafficMeter> measure(ClientId client);
    /// Lends a clock for `ServerStatistics::time`; an empty one stops the timing.
    void set_clock(std::function<Time()> clock);

private:
    friend detail::Access;

    void update_erased(Time now, detail::Systems systems);
    Result<> send_erased(Recipients recipients, detail::AnyValue message);
    Result<> set_input_erased(entt::entity entity, detail::AnyValue input);

    std::unique_ptr<detail::ServerHost> host_;
};

} // namespace entangle
