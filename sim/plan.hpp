#pragma once

#include "game/game.hpp"
#include "random.hpp"

#include <entangle/testing.hpp>

namespace sim {

/// The settings of one run, drawn from its seed.
struct Plan {
    std::uint64_t seed = 0;
    std::uint32_t tick_rate = 30;
    entangle::testing::HarnessSettings harness;
    entangle::ClientSettings client;

    /// The script spawns no more once there are this many entities.
    std::size_t max_entities = 0;
    std::size_t most_players = 0;
    /// The first players, who may drop out but are never kicked and never leave.
    std::size_t residents = 0;
    double operations_per_tick = 0;
    /// The chance that a kind of operation is used at all in this run. Leaving some kinds out lets
    /// the rest reach states that would otherwise be disturbed.
    double variety = 1;
    /// Scales every fault, from 0 to 1.
    double severity = 0;
    std::size_t least_budget = 128;
    bool fog = false;
    /// The chance that a listener acts, for each signal that the library causes.
    double meddling = 0;
    Prediction prediction = Prediction::as_sent;
    /// The longest round trip of a link without faults.
    Duration longest_path = std::chrono::milliseconds{40};
    std::uint32_t highest_frame_rate = 240;
    /// How long the oracle keeps the past. On a bad link, data can be under way for as long.
    Duration remembered = std::chrono::minutes{1};

    /// The script also edits collections, gives entities ranges and starts levels.
    bool is_rich = false;
    Intervals intervals = Intervals::off;

    /// The server runs `Patch::current`, and its players each of the three patches in turn. The
    /// script also saves the world, and loads it in each.
    bool is_patched = false;

    /// How many movers travel as one: in a `Group`, or else as the first player's own.
    std::size_t crowd = 0;
    bool crowd_is_owned = false;
    /// Whether the world stays in motion for a while after the links heal.
    bool cruises = false;
    /// If set, there are entities that nobody may see, and this seeds their values and no others.
    std::optional<std::uint64_t> hidden_seed;

    [[nodiscard]] entangle::Schema schema(Patch patch) const {
        return make_schema(tick_rate, prediction, intervals, is_patched ? patch : Patch::none);
    }
    [[nodiscard]] std::int64_t ticks_in(Duration span) const {
        return span * tick_rate / std::chrono::seconds{1};
    }
    [[nodiscard]] Duration span_of(std::int64_t ticks) const {
        return Duration{std::chrono::seconds{ticks}} / tick_rate;
    }
    [[nodiscard]] std::int64_t ticks_per_send() const { return harness.server.ticks_per_send; }
    /// How much longer than a tick a client may hold back what it has to send.
    [[nodiscard]] Duration client_hold() const {
        return span_of(std::min(client.ticks_per_send, tick_rate / 10) - 1);
    }
    /// Whether a client that predicts the entity gets all that the server steps it with.
    [[nodiscard]] bool is_predictable(ClientId by, ClientId owner) const {
        return prediction == Prediction::as_sent || owner == ClientId::none || owner == by;
    }
    /// How many ticks longer than others an entity of the archetype may wait for a send.
    [[nodiscard]] std::int64_t extra_wait(entangle::ArchetypeId archetype) const {
        const bool is_slow = intervals == Intervals::on &&
                             (archetype == Kind::statue || archetype == Kind::placeless);
        return is_slow ? (longest_interval - 1) * ticks_per_send() : 0;
    }
    [[nodiscard]] std::int64_t ticks_under_faults() const;
    /// The tick of the last send, at or before this one.
    [[nodiscard]] entangle::Tick last_send(entangle::Tick tick) const {
        return tick - (tick - harness.server.start_tick) % ticks_per_send();
    }
    [[nodiscard]] std::string describe() const;
};

/// Half of all plans are rich and a quarter patched, unless `plain`.
[[nodiscard]] Plan random_plan(std::uint64_t seed, bool plain = false);
[[nodiscard]] std::size_t random_budget(const Plan& plan, Random& random);

} // namespace sim
