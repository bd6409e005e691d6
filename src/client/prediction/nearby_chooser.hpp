#pragma once

#include "client/prediction/comparer.hpp"

namespace entangle::client {

/// Chooses the entities that a client predicts for their archetype's `predicted_within`.
class NearbyChooser {
public:
    NearbyChooser(const world::EntityTable& entities, world::Warnings& warnings, Replica& replica,
                  const Presenter& presenter, const InputSender& inputs,
                  ClientSimulation& simulation, Comparer& comparer,
                  const SmoothingSettings& settings);

    /// Sets each mirror's `is_nearby`, and returns the entities for which that has changed.
    std::span<const entt::entity> choose(double view_tick);
    /// The server sends a predicted entity in every snapshot. This withdraws that request while a
    /// nearby one rests, so that it costs no bytes, and renews it once either side has moved it.
    /// The renewal travels with the input that caused the move, so it is in time.
    void lapse_resting();

private:
    struct Candidate {
        /// The distance to the nearest centre, less a bonus for an entity that is chosen already.
        float rank = 0;
        NetId id{};
        Mirror* mirror = nullptr;
    };

    void find_centres();
    void add_candidates(const schema::Archetype& archetype, double view_tick);
    [[nodiscard]] float distance_to_centres(const std::byte* position) const;
    void set_nearby(Mirror& mirror, bool is_nearby);
    [[nodiscard]] const schema::Type& position_type() const {
        return entities_->catalog().components[entities_->catalog().position->component];
    }

    const world::EntityTable* entities_;
    world::Warnings* warnings_;
    Replica* replica_;
    const Presenter* presenter_;
    const InputSender* inputs_;
    ClientSimulation* simulation_;
    Comparer* comparer_;
    const SmoothingSettings* settings_;
    /// The indices of the archetypes that have a `predicted_within`.
    std::vector<std::uint32_t> archetypes_;
    world::Objects confirmed_;
    /// The positions of the client's own entities, from which distances are measured.
    std::vector<glm::vec3> centres_;
    std::vector<Candidate> candidates_;
    std::vector<entt::entity> changed_;
};

} // namespace entangle::client
