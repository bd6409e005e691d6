#pragma once

#include "scene/shots.hpp"

namespace bench {

// Compares clients with the truth. Distances and rounding are worked out here, not by the library.

/// How many values were checked, and how many were wrong.
struct Tally {
    std::uint64_t values_checked = 0;
    std::uint64_t mismatches = 0;
    std::string first_mismatch;

    void fail(const entangle::Client& client, std::string_view what);
};

/// Whether `shown` is the multiple of `step` nearest to `exact`, give or take whole turns of
/// `steps_per_turn`. Where a float cannot tell which of two is nearer, either will do.
bool is_rounded(double shown, double exact, double step, double steps_per_turn = unlimited);

/// Checks that the client has the present state of every entity within its radius, and no entity
/// beyond 1.1 radii.
void check_view(const Truth& truth, Sight sight, const entangle::Client& client, Tally& tally);

/// Checks clients on a budget or a link, which may lag: each entity that they hold must be as it
/// was at its `confirmed_tick`. Every entity must change in every tick, so that an old tick means a
/// wait. None may be held for a second beyond 1.1 radii.
class LagCheck {
public:
    /// Call it after each of the server's ticks.
    void record(entangle::Tick tick, const Truth& truth);
    /// `index` tells the clients apart.
    void check(std::size_t index, const Truth& truth, Sight sight, const entangle::Client& client,
               Tally& tally);

    /// The most ticks that an entity inside a radius went without an update, or without arriving.
    [[nodiscard]] std::int64_t longest_wait() const { return longest_wait_; }
    void forget_waits() { longest_wait_ = 0; }
    /// Null unless the tick is among the last 64.
    [[nodiscard]] const std::vector<State>* states_at(entangle::Tick tick) const;

private:
    static constexpr std::size_t ticks_kept = 64;

    entangle::Tick now_{};
    std::vector<std::vector<State>> history_{ticks_kept};
    /// For each client and entity, the last tick at which it was rightly held, or rightly absent.
    std::vector<std::vector<entangle::Tick>> last_right_;
    std::int64_t longest_wait_ = 0;
};

/// Checks that each shot that a client holds is as it was at its `confirmed_tick`, and was in
/// range then, and that none lingers a second after its end.
class ShotCheck {
public:
    /// `sight` is where the client looked from at its `server_tick`.
    void check(const Shots& shots, Sight sight, const entangle::Client& client, Tally& tally);

    /// Of the shots within a radius at a client's `server_tick`, the share that it lacked.
    [[nodiscard]] double missing_ratio() const { return ratio(missing_, inside_); }

private:
    std::uint64_t inside_ = 0;
    std::uint64_t missing_ = 0;
};

} // namespace bench
