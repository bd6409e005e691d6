#pragma once

#include <entangle/entangle.hpp>
#include <entangle/link.hpp>

#include <deque>

namespace entangle::testing {

/// Compares a client's replicated components with the server's, at wire precision.
struct Comparison {
    std::uint64_t values_checked = 0;
    std::uint64_t mismatches = 0;
    /// Describes the first mismatch.
    std::string first_mismatch;

    explicit operator bool() const { return mismatches == 0; }
};

/// Checks that the client has exactly the entities that the server shows it, with the present
/// values of all that it is sent as updates. Expect that only once the world has been still for a
/// round trip. Predicted components are compared as last confirmed. A client whose schema has
/// another hash never matches.
[[nodiscard]] Comparison compare(const Server& server, const Client& client);

struct HarnessSettings {
    ServerSettings server{};
    /// Picks the faults of every link.
    std::uint64_t seed = 1;
    std::size_t max_datagram = 1200;
};

class MeshHarness;

/// A server and any number of clients in one process and in virtual time, for testing a game.
class Harness {
public:
    /// One client, with its own registry and its own link to the server.
    class Player {
    public:
        Player(MemoryNetwork& network, const Schema& schema, ClientSettings settings,
               LinkFaults faults, std::uint64_t seed);
        Player(std::unique_ptr<Transport> end, const Schema& schema, ClientSettings settings,
               LinkFaults faults, std::uint64_t seed);

    private:
        std::unique_ptr<Transport> end_;

    public:
        /// `link.faults().outgoing` is the way to the server.
        FaultyTransport link;

    private:
        std::unique_ptr<Transport> socket_;

    public:
        entt::registry registry;
        Client client;
        /// The step that this client predicts with.
        std::function<void(Step&)> systems;
        /// Called after each of this client's updates: the place to read events and set input.
        std::function<void()> after_update;
        /// While set, the client is not updated, as if its process had stalled.
        bool frozen = false;
        /// How fast this client's clock runs against the server's.
        double clock_rate = 1;
        /// If set, the client has frames of its own, and this gives the length of each. Its link
        /// then keeps time between frames, and while it is frozen. Otherwise it has one frame after
        /// each of the server's updates.
        std::function<Duration()> frame_length;

        /// This client's own clock, which started at an arbitrary time.
        [[nodiscard]] Time now() const { return now_; }

    private:
        friend Harness;
        friend MeshHarness;
        /// These two take the harness's time.
        void pass_time(Time until);
        void play_frame(Time at);

        Time now_;
        /// In the harness's time.
        Time passed_until_{};
        Time next_frame_{};
    };

    explicit Harness(const Schema& schema, HarnessSettings settings = {});

    /// Adds a client, which starts joining in the next tick. It may have a schema of its own.
    Player& add_player(LinkFaults faults = {}, ClientSettings settings = {},
                       const std::optional<Schema>& schema = std::nullopt);

    /// Moves time on, then updates the server, and updates and presents each client. A client with
    /// a `frame_length` has those of its frames that fall in the span.
    void advance(Duration span);
    /// Advances by a tick's length, this many times.
    void run(std::size_t ticks = 1);
    /// Runs until `done` holds, or gives up after `max_ticks` and returns false.
    [[nodiscard]] bool run_until(const std::function<bool()>& done, std::size_t max_ticks = 600);
    /// Runs until every client that is not disconnected is playing and matches the server. It
    /// fails if there is none.
    [[nodiscard]] Comparison converge(std::size_t max_ticks = 600);

    [[nodiscard]] Time now() const { return now_; }

private:
    void play_frames_before(Time end);

    Schema schema_;
    std::uint64_t seed_;
    MemoryNetwork network_;
    Time now_{};
    std::int64_t ticks_run_ = 0;

public:
    entt::registry registry;
    Server server;
    /// The server's step.
    std::function<void(Step&)> systems;
    /// Called after each of the server's updates: the place to read its events.
    std::function<void()> after_update;
    std::deque<Player> players;
    /// While set, the server is not updated, as if its process had stalled.
    bool server_frozen = false;
};

/// A client that joins and acknowledges but decodes nothing, to load a server cheaply.
class LoadClient {
public:
    /// The transport must outlive this.
    LoadClient(const Schema& schema, Transport& transport, ClientSettings settings = {});
    LoadClient(LoadClient&& other) noexcept;
    LoadClient& operator=(LoadClient&& other) noexcept;
    ~LoadClient();

    /// Receives, and acknowledges at once unless `ClientSettings::ticks_per_send` is above 1.
    void update(Time now);
    /// Drives an entity that the server has given this client, until it is called again. That costs
    /// the server what a player does, but for presses, which do not count. References are null.
    template <typename Input>
    Result<> set_input(NetRef entity, const Input& input) {
        return set_input_erased(entity, detail::AnyValue::of(input));
    }
    /// It goes from `connecting` straight to `playing`.
    [[nodiscard]] ClientState state() const;
    [[nodiscard]] ClientId id() const;

private:
    Result<> set_input_erased(NetRef entity, detail::AnyValue input);

    struct State;
    std::unique_ptr<State> state_;
};

} // namespace entangle::testing
