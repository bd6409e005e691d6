#include "support/match.hpp"

#include <atomic>
#include <random>
#include <thread>

namespace entangle::test {
namespace {

class ThreadPerPart final : public Executor {
public:
    explicit ThreadPerPart(std::size_t threads) : threads_{threads} {}

    [[nodiscard]] std::size_t concurrency() const override { return threads_; }

    void run(Job& job, std::size_t parts) override {
        ++jobs;
        std::vector<std::thread> workers;
        workers.reserve(parts);
        for (std::size_t part = parts; part-- > 0;) {
            workers.emplace_back([&job, part] { job.run(part); });
        }
        std::ranges::for_each(workers, &std::thread::join);
    }

    std::size_t jobs = 0;
    std::size_t most_in_a_tick = 0;

private:
    std::size_t threads_;
};

/// What each client of a busy match receives after its handshake.
std::vector<std::vector<std::byte>> traffic_under(Executor* executor) {
    std::vector<std::vector<std::byte>> traffic(12);
    Match match{{.executor = executor}};
    std::mt19937 random{1};
    std::vector<entt::entity> movers;
    const auto add_mover = [&] {
        movers.push_back(match.place(static_cast<float>(random() % 400)));
        match.set_speed(movers.back(), static_cast<float>(random() % 60) - 30);
        match.registry.emplace<Target>(movers.back(), movers[random() % movers.size()]);
    };
    for (std::size_t index = 0; index < traffic.size(); ++index) {
        const Guest& guest = match.join(LinkFaults::symmetric(20ms * (index % 4), 0.05));
        match.camera(guest, static_cast<float>(index) * 30, 60);
        EXPECT_TRUE(match.server.set_budget(guest.id(), index % 3 == 0 ? 200 : 0));
        guest.downlink().script = [&bytes = traffic[index]](Time, Bytes datagram) {
            bytes.insert(bytes.end(), datagram.begin(), datagram.end());
            return Duration{};
        };
    }
    while (movers.size() < 400) {
        add_mover();
    }
    for (int tick = 0; tick < 120; ++tick) {
        add_mover();
        EXPECT_TRUE(match.server.send(Recipients::observers_of(movers.back()), Chat{{tick}}));
        match.server.despawn(movers[static_cast<std::size_t>(tick)]);
        match.run();
    }
    return traffic;
}

TEST(Threads, TheBytesSentDoNotDependOnTheirNumber) {
    const auto alone = traffic_under(nullptr);
    EXPECT_GT(alone.front().size(), 5000U);
    for (const std::size_t threads : {2U, 5U}) {
        ThreadPerPart executor{threads};
        EXPECT_TRUE(traffic_under(&executor) == alone) << threads;
        EXPECT_GT(executor.jobs, 0U);
    }
}

/// The same where all see all, so that a thread gives one client's list of records to the next.
std::vector<std::vector<std::byte>> traffic_of_spectators(Executor* executor) {
    std::vector<std::vector<std::byte>> traffic(8);
    Match match{{.executor = executor}};
    std::vector<entt::entity> movers(600);
    std::ranges::generate(movers, [&] { return match.place(0); });
    std::vector<ClientId> clients;
    for (std::vector<std::byte>& bytes : traffic) {
        const Guest& guest = match.join(LinkFaults::symmetric(0ms, clients.size() == 5 ? 0.1 : 0));
        clients.push_back(guest.id());
        match.camera(guest, 0, 1e6F);
        guest.downlink().script = [&bytes](Time, Bytes datagram) {
            bytes.insert(bytes.end(), datagram.begin(), datagram.end());
            return Duration{};
        };
    }
    std::mt19937 random{3};
    for (std::size_t tick = 0; tick < 150; ++tick) {
        for (const entt::entity mover : movers) {
            match.x(mover) += static_cast<float>(random() % 1000) / 100;
        }
        EXPECT_TRUE(match.server.set_budget(clients[3], tick < 100 ? 0 : 4000 - 25 * tick));
        EXPECT_TRUE(match.server.send(clients[tick % 8], Chat{{1}}));
        match.run();
    }
    return traffic;
}

TEST(Threads, NorDoTheyWhereAllSeeAll) {
    ThreadPerPart one_for_each_client{8};
    const auto alone = traffic_of_spectators(nullptr);
    EXPECT_GT(alone.back().size(), 100'000U);
    EXPECT_TRUE(traffic_of_spectators(&one_for_each_client) == alone);
}

/// The same for a world so large that capture, sweeps and shared records are split too.
std::vector<std::vector<std::byte>> traffic_of_a_large_world(ThreadPerPart* executor) {
    constexpr std::size_t ticks = 40;
    std::vector<std::vector<std::byte>> traffic(4);
    Match match{{.executor = executor}};
    std::mt19937 random{2};
    std::vector<entt::entity> cameras;
    for (std::vector<std::byte>& bytes : traffic) {
        const Guest& guest = match.join();
        for (int count = 0; count < 20; ++count) {
            cameras.push_back(match.camera(guest, static_cast<float>(random() % 600), 12));
        }
        guest.downlink().script = [&bytes](Time, Bytes datagram) {
            bytes.insert(bytes.end(), datagram.begin(), datagram.end());
            return Duration{};
        };
    }
    std::vector<entt::entity> movers(4200);
    for (std::size_t index = 0; index < movers.size(); ++index) {
        movers[index] = match.place(static_cast<float>(random() % 600));
        match.set_speed(movers[index], index % 4 == 0 ? 20 : 0);
    }
    for (std::size_t tick = 0; tick < ticks; ++tick) {
        for (const entt::entity camera : cameras) {
            match.x(camera) += 0.5F;
        }
        const std::size_t jobs_before = executor != nullptr ? executor->jobs : 0;
        match.run();
        if (executor != nullptr) {
            executor->most_in_a_tick =
                std::max(executor->most_in_a_tick, executor->jobs - jobs_before);
        }
    }
    return traffic;
}

TEST(Threads, NorDoTheyWhenEveryStageIsSplit) {
    ThreadPerPart executor{2};
    EXPECT_TRUE(traffic_of_a_large_world(&executor) == traffic_of_a_large_world(nullptr));
    // Three storages, the sweeps, the shared records and the packets.
    EXPECT_EQ(executor.most_in_a_tick, 6U);
}

// Under ThreadSanitizer, this fails if a writer takes memory from the pool that all scopes share.
TEST(Threads, StartLongerIntervalsForManyClientsAtOnce) {
    ThreadPerPart executor{4};
    Match match{{.executor = &executor}, game_schema([](SchemaBuilder& types) {
                    types.archetype(Kind::extra, "Deer").updates<Position>().send_interval(3, 100);
                })};
    while (match.players.size() < 4) {
        match.camera(match.join(), 0, 1000);
    }
    const entt::entity deer = match.place(0, Kind::extra);
    ASSERT_TRUE(match.catch_up());
    for (int tick = 0; tick < 30; ++tick) {
        match.x(deer) = static_cast<float>(200 + tick);
        match.run();
    }
    EXPECT_TRUE(match.catch_up());
}

TEST(Threads, NeverRunTheGamesSerializerEvenForAMeter) {
    struct Packed {
        std::byte value{};
    };
    std::atomic<int> elsewhere = 0;
    const auto note_thread = [&, own = std::this_thread::get_id()] {
        elsewhere += std::this_thread::get_id() != own ? 1 : 0;
    };
    ThreadPerPart executor{4};
    Match match{{.executor = &executor}, game_schema([&](SchemaBuilder& types) {
                    types.component<Packed>(100, "Packed")
                        .serializer(
                            1, 1,
                            [&](const Packed& packed, std::vector<std::byte>& out) {
                                note_thread();
                                out.push_back(packed.value);
                            },
                            [&](Packed& packed, Bytes in) {
                                note_thread();
                                packed.value = in[0];
                                return true;
                            });
                    types.archetype(Kind::extra, "Box").updates<Packed>();
                })};
    std::deque<TrafficMeter> meters;
    for (int count = 0; count < 40; ++count) {
        meters.push_back(*match.server.measure(match.join().id()));
    }
    make(match.server, Kind::extra, Packed{std::byte{7}});
    ASSERT_TRUE(match.catch_up());
    EXPECT_GT(executor.jobs, 0U);
    EXPECT_EQ(elsewhere, 0);
}

} // namespace
} // namespace entangle::test
