// entangle::tbb. This file also shows that the main header is all that a game needs.
#include "../support/check.hpp"

#include <entangle/entangle.hpp>
#include <entangle/link.hpp>
#include <entangle/tbb.hpp>

#include <algorithm>
#include <array>
#include <atomic>

namespace released {
namespace {

struct Tally final : Executor::Job {
    void run(std::size_t part) override { ++runs.at(part); }

    std::array<std::atomic<int>, 100> runs{};
};

TEST(the_ready_executor_runs_each_part_once) {
    TbbExecutor executor;
    Tally tally;
    executor.run(tally, tally.runs.size());
    CHECK(std::ranges::all_of(tally.runs, [](const std::atomic<int>& runs) { return runs == 1; }));
    CHECK(executor.concurrency() >= 1);
    CHECK(TbbExecutor{TbbSettings{.threads = 1}}.concurrency() == 1);
}

TEST(a_server_sends_on_the_ready_executor) {
    SchemaBuilder types;
    types.archetype(1, "Thing");
    const Schema schema = types.build().value();
    MemoryNetwork network;
    const std::unique_ptr<Transport> end = network.client();
    TbbExecutor executor{{.threads = 2}};
    entt::registry world;
    entt::registry view;
    Server server{world, schema, network.server(), {.executor = &executor}};
    Client client{view, schema, *end};
    for (int frame = 0; frame < 120; ++frame) {
        const Time now{from_seconds(frame / 60.0)};
        server.update(now, [](Step& step) { CHECK(step.tick() > Tick{10} || step.spawn(1)); });
        client.update(now);
    }
    CHECK(client.entities(1).size() == 10);
}

} // namespace
} // namespace released
