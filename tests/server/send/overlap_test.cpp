#include "support/match.hpp"

#include <random>
#include <thread>

namespace entangle::test {
namespace {

/// Holds each send back until the next step, as if the server could not keep up.
class LateExecutor final : public Executor {
public:
    /// When the send runs: as that step begins, once it has to, or on a thread beside the step.
    enum class When : std::uint8_t { before, after, beside };

    explicit LateExecutor(When when) : when_{when} {}

    [[nodiscard]] std::size_t concurrency() const override { return 1; }
    void run(Job& job, std::size_t parts) override {
        for (std::size_t part = 0; part < parts; ++part) {
            job.run(part);
        }
    }
    void start_job(Job& job) override { held_ = &job; }
    void finish_job(Job& /*job*/) override {
        if (thread_.joinable()) {
            thread_.join();
        } else if (held_ != nullptr) {
            std::exchange(held_, nullptr)->run(0);
        }
    }

    void step_begins() {
        if (held_ != nullptr && when_ == When::before) {
            std::exchange(held_, nullptr)->run(0);
        } else if (held_ != nullptr && when_ == When::beside) {
            thread_ = std::thread{[job = std::exchange(held_, nullptr)] { job->run(0); }};
        }
    }
    [[nodiscard]] bool is_holding() const { return held_ != nullptr; }

private:
    When when_;
    Job* held_ = nullptr;
    std::thread thread_;
};

/// As `Match::run`, which would finish each send at once.
void run_overlapped(Match& match, int ticks = 1) {
    for (; ticks > 0; --ticks) {
        match.server_frozen = true;
        match.run();
        match.server_frozen = false;
        match.server.update(match.now(), match.systems);
    }
}

/// What each client receives of a game whose steps spawn, despawn, refer, rewind and send.
std::vector<std::vector<std::byte>> traffic_with_sends_run(LateExecutor::When when) {
    std::vector<std::vector<std::byte>> traffic(6);
    LateExecutor executor{when};
    Match match{{.executor = &executor, .overlap_sends = true}};
    std::vector<entt::entity> pawns;
    std::deque<TrafficMeter> meters;
    for (std::size_t index = 0; index < traffic.size(); ++index) {
        const Guest& guest = match.join(LinkFaults::symmetric(20ms * index, 0.05));
        match.camera(guest, static_cast<float>(index) * 30, 60);
        pawns.push_back(make(match.server, Kind::pawn, Owner{guest.id()}, Position{}, Velocity{}));
        EXPECT_TRUE(match.server.set_budget(guest.id(), index % 3 == 0 ? 200 : 0));
        meters.push_back(*match.server.measure(guest.id()));
        guest.downlink().script = [&bytes = traffic[index]](Time, Bytes datagram) {
            bytes.insert(bytes.end(), datagram.begin(), datagram.end());
            return Duration{};
        };
    }

    std::mt19937 random{1};
    std::size_t overlapped = 0;
    match.systems = [&](Step& step) {
        executor.step_begins();
        const auto movers = step.view<Target>();
        const std::vector<entt::entity> all{movers.begin(), movers.end()};
        const auto any = [&] { return all.empty() ? nobody : all[random() % all.size()]; };
        for (int count = 0; count < 3; ++count) {
            const Position place{{static_cast<float>(random() % 200), 0, 0}};
            EXPECT_TRUE(step.spawn(Kind::mover, place, Velocity{{9, 0, 0}}, Target{any()}));
        }
        if (all.size() > 20) {
            step.despawn(any());
            movers.get<Target>(any()).entity = any();
            EXPECT_TRUE(match.server.send(Recipients::observers_of(any()), Chat{{1, "", any()}}));
            static_cast<void>(step.as_seen_by<Position>(pawns[0], any()));
        }
        static_cast<void>(meters.front().read());
        play(step);
        overlapped += executor.is_holding() ? 1U : 0U;
    };
    run_overlapped(match, 120);
    EXPECT_EQ(overlapped, when == LateExecutor::When::after ? 119U : 0U);

    match.systems = [](Step&) {};
    match.run(120);
    EXPECT_TRUE(match.catch_up());
    return traffic;
}

TEST(Overlap, WhatAStepDoesOnItsThreadDoesNotChangeTheSendBesideIt) {
    const auto before = traffic_with_sends_run(LateExecutor::When::before);
    EXPECT_GT(before.back().size(), 5000U);
    EXPECT_TRUE(traffic_with_sends_run(LateExecutor::When::after) == before);
    EXPECT_TRUE(traffic_with_sends_run(LateExecutor::When::beside) == before);
}

class Overlapped : public ::testing::Test {
protected:
    LateExecutor executor{LateExecutor::When::after};
    Match match{
        {.limits = {.max_queued_bytes = 2000}, .executor = &executor, .overlap_sends = true}};
    const Guest& guest = match.join();
};

TEST_F(Overlapped, CallsThatNeedTheSendWaitForIt) {
    const std::vector<std::function<void()>> calls{
        [&] { match.server.finish_send(); },
        [&] { static_cast<void>(match.server.statistics()); },
        [&] { EXPECT_TRUE(match.server.statistics(guest.id())); },
        [&] { EXPECT_TRUE(match.server.set_budget(guest.id(), 500)); },
        [&] { EXPECT_TRUE(match.server.join_room(guest.id(), RoomId{1})); },
        [&] { EXPECT_TRUE(match.server.leave_room(guest.id(), RoomId{1})); },
        [&] { EXPECT_TRUE(match.server.start_level(guest.id())); },
        [&] { EXPECT_TRUE(match.server.measure(guest.id())); },
        [&] { EXPECT_FALSE(match.server.admit(guest.id())); },
        [&] { EXPECT_FALSE(match.server.refuse(guest.id(), "")); },
        [&] { static_cast<void>(match.server.explain(guest.id(), nobody)); },
        [&] { match.server.reconsider(nobody); },
        [&] { EXPECT_TRUE(match.server.reconsider(guest.id())); },
        [&] { EXPECT_TRUE(match.server.kick(guest.id(), "bye", 10s)); },
        [&] { match.server.stop(); }};
    for (const std::function<void()>& call : calls) {
        run_overlapped(match);
        ASSERT_TRUE(executor.is_holding());
        call();
        EXPECT_FALSE(executor.is_holding());
    }
}

TEST_F(Overlapped, TheHarnessPlaysItsClientsOnlyAfterTheSend) {
    match.after_update = [&] { EXPECT_FALSE(executor.is_holding()); };
    match.run(3);
}

TEST_F(Overlapped, AMessageWaitsForTheSendOnlyIfTheQueueSeemsFull) {
    run_overlapped(match);
    const Chat chat{{1, noise(900)}};
    EXPECT_TRUE(match.server.send(guest.id(), chat));
    EXPECT_TRUE(match.server.send(guest.id(), chat));
    EXPECT_TRUE(executor.is_holding());
    EXPECT_FALSE(match.server.send(guest.id(), chat));
    EXPECT_FALSE(executor.is_holding());
}

TEST_F(Overlapped, APatientKickEndsThoughASendIsAlwaysUnderWay) {
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{1}}));
    ASSERT_TRUE(match.server.kick(guest.id(), "bye", 10s));
    run_overlapped(match, 30);
    EXPECT_TRUE(match.server.clients().empty());
}

} // namespace
} // namespace entangle::test
