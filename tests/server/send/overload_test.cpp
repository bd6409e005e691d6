#include "support/match.hpp"

#include <map>
#include <random>

namespace entangle::test {
namespace {

/// A server's end on which each datagram takes time.
class CostlyEnd final : public Transport, TransportListener {
public:
    CostlyEnd(Transport& end, Time& now) : end_{&end}, now_{&now} {}

    void connect() override {}
    void poll(Time now, TransportListener& listener) override {
        listener_ = &listener;
        end_->poll(now, *this);
    }
    void send(PeerId peer, Bytes datagram) override {
        *now_ += send_cost;
        sent[peer].push_back(*now_);
        end_->send(peer, datagram);
    }
    void close(PeerId peer) override { end_->close(peer); }
    [[nodiscard]] std::size_t max_datagram() const override { return end_->max_datagram(); }

    Duration send_cost{};
    Duration receive_cost{};
    std::map<PeerId, std::vector<Time>> sent;

private:
    void connected(PeerId peer) override { listener_->connected(peer); }
    void received(PeerId peer, Bytes datagram) override {
        *now_ += receive_cost;
        listener_->received(peer, datagram);
    }
    void disconnected(PeerId peer, const Error& why) override {
        listener_->disconnected(peer, why);
    }

    Transport* end_;
    Time* now_;
    TransportListener* listener_ = nullptr;
};

/// A server at 60 Hz that sleeps until each tick, and whose work takes virtual time.
struct Overload : ::testing::Test {
    struct Rates {
        double ticks = 0;
        double updates = 0;
        /// Of the clients' sends a second.
        double least = 1e9;
        double most = 0;
        Duration longest_gap{};
    };

    void add_clients(std::size_t count) {
        for (; count > 0; --count) {
            clients.emplace_back(schema, *ends.emplace_back(network.client()));
        }
    }

    void remove_clients(std::size_t count) {
        for (; count > 0; --count) {
            ASSERT_TRUE(server.kick(clients.back().id(), "bye"));
            clients.pop_back();
        }
    }

    Rates play(Duration span) {
        end.sent.clear();
        const Time start = now;
        const Tick first = server.tick();
        Rates rates;
        for (; now < start + span; ++rates.updates) {
            const Time began = now;
            server.update(now, [&](Step&) { now += tick_cost; });
            for (const Event& event : server.events()) {
                EXPECT_NE(event.kind, On::interrupted);
            }
            now = std::max({now, server.next_tick_time(), began + frame()});
            for (; client_time <= now; client_time += tick_length) {
                for (testing::LoadClient& client : clients) {
                    client.update(client_time);
                }
            }
        }
        const double seconds = std::chrono::duration<double>{now - start}.count();
        rates.ticks = static_cast<double>(server.tick() - first) / seconds;
        rates.updates /= seconds;
        EXPECT_EQ(server.clients().size(), clients.size());
        for (const auto& [peer, times] : end.sent) {
            rates.least = std::min(rates.least, static_cast<double>(times.size()) / seconds);
            rates.most = std::max(rates.most, static_cast<double>(times.size()) / seconds);
            for (std::size_t index = 1; index < times.size(); ++index) {
                rates.longest_gap = std::max(rates.longest_gap, times[index] - times[index - 1]);
            }
        }
        return rates;
    }

    Time now{};
    Time client_time{};
    Duration tick_cost{};
    /// The least time from one update to the next.
    std::function<Duration()> frame = [] { return Duration{}; };
    Schema schema = game_schema();
    MemoryNetwork network;
    CostlyEnd end{network.server(), now};
    entt::registry registry;
    Server server{registry, schema, end};
    std::deque<std::unique_ptr<Transport>> ends;
    std::deque<testing::LoadClient> clients;
};

TEST_F(Overload, TooManyClientsAreServedInTurnAndAllIsNormalOnceTheyLeave) {
    // The core carries 16 clients.
    tick_cost = 2ms;
    end.send_cost = 600us;
    end.receive_cost = 300us;
    add_clients(12);
    play(1s);
    EXPECT_NEAR(play(1s).least, 60, 1);

    add_clients(12);
    play(2s);
    const Rates loaded = play(4s);
    EXPECT_NEAR(loaded.ticks, 60, 0.5);
    EXPECT_GT(loaded.updates, 58);
    EXPECT_GT(loaded.least, 30);
    EXPECT_LE(loaded.most - loaded.least, 0.5);
    EXPECT_LT(loaded.longest_gap, 4 * tick_length);
    EXPECT_EQ(server.statistics().ticks_skipped, 0U);
    EXPECT_GT(server.statistics().sends_skipped, 0U);

    remove_clients(12);
    play(1s);
    EXPECT_NEAR(play(1s).least, 60, 1);
}

TEST_F(Overload, EndsWithinTwoSecondsOfTheLoadEvenIfItWasHeavy) {
    add_clients(16);
    play(1s);
    tick_cost = 6ms;
    end.send_cost = 3ms;
    end.receive_cost = 400us;
    play(5s);
    const Rates loaded = play(4s);
    EXPECT_NEAR(loaded.ticks, 60, 0.5);
    EXPECT_GT(loaded.updates, 55);
    EXPECT_GT(loaded.least, 8);
    EXPECT_LE(loaded.most - loaded.least, 0.5);

    end.send_cost = end.receive_cost = {};
    play(2s);
    EXPECT_NEAR(play(1s).least, 60, 1);
}

TEST_F(Overload, AGameThatUpdatesSeldomGetsASendInNearlyEveryUpdate) {
    end.send_cost = 200us;
    add_clients(6);
    std::mt19937 random{1};
    const std::function<Duration()> frames[] = {[] { return 2 * tick_length; }, [] { return 20ms; },
                                                [&] { return 10ms + random() % 40 * 1ms; },
                                                [&] { return 16ms + random() % 4 * 1ms; }};
    play(1s);
    for (const std::function<Duration()>& each : frames) {
        frame = each;
        const Rates rates = play(6s);
        EXPECT_NEAR(rates.ticks, 60, 1);
        EXPECT_GT(rates.least, 0.9 * rates.updates);
        EXPECT_LT(rates.most, 1.01 * rates.updates);
    }
}

TEST_F(Overload, SlowSystemsDoNotSilenceTheServer) {
    end.send_cost = 200us;
    add_clients(6);
    play(1s);
    tick_cost = 20ms;
    play(5s);
    const Rates rates = play(20s);
    EXPECT_GT(rates.least, 0.9 * rates.updates);
}

TEST(LateUpdate, SendsOnceWithinOneBudgetAndKeepsEverySnapshot) {
    Match match{{.budget = 300}};
    const std::vector<entt::entity> crates = match.crates(200);
    const Guest& guest = match.join();
    match.systems = [&](Step&) {
        for (const entt::entity crate : crates) {
            match.health(crate) = match.health(crate) * 31 % 10'007 + 1;
        }
    };
    match.run(30);
    const ConnectionStatistics before = match.statistics(guest).connection;
    const Tick tick = match.server.tick();
    match.advance(135ms);
    const ConnectionStatistics after = match.statistics(guest).connection;
    EXPECT_EQ(match.server.tick() - tick, 8);
    EXPECT_EQ(after.datagrams_sent - before.datagrams_sent, 1U);
    EXPECT_LE(after.bytes_sent - before.bytes_sent, 300U);
    EXPECT_EQ(guest.client.server_tick(), match.server.tick());
    match.systems = {};
    EXPECT_TRUE(match.catch_up());
}

TEST(LateUpdate, OnlyASteadilySlowServerGetsMoreBytesForEachSend) {
    Match match;
    const Guest& guest = match.join();
    match.run(30);
    const std::size_t usual = match.statistics(guest).connection.budget;
    match.advance(135ms);
    EXPECT_EQ(match.statistics(guest).connection.budget, usual);
    for (int update = 0; update < 60; ++update) {
        match.advance(50ms);
    }
    EXPECT_GT(match.statistics(guest).connection.budget, usual * 5 / 2);
}

TEST(RareSends, InterruptNobodyAndLeaveInputsAndAcknowledgementsWorking) {
    Match match{{.ticks_per_send = 360}};
    const Guest& guest = match.connect(LinkFaults::symmetric(50ms));
    match.run(30);
    const entt::entity pawn =
        make(match.server, Kind::pawn, Owner{guest.id()}, Viewpoint{guest.id(), 100});
    match.run(720);
    ASSERT_EQ(guest.client.state(), ClientState::playing);
    guest.drive(pawn, {.run = 1});
    ASSERT_TRUE(guest.client.send(Chat{{1, noise(30'000)}}));
    match.run(20);

    // The input clock must hear of this well before the next snapshot.
    guest.uplink().delay += 100ms;
    match.run(150);
    const InputStatistics before = match.statistics(guest).inputs;
    match.run(120);
    EXPECT_NEAR(static_cast<double>(match.statistics(guest).inputs.applied - before.applied), 120,
                2);
    EXPECT_THAT(match.events.kinds(), ElementsAre(On::joined, On::message));
    EXPECT_EQ(guest.events.count(On::interrupted), 0U);
}

} // namespace
} // namespace entangle::test
