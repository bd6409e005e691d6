#pragma once

// A whole mesh in one process and in virtual time, with no NATS. Link `entangle::mesh`.

#include <entangle/mesh.hpp>
#include <entangle/testing.hpp>

#include <list>
#include <set>

namespace entangle {

namespace mesh {
class LocalStore;
class Switchboard;
} // namespace mesh

namespace testing {

/// What happens between one server and the stand-in for NATS.
struct CoordinatorFaults {
    /// Of a request on its way there, and again of its reply.
    Duration delay{};
    bool loses_requests = false;
    /// The server then also hears nothing of the others' checkpoints.
    bool loses_replies = false;
};

/// Any number of servers and clients, for testing a game on a mesh.
class MeshHarness {
public:
    using Player = Harness::Player;

    /// One run of one server.
    class Node {
    public:
        /// For `add_server`.
        Node(MeshHarness& harness, const Schema& schema, MeshSettings settings,
             ServerSettings of_server);

        const std::string name;
        entt::registry registry;
        /// The server's step.
        std::function<void(Step&)> systems;
        /// Called before and after each of the server's updates.
        std::function<void()> before_update;
        std::function<void()> after_update;
        /// While set, the server is not updated, as if its process had stalled.
        bool frozen = false;
        /// How far its wall clock is ahead.
        Duration clock_error{};
        CoordinatorFaults coordinator;
        /// The names of the servers with which it exchanges no datagram.
        std::set<std::string> cut_off_from;

    private:
        friend MeshHarness;
        std::string address_;
        /// Its own clock is ahead of the harness's by this much.
        Duration epoch_;
        std::unique_ptr<Transport> client_end_;
        std::unique_ptr<Transport> peer_end_;
        mesh::LocalStore* store_ = nullptr;

    public:
        /// Its faults are those of all that the server exchanges with the other servers.
        FaultyTransport peers;
        Server server;
        Mesh mesh;
    };

    /// The seed picks the faults of every link.
    explicit MeshHarness(Schema schema, std::uint64_t seed = 1);
    MeshHarness(const MeshHarness&) = delete;
    MeshHarness& operator=(const MeshHarness&) = delete;
    ~MeshHarness();

    /// Adds a server, which starts joining in the next tick. It may have a schema of its own. The
    /// harness sets the addresses and the wall clock, and the secret if that is empty.
    Node& add_server(MeshSettings settings, ServerSettings of_server = {},
                     const std::optional<Schema>& schema = std::nullopt);
    /// Destroys the node as a crash would, with no word to anyone.
    void kill(Node& node);
    /// Adds a client, which starts joining at that server in the next tick.
    Player& add_player(const Node& at, LinkFaults faults = {}, ClientSettings settings = {});
    /// A transport to that server, for a client that the caller updates, such as a `LoadClient`.
    [[nodiscard]] std::unique_ptr<Transport> transport_to(const Node& node);

    /// Moves time on, then updates each server, and each client whose frame is due.
    void advance(Duration span);
    /// Advances by a tick's length, this many times.
    void run(std::size_t ticks = 1);
    /// Runs until `done` holds, or gives up after `max_ticks` and returns false.
    [[nodiscard]] bool run_until(const std::function<bool()>& done, std::size_t max_ticks = 600);

    /// The server that is stepping the entity, or that has the client. Null while there is none.
    [[nodiscard]] Node* server_of(NetRef entity);
    [[nodiscard]] Node* server_of(ClientId client);
    [[nodiscard]] Time now() const { return now_; }

private:
    std::uint64_t next_seed() { return seed_ = seed_ * 6'364'136'223'846'793'005U + 1; }

    Schema schema_;
    std::uint64_t seed_;
    LocalCoordination coordination_;
    std::unique_ptr<mesh::Switchboard> switchboard_;
    Time now_{};
    std::int64_t ticks_run_ = 0;

public:
    std::list<Node> servers;
    std::deque<Player> players;
};

} // namespace testing
} // namespace entangle
