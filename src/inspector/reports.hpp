#pragma once

// What the game's thread gathers for the HTTP threads. None of it points into the game.

#include <entangle/explanation.hpp>
#include <entangle/statistics.hpp>
#include <entangle/traffic.hpp>

#include <glm/vec3.hpp>

#include <optional>

namespace entangle::inspector {

/// How the page names an entity.
struct Caption {
    entt::entity entity = entt::null;
    /// Invalid unless it is replicated.
    NetId id{};
    std::string archetype;
    /// Its first short string, which is most likely a name.
    std::string label;
};

struct Link {
    ClientId client{};
    /// The label of an entity that it looks from.
    std::string name;
    /// A client knows only `connection` of itself.
    SessionStatistics statistics;
};

/// Two readings of one meter.
struct Sample {
    Traffic before;
    Traffic after;
    Duration span{};
};

struct Rollback {
    /// Counts from 1.
    std::uint64_t number = 0;
    Caption caption;
    RollbackReport report;
};

struct Overview {
    /// Asked for: the client to itemise, or none for a sample of all.
    ClientId chosen{};

    Time now{};
    Tick tick{};
    std::uint32_t tick_rate = 0;
    std::vector<Link> links;

    // Of a server.
    std::optional<ServerStatistics> server;
    /// What was sampled since the last overview that asked for it.
    std::vector<Sample> samples;
    /// The chosen client's, since it was chosen.
    std::optional<Sample> chosen_sample;

    // Of a client.
    std::optional<PredictionStatistics> prediction;
    std::vector<Rollback> rollbacks;
};

/// An entity, as it stands with one client.
struct Sighting {
    Caption caption;
    std::optional<glm::vec3> position;
    Explanation explanation;
    /// It matches the search.
    bool found = false;
};

struct ComponentValues {
    std::string name;
    /// Who gets it and when, unless that is everyone and always.
    std::string_view note;
    std::vector<std::pair<std::string, std::string>> fields;
};

struct Detail {
    Sighting sighting;
    ClientId owner{};
    /// The explanation's `other`, if that is here.
    std::optional<Caption> cause;
    std::vector<ComponentValues> components;
};

struct Eye {
    glm::vec3 position{};
    float radius = 0;
};

/// One client's view of the world.
struct Chart {
    // Asked for.
    ClientId client{};
    std::string search;
    entt::entity selected = entt::null;

    /// False if the client has left.
    bool known = true;
    std::vector<Eye> eyes;
    std::vector<Sighting> sightings;
    /// Of all entities, though `sightings` holds only the nearest.
    std::size_t in_view = 0;
    std::size_t hidden = 0;
    std::size_t found = 0;
    std::optional<Detail> detail;
};

} // namespace entangle::inspector
