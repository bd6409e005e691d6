#pragma once

#include "meter.hpp"
#include "scene/model.hpp"

#include <entangle/testing.hpp>

#include <deque>
#include <map>
#include <unordered_map>

namespace bench::costs {

// A game with one of each kind of data.

struct Name {
    std::string text;
};
struct Target {
    entt::entity entity = entt::null;
};
struct Slot {
    std::uint16_t item = 0;
    std::uint8_t count = 0;
    std::uint16_t wear = 0;
};
struct Bag {
    std::vector<Slot> slots;
};
struct Ledger {
    std::unordered_map<std::uint32_t, std::int32_t> amounts;
};
struct Crew {
    std::vector<entt::entity> members;
};
struct Voxels {
    std::array<std::uint8_t, std::size_t{32} * 32 * 32> cells{};
};
struct Fuel {
    std::uint8_t litres = 0;
};
struct Pose {
    glm::vec3 position{};
    glm::vec3 velocity{};
};
struct Letter {
    std::string text;
    entt::entity about = entt::null;
};

enum class Kind : std::uint8_t {
    body = 1,
    item,   ///< Has no position.
    statue, ///< Freezes out of view.
    herd,   ///< Is sent less often with distance.
    unit,   ///< Is predicted by its owner.
    prop,   ///< May be predicted by any client.
};

/// The processor time of some updates, in milliseconds, and what the server sent in them.
struct Cost {
    double server = 0;
    double client = 0;
    double bytes = 0;
};

/// What the processor's caches hold as a measurement starts. Warm ones would hold a small world and
/// not a large one, so that even a plain scan of ten times the memory can take twenty times as
/// long.
enum class Caches : std::uint8_t { warm, cold };

/// A server of that game and its clients, in virtual time.
class Rig {
public:
    explicit Rig(entangle::ServerSettings settings = {}, std::uint32_t tick_rate = scene_rate);

    /// Adds clients that decode nothing, and returns once all have joined.
    std::vector<entangle::ClientId> join(std::size_t count, Cost* cost = nullptr);
    /// Adds the one client that keeps and presents a world, whose time is measured.
    entangle::Client& join_fully(entangle::ClientSettings settings = {},
                                 entangle::LinkFaults faults = {});

    template <typename... Components>
    entt::entity make(Kind kind, const Components&... components) {
        return must(server.spawn_now(kind, components...));
    }
    entt::entity look(entangle::ClientId client, glm::vec3 from, float radius);

    /// The sum over the ticks. `before_each` is not timed.
    Cost run(std::size_t ticks, const std::function<void()>& before_each = {});
    /// The same, for ticks that are not measured.
    void settle(std::size_t ticks, const std::function<void()>& before_each = {});
    /// The median tick, once the world has settled.
    Cost steady(const std::function<void()>& before_each = {});
    /// Runs until the full client has all that it may see.
    Cost catch_up();

    Caches caches = Caches::cold;
    /// Runs in each of the server's ticks.
    std::function<void(entangle::Step&)> systems = [](entangle::Step&) {};

private:
    struct FullClient {
        FullClient(const entangle::Schema& schema, std::unique_ptr<entangle::Transport> given,
                   entangle::ClientSettings settings, entangle::LinkFaults faults)
            : end{std::move(given)},
              link{*end, std::move(faults)},
              client{registry, schema, link, std::move(settings)} {}

        std::unique_ptr<entangle::Transport> end;
        entangle::FaultyTransport link;
        entt::registry registry;
        entangle::Client client;
    };

    Cost tick();

    entangle::Schema schema_;
    entangle::MemoryNetwork network_;
    Time now_{};

public:
    entt::registry registry;
    entangle::Server server;

private:
    std::vector<std::unique_ptr<entangle::Transport>> ends_;
    std::vector<entangle::testing::LoadClient> load_clients_;
    std::optional<FullClient> full_;
};

/// The processor time of a call, in milliseconds.
double time_of(const std::function<void()>& work, Caches caches = Caches::cold);

/// A place in a square of this side.
glm::vec3 scatter(Random& random, double side);
Slot random_slot(Random& random);
Bag random_bag(Random& random, std::size_t slots);
/// Air above, and below it stone with one ore in fifty.
void fill_with_ground(Voxels& voxels, Random& random);

} // namespace bench::costs
