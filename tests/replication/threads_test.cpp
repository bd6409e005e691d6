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
        most_parts = std::max(most_parts, parts);
        std::vector<std::jthread> workers;
        workers.reserve(parts);
        for (std::size_t part = parts; part-- > 0;) {
            workers.emplace_back([&job, part] { job.run(part); });
        }
    }

    std::size_t most_parts = 0;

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
    for (std::size_t seat = 0; seat < traffic.size(); ++seat) {
        const Guest& guest = match.join(LinkFaults::symmetric(20ms * (seat % 4), 0.05));
        match.camera(guest, static_cast<float>(seat) * 30, 60);
        EXPECT_TRUE(match.server.set_budget(guest.id(), seat % 3 == 0 ? 200 : 0));
        guest.downlink().script = [&bytes = traffic[seat]](Time, Bytes datagram) {
            bytes.insert(bytes.end(), datagram.begin(), datagram.end());
            return Time{};
        };
    }
    while (movers.size() < 400) {
        add_mover();
    }
    for (int tick = 0; tick < 90; ++tick) {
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
        EXPECT_GT(executor.most_parts, 1U);
    }
}

} // namespace
} // namespace entangle::test
