#pragma once

#include "addons/inspector/inspected_world.hpp"

namespace entangle::inspector {

/// Fills in one client's chart, spread over as many updates as the registry needs. The chart keeps
/// the nearest entities of each kind: found by the search, in view, and hidden.
class ChartBuilder {
public:
    static constexpr std::size_t entities_per_update = 4096;
    static constexpr std::size_t max_found = 200;
    static constexpr std::size_t max_in_view = 1500;
    static constexpr std::size_t max_hidden = 500;

    ChartBuilder(InspectedWorld& world, Chart query) : chart{std::move(query)}, world_{world} {}

    /// On the game's thread: does one update's share of the work. Returns true once the chart is
    /// done.
    bool step();

    Chart chart;

private:
    /// Keeps the `count` nearest of the entities that it is offered.
    class Nearest {
    public:
        explicit Nearest(std::size_t count) : count_{count} {}

        void offer(entt::entity entity, float distance);
        /// Distances and entities, nearest first.
        [[nodiscard]] std::span<const std::pair<float, entt::entity>> sorted();

    private:
        void prune();

        std::size_t count_;
        /// At least `count_` entries are this near, so any further entity can be ignored.
        std::optional<float> bound_;
        std::vector<std::pair<float, entt::entity>> entries_;
    };

    enum class Phase : std::uint8_t { scope, registry, finish };

    /// Each of these two does one update's share, and returns true once its phase is done.
    bool read_scope();
    bool read_registry();
    void find_viewpoints();
    void consider(entt::entity entity);
    void finish();
    [[nodiscard]] EntityReport report_on(entt::entity entity) const;

    InspectedWorld& world_;
    EntityReader& reader_ = world_.reader();
    Phase phase_ = Phase::scope;
    std::size_t next_ = 0;
    /// Whether the client has each entity in view, by the entity's index in the registry.
    std::vector<bool> seen_;
    Nearest found_{max_found};
    Nearest in_view_{max_in_view};
    Nearest hidden_{max_hidden};
};

} // namespace entangle::inspector
