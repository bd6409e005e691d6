#pragma once

// What the game's thread gathers for the HTTP threads. No report points into the game's memory.

#include <entangle/explanation.hpp>
#include <entangle/mesh_status.hpp>
#include <entangle/statistics.hpp>
#include <entangle/traffic.hpp>

#include <glm/vec3.hpp>

#include <optional>

namespace entangle::inspector {

/// How the page names an entity.
struct Caption {
    entt::entity entity = entt::null;
    /// Invalid unless the entity is replicated.
    NetId id{};
    std::string archetype;
    /// The entity's first short string, which is most likely a name.
    std::string label;
};

/// One client's connection.
struct ConnectionReport {
    ClientId client{};
    /// The label of one of the client's viewpoints.
    std::string name;
    /// On a client, only `connection` is filled in.
    SessionStatistics statistics;
};

/// Two readings of one meter.
struct Sample {
    Traffic before;
    Traffic after;
    Duration span{};
};

/// One misprediction that a client corrected.
struct RollbackEntry {
    /// Counts from 1.
    std::uint64_t number = 0;
    Caption caption;
    RollbackReport report;
};

/// The answer to /overview and /metrics.
struct Overview {
    /// From the request: the client whose traffic to break down, or none for a sample of all.
    ClientId chosen{};

    Time now{};
    Tick tick{};
    std::uint32_t tick_rate = 0;
    std::vector<ConnectionReport> links;

    // Filled in only on a server.
    std::optional<ServerStatistics> server;
    std::optional<MeshStatus> mesh;
    /// The traffic sampled since the last overview that had no chosen client.
    std::vector<Sample> samples;
    /// The chosen client's traffic since that client was first chosen.
    std::optional<Sample> chosen_sample;

    // Filled in only on a client.
    std::optional<PredictionStatistics> prediction;
    std::vector<RollbackEntry> rollbacks;
};

/// An entity, and why one client does or does not see it.
struct EntityReport {
    Caption caption;
    std::optional<glm::vec3> position;
    Explanation explanation;
    /// Whether the entity matches the search.
    bool found = false;
};

/// One component's fields, as text.
struct ComponentValues {
    std::string name;
    /// Who is sent the component and when; empty if everyone is, always.
    std::string_view note;
    std::vector<std::pair<std::string, std::string>> fields;
};

/// All that the page shows of the selected entity.
struct Detail {
    EntityReport report;
    ClientId owner{};
    /// The entity that the explanation names as `other`, if it exists on this side.
    std::optional<Caption> cause;
    std::vector<ComponentValues> components;
};

/// A viewpoint's position and radius.
struct ViewSphere {
    glm::vec3 position{};
    float radius = 0;
};

/// The answer to /chart: a map of what one client has in view, and of what is hidden from it.
struct Chart {
    // From the request.
    ClientId client{};
    std::string search;
    entt::entity selected = entt::null;

    /// False if the client has left.
    bool known = true;
    std::vector<ViewSphere> viewpoints;
    std::vector<EntityReport> entities;
    /// These three count all entities, though `entities` lists only the nearest.
    std::size_t in_view = 0;
    std::size_t hidden = 0;
    std::size_t found = 0;
    std::optional<Detail> detail;
};

} // namespace entangle::inspector
