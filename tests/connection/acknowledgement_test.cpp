#include "connection/connection.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>

namespace entangle::connection {
namespace {

using namespace std::chrono_literals;

/// Packets that flow one way, with the smallest datagrams, and acknowledgements that flow back.
struct AckedStream {
    /// The steps that a packet takes, or nothing if it is lost.
    using Path = std::function<std::optional<int>()>;
    static constexpr Duration step_length = 10ms;

    struct Side {
        Connection connection{{step_length, {}, {{1000, "message"}, {1000, "buffer"}}}};
        std::multimap<int, std::vector<std::byte>> coming;
    };

    void send(Side& from, Side& to, const Path& path) {
        wire::BitWriter out;
        from.connection.begin_packet(out, now());
        from.connection.outbox().write(out, 0, from.connection.next_sequence(), now());
        from.connection.end_packet(out.bytes().size(), now());
        longest = std::max(longest, out.bytes().size());
        if (const std::optional<int> steps = path()) {
            to.coming.emplace(step + *steps, std::vector(out.bytes().begin(), out.bytes().end()));
        }
    }

    void receive(Side& side) {
        while (!side.coming.empty() && side.coming.begin()->first <= step) {
            const auto entry = side.coming.extract(side.coming.begin());
            wire::BitReader in{entry.mapped()};
            const auto arrival = side.connection.open(in);
            if (arrival && side.connection.accept(*arrival, entry.mapped(), 0, now()) &&
                &side == &receiver) {
                accepted.at(static_cast<std::size_t>(arrival->sequence - 1)) = true;
            }
        }
    }

    void run(int steps, int packets_per_step) {
        for (; steps > 0; --steps, ++step) {
            for (int count = 0; count < packets_per_step; ++count) {
                accepted.push_back(false);
                send(sender, receiver, there);
            }
            receive(receiver);
            do {
                receiver.connection.acknowledge_soon();
                send(receiver, sender, back);
            } while (receiver.connection.owes_acknowledgement());
            receive(sender);
            sender.connection.take_outcomes([&](bool arrived) { reported.push_back(arrived); });
            receiver.connection.take_outcomes([](bool) {});
        }
    }

    Path lossy(int steps, unsigned percent, unsigned jitter = 0) {
        return [this, steps, percent, jitter] {
            const int taken = steps + static_cast<int>(random() % (jitter + 1));
            return random() % 100 < percent ? std::nullopt : std::optional{taken};
        };
    }

    void expect_exact() const {
        EXPECT_TRUE(std::equal(reported.begin(), reported.end(), accepted.begin()));
        EXPECT_EQ(sender.connection.statistics().datagrams_malformed, 0U);
        EXPECT_EQ(receiver.connection.statistics().datagrams_malformed, 0U);
        EXPECT_LE(longest, min_budget / 3 + 1);
    }

    [[nodiscard]] Time now() const { return Time{step * step_length}; }

    Side sender;
    Side receiver;
    Path there;
    Path back;
    std::minstd_rand random{3};
    int step = 0;
    std::size_t longest = 0;
    std::vector<bool> accepted;
    std::vector<bool> reported;
};

TEST(Acknowledgements, KeepUpWithAnyLossOnALongTrip) {
    constexpr int trip = 100;
    for (const int packets : {1, 30}) {
        for (const unsigned percent : {5U, 20U, 50U}) {
            AckedStream stream;
            stream.there = stream.lossy(trip / 2, percent);
            stream.back = stream.lossy(trip / 2, percent);
            stream.run(5 * trip, packets);
            stream.expect_exact();
            EXPECT_LT(stream.sender.connection.in_flight(),
                      (percent < 50 ? 1.3 : 3) * trip * packets)
                << packets << " packets a send, " << percent << "% lost";
        }
    }
}

TEST(Acknowledgements, CatchUpAfterManyWereLostInARow) {
    AckedStream stream;
    stream.there = stream.lossy(25, 20);
    stream.back = stream.lossy(25, 100);
    stream.run(200, 10);
    stream.back = stream.lossy(25, 10);
    stream.run(100, 10);
    stream.expect_exact();
    EXPECT_LT(stream.sender.connection.in_flight(), 600U);
}

TEST(Acknowledgements, StayExactThroughOutagesLongerThanShortNumbersReach) {
    for (const bool forward : {true, false}) {
        AckedStream stream;
        const auto set_loss = [&](unsigned there, unsigned back) {
            stream.there = stream.lossy(20, there, 3);
            stream.back = stream.lossy(20, back, 6);
        };
        set_loss(1, 1);
        stream.run(60, 100);
        forward ? set_loss(100, 1) : set_loss(1, 100);
        stream.run(310, 100);
        set_loss(1, 1);
        stream.run(120, 100);
        stream.expect_exact();
        EXPECT_LT(stream.sender.connection.in_flight(), 7000U);
    }
}

TEST(Acknowledgements, LearnToWaitForARouteThatIsSlowerByMoreThanARoundTrip) {
    AckedStream stream;
    stream.there = [count = 0]() mutable { return ++count % 2 == 0 ? 9 : 1; };
    stream.back = stream.lossy(1, 0);
    stream.run(300, 1);
    stream.expect_exact();
    EXPECT_LT(std::count(stream.reported.end() - 100, stream.reported.end(), false), 5);
}

TEST(Acknowledgements, APeerThatNeverAnswersExhaustsTheConnection) {
    AckedStream stream;
    stream.there = stream.back = stream.lossy(1, 100);
    stream.run(7999, 1);
    EXPECT_FALSE(stream.sender.connection.exhausted());
    stream.run(1, 1);
    EXPECT_TRUE(stream.sender.connection.exhausted());
}

} // namespace
} // namespace entangle::connection
