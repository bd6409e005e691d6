#pragma once

#include "scene/model.hpp"

namespace bench {

// Compares clients with the truth. Distances and rounding are worked out here, not by the library.

/// How many values were checked, and how many were wrong.
struct Tally {
    std::uint64_t values_checked = 0;
    std::uint64_t mismatches = 0;
    std::string first_mismatch;
};

/// Checks that the client has the present state of every entity within its radius, and no entity
/// beyond 1.1 radii.
void check_view(const Truth& truth, Sight sight, const entangle::Client& client, Tally& tally);

/// Checks clients on a budget, which may lag: each entity that they hold must be as it was at its
/// `confirmed_tick`. Every entity must change in every tick, so that an old tick means a wait.
class LagCheck {
public:
    /// Call it after each of the server's ticks.
    void record(entangle::Tick tick, const Truth& truth);
    /// `index` tells the clients apart.
    void check(std::size_t index, const Truth& truth, Sight sight, const entangle::Client& client,
               Tally& tally);

    /// The most ticks that an entity inside a radius went without an update, or without arriving.
    [[nodiscard]] std::int64_t longest_wait() const { return longest_wait_; }

private:
    static constexpr std::size_t ticks_kept = 64;

    [[nodiscard]] const std::vector<State>* states_at(entangle::Tick tick) const;

    entangle::Tick now_{};
    std::vector<std::vector<State>> history_{ticks_kept};
    /// For each client and entity, the ticks that the entity has been inside the radius but absent.
    std::vector<std::vector<std::int32_t>> absences_;
    std::int64_t longest_wait_ = 0;
};

} // namespace bench
