#pragma once

// One world on many servers. Link `entangle::mesh`, and see docs/mesh.md.

#include <entangle/mesh_status.hpp>
#include <entangle/server.hpp>

#include <filesystem>

namespace entangle {

namespace mesh {
class LocalBucket;
class Node;
} // namespace mesh

struct NatsSettings {
    /// The servers of one cluster, which must have JetStream. A URL may hold "user:password@".
    std::vector<std::string> urls{"nats://127.0.0.1:4222"};
    /// The key-value bucket that holds the world. The first server makes it.
    std::string bucket = "entangle";
    /// How many of NATS's servers keep a new bucket: 3 in production.
    int replicas = 1;
    std::string user{};
    std::string password{};
    std::string token{};
    /// A user's JWT and seed, as `nsc` writes them.
    std::filesystem::path credentials_file{};
    /// The authorities to trust, as PEM. This turns TLS on, as a URL with "tls://" does.
    std::filesystem::path ca_file{};
    /// For a NATS that verifies its clients.
    std::filesystem::path certificate_file{};
    std::filesystem::path key_file{};
};

/// One server's connection to the place where a mesh keeps what its servers must agree on.
class Coordinator {
public:
    /// Waits for NATS's first answer, and fails with its words. From then on two threads talk to
    /// NATS, and connect again whenever they must.
    static Result<std::unique_ptr<Coordinator>> connect(NatsSettings settings);

    Coordinator(const Coordinator&) = delete;
    Coordinator& operator=(const Coordinator&) = delete;
    virtual ~Coordinator() = default;

protected:
    /// Only the library derives from this.
    struct Seal;
    explicit Coordinator(const Seal& /*seal*/) {}
};

/// Stands in for NATS when all servers are in one process. It keeps the world in memory.
class LocalCoordination {
public:
    LocalCoordination();

    /// One for each server, on any thread. It may outlive this.
    [[nodiscard]] std::unique_ptr<Coordinator> connect() const;

private:
    std::shared_ptr<mesh::LocalBucket> bucket_;
};

struct MeshSettings {
    /// No two servers that are running may have the same.
    std::string name{};
    /// The same on all servers, and at least 16 characters. They prove who they are with it.
    std::string secret{};
    /// Where clients and the other servers reach this one, as `Transport::transport_to` takes it.
    std::string address{};
    std::string peer_address{};

    /// This and `lease` are set by a world's first server, and must be the same on all.
    CellGrid grid{};
    /// How far beyond its cells a server has ghosts. Make it the greatest radius of a viewpoint,
    /// or the range of a predicted shot if that is more, plus what a player covers in a second.
    float ghost_distance = 50;
    /// An entity is handed off once it is this far from all of its server's cells.
    float hysteresis = 2;
    /// The cells that this server takes as it joins.
    std::vector<CellId> cells{};
    /// Whether it takes cells from neighbours that have more load.
    bool balances = true;

    /// How often the server writes a checkpoint. Hand-offs, and messages to other servers'
    /// entities, leave with one. A crash loses what has happened since the last.
    Duration checkpoint_interval = std::chrono::milliseconds{200};
    /// How long a server goes on after its last checkpoint, and so how long the others wait before
    /// they take its place. At least four checkpoint intervals.
    Duration lease = std::chrono::seconds{2};

    /// Spawns a new world's entities, wherever they are. One server calls it. Another does
    /// only if that one dies before its next checkpoint.
    std::function<void(Server&)> populate{};
    /// The systems that clients predict with. An entity misses a few ticks while it is handed off,
    /// and its new server runs these for each, with only such entities `Active`.
    std::function<void(Step&)> catch_up{};
    /// The time since 1970, which all servers count their ticks by. Their clocks should agree to a
    /// few milliseconds, as NTP makes them.
    std::function<Duration()> wall_clock = [] {
        return std::chrono::system_clock::now().time_since_epoch();
    };
};

/// Makes a `Server` one of several that share a world. All its work is done in `Server::update`.
class Mesh {
public:
    /// The server must not have been updated, and must have no replicated entity yet. `peers` is a
    /// server's transport, on which the other servers connect. Both must outlive the mesh.
    Mesh(Server& server, std::unique_ptr<Coordinator> coordinator, Transport& peers,
         MeshSettings settings);
    Mesh(const Mesh&) = delete;
    Mesh& operator=(const Mesh&) = delete;
    /// Unless the state is `ended`, the others take this for a crash.
    ~Mesh();

    [[nodiscard]] MeshState state() const;
    /// Why the state is `ended`; blank after a drain.
    [[nodiscard]] const Error& error() const;

    /// Gives all cells, entities and clients to the other servers. Go on calling `update` until the
    /// state is `ended`. The last server leaves the world in its checkpoint, for the next.
    void drain();

    [[nodiscard]] MeshStatus status() const;
    /// What this server knows of one of its own entities, or of a ghost.
    [[nodiscard]] Whereabouts whereabouts(NetRef ref) const;
    /// Whether the position is in a cell of this server: where its spawners should be at work.
    [[nodiscard]] bool owns(glm::vec2 position) const;

private:
    friend detail::Access;
    std::unique_ptr<mesh::Node> host_;
};

} // namespace entangle
