#pragma once

#include <entangle/events.hpp>
#include <entangle/explanation.hpp>
#include <entangle/loss.hpp>
#include <entangle/schema.hpp>
#include <entangle/statistics.hpp>
#include <entangle/step.hpp>

namespace entangle {

/// How a client hides the delay. It can be changed during play.
struct SmoothingSettings {
    /// Off, the entities that the client owns are shown like all others.
    bool prediction = true;
    /// Off, `Presented` holds the newest state received.
    bool interpolation = true;
    /// How far an entity is carried on past its newest state.
    Duration max_extrapolation = std::chrono::milliseconds{100};
    /// The most delay that interpolation adds to ride out jitter and loss.
    Duration max_added_delay = std::chrono::milliseconds{300};
    /// A correction's visible error halves in this time.
    Duration correction_half_life = std::chrono::milliseconds{60};
    /// The most entities that are predicted for their `ArchetypeSettings::predicted_within`. The
    /// nearest go first, and a warning names one that is left out. 0 predicts none.
    std::size_t max_predicted_nearby = 32;
};

/// Lets state outside the registry, such as a physics world, roll back with the components.
struct ExternalState {
    /// Called after each tick, also in a replay. It appends the state to an empty buffer.
    std::function<void(std::vector<std::byte>& out)> save{};
    /// Called before a replay, with what was saved after the tick that the replay goes on from. The
    /// predicted components hold the server's values of that tick by then.
    std::function<void(Bytes saved)> restore{};
};

/// Bounds on what a server can cost. Passing one disconnects, with an error that names it.
struct ClientLimits {
    /// Replicated entities. Frozen ones count, and those frozen longest are dropped to make room.
    std::size_t max_entities = 1'000'000;
    /// Entity references held in components, resolved or waiting.
    std::size_t max_references = 1'000'000;
    /// Large values and messages that are partly here, or held for their turn.
    std::size_t max_buffered_bytes = 32 * std::size_t{1024} * 1024;
    /// The schema of a server of another patch, as it is sent.
    std::size_t max_schema_bytes = 1024 * std::size_t{1024};
    /// The state that is kept in the form of that schema, roughly.
    std::size_t max_foreign_bytes = 512 * std::size_t{1024} * 1024;
};

struct ClientSettings {
    /// Any bytes for the server's game, which gets them with the join. They must fit in a datagram,
    /// less 48.
    std::vector<std::byte> ticket{};
    /// How long to wait for the server's first answer. A transport's own timeout applies too.
    Duration connect_timeout = std::chrono::seconds{5};
    /// After this much silence the client is interrupted, and makes a new connection to resume.
    Duration timeout = std::chrono::seconds{3};
    /// How long it goes on trying; 0 disconnects at once. If the server's grace period is over
    /// by then, the client joins afresh.
    Duration reconnect_for = std::chrono::seconds{30};
    /// The most ticks that one update runs. Further behind, the clock jumps. The default, 8, stands
    /// for the ticks of 135 ms if those are more, which is enough at 10 frames a second.
    std::uint32_t max_catch_up = 8;
    SmoothingSettings smoothing{};
    ClientLimits limits{};
    /// Called for every rollback.
    std::function<void(const RollbackReport&)> on_rollback{};
    /// Make it empty for silence.
    OnWarning on_warning = print_warning;
    /// Raises EnTT's `on_update` whenever the server's state overwrites a component, as `patch`
    /// would. `on_construct` and `on_destroy` are raised in any case.
    bool signal_updates = false;
    /// Sends inputs, messages and acknowledgements only every so many ticks, so that the server
    /// reads fewer datagrams. They wait for up to that long, but never over a tenth of a second,
    /// and inputs go sooner if they would not fit.
    std::uint32_t ticks_per_send = 1;
    ExternalState external_state{};
};

enum class ClientState : std::uint8_t {
    connecting,
    syncing, ///< Joined; the world, or a new level, is arriving.
    playing,
    interrupted, ///< Trying to resume.
    disconnected,
};

/// Keeps a copy of what the server lets it see in the game's registry, and predicts its own part.
class Client final : public World {
public:
    /// The registry and the transport must outlive the client. It connects in its first update.
    Client(entt::registry& registry, const Schema& schema, Transport& transport,
           ClientSettings settings = {});
    /// Disconnects, if that was not done. Its copies stay in the registry, until another client
    /// or server is made on that, which must be after this one is destroyed.
    ~Client();

    /// Receives and applies state, corrects mispredictions, runs `systems(step)` for each tick that
    /// is due, and sends. Call it every frame.
    template <std::invocable<Step&> Function>
    void update(Time now, Function&& systems) {
        detail::Borrowed<Function> borrowed = systems;
        update_erased(now, detail::Systems{&borrowed});
    }
    void update(Time now) { update_erased(now, {}); }
    /// Sets every `Presented` component for a frame drawn at `now`.
    void present(Time now);
    /// What the last update brought. What a call between updates causes comes with the next.
    /// Inside a step it is empty.
    [[nodiscard]] std::span<const Event> events() const;

    [[nodiscard]] ClientState state() const;
    /// Why the client is disconnected; blank before that.
    [[nodiscard]] const Error& disconnect_reason() const;
    /// `none` until it has joined.
    [[nodiscard]] ClientId id() const;
    /// From 0 to 1: how much of the world has arrived since joining, or since `level_started`.
    [[nodiscard]] float progress() const;
    /// Sends the queued messages once, and leaves.
    void disconnect(std::string reason = "the client has left");
    /// Leaves once the reliable messages have arrived, or after `patience`. Go on calling `update`
    /// until the state is `disconnected`. `send` fails from now on.
    void disconnect(std::string reason, Duration patience);
    /// Replaces `ClientSettings::ticket` for later joins. A client that is `interrupted` for longer
    /// than the server's grace period joins afresh, and a one-use ticket would then be refused. An
    /// empty ticket withdraws the old one: the client then only tries to resume until it has
    /// another.
    void set_ticket(std::vector<std::byte> ticket);

    /// Queues a message. Fails, naming the limit, if a value, the whole or the queue is too large.
    template <typename Message>
    Result<> send(const Message& message) {
        return send_erased(detail::AnyValue::of(message));
    }

    /// A live entity with these components that this client owns, such as its player; or null.
    template <typename... Components>
    [[nodiscard]] entt::entity find_own() const {
        for (const entt::entity entity : registry().template view<const Owner, const Components...>(
                 entt::exclude<Despawning>)) {
            if (owner_of(entity) == id()) {
                return entity;
            }
        }
        return entt::null;
    }

    /// Drives an entity that this client owns, in every tick from the next until it is set again.
    /// Lag compensation takes the last `present` as what the player was looking at.
    template <typename Input>
    Result<> set_input(entt::entity entity, const Input& input) {
        return set_input_erased(entity, detail::AnyValue::of(input));
    }

    /// Predicts an entity that this client does not own, such as a ball, or stops doing so. Its
    /// archetype should be `predictable`. The server then sends it in every snapshot, with those
    /// that the client owns.
    Result<> predict(entt::entity entity, bool enabled = true);
    void set_smoothing(const SmoothingSettings& smoothing);

    /// The component as the server last sent it, even while the registry holds a prediction.
    template <typename Component>
    [[nodiscard]] std::optional<Component> confirmed(entt::entity entity) const {
        Component value{};
        if (!read_confirmed(entity, entt::type_hash<Component>::value(), &value)) {
            return std::nullopt;
        }
        return value;
    }

    /// The server tick whose state the entity last received.
    [[nodiscard]] std::optional<Tick> confirmed_tick(entt::entity entity) const;
    /// The newest server tick that anything has arrived from.
    [[nodiscard]] Tick server_tick() const;
    /// The server tick, with its fraction, that the last `present` showed of other entities.
    [[nodiscard]] double view_tick() const;
    /// The same for one entity. It is earlier if the entity has a `send_interval`.
    [[nodiscard]] double view_tick_of(entt::entity entity) const;

    /// On a server or a recording of another patch: what cannot be carried between the two schemas,
    /// in either direction. What the client's schema lacks is listed from the join on, and
    /// anything else once it has happened.
    [[nodiscard]] std::vector<Loss> losses() const;
    [[nodiscard]] ClientStatistics statistics() const;
    /// Why the entity or one of its components is missing here, as far as a client can tell.
    [[nodiscard]] Explanation explain(NetRef ref) const;

private:
    friend detail::Access;

    void update_erased(Time now, detail::Systems systems);
    Result<> send_erased(detail::AnyValue message);
    Result<> set_input_erased(entt::entity entity, detail::AnyValue input);
    bool read_confirmed(entt::entity entity, entt::id_type type, void* value) const;

    std::unique_ptr<detail::ClientHost> host_;
};

} // namespace entangle
