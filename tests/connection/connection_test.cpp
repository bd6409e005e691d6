#include "connection/connection.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace entangle::connection {
namespace {

using namespace std::chrono_literals;

using Datagram = std::vector<std::byte>;

constexpr Duration beat = std::chrono::milliseconds{16};

struct End {
    Connection connection{{beat, {}, {{1U << 20U, "message"}, {1U << 24U, "buffer"}}}};

    Datagram send(Time now) {
        wire::BitWriter out;
        connection.begin_packet(out, now);
        connection.outbox().write(out, 800, connection.next_sequence(), now);
        connection.end_packet(out.bytes().size(), now);
        return {out.bytes().begin(), out.bytes().end()};
    }

    /// The packet's number, if it was accepted.
    std::optional<Sequence> receive(const Datagram& datagram, Time now) {
        wire::BitReader in{datagram};
        const auto arrival = connection.open(in);
        return arrival && connection.accept(*arrival, datagram, 0, now)
                   ? std::optional{arrival->sequence}
                   : std::nullopt;
    }
};

/// Loses, repeats and reorders.
struct BadPath {
    std::minstd_rand random{5};
    std::multimap<int, Datagram> under_way;

    void carry(int now, const Datagram& datagram) {
        for (auto copies = random() % 3; copies > 0; --copies) {
            under_way.emplace(now + static_cast<int>(random() % 9), datagram);
        }
    }

    template <typename Take>
    void deliver(int now, const Take& take) {
        for (; !under_way.empty() && under_way.begin()->first <= now;
             under_way.erase(under_way.begin())) {
            take(under_way.begin()->second);
        }
    }
};

TEST(Connection, BothEndsAgreeOnEveryPacketAndMessageAcrossTheNumbersWrap) {
    constexpr int packets = 34'000;
    End sender;
    End receiver;
    BadPath there;
    BadPath back;
    std::vector<bool> accepted(packets + 1);
    std::vector<bool> reported{false};
    std::size_t queued = 0;
    std::size_t delivered = 0;
    const auto message = [](std::size_t number) {
        return Datagram(number % 300 + 1, static_cast<std::byte>(number));
    };

    for (int step = 0; step < packets; ++step) {
        const Time now{beat * step};
        if (step % 20 == 0 && step < packets - 500) {
            sender.connection.outbox().push(Channel::ordered, message(queued++), now);
        }
        there.carry(step, sender.send(now));
        there.deliver(step, [&](const Datagram& datagram) {
            if (const auto sequence = receiver.receive(datagram, now)) {
                EXPECT_FALSE(accepted[static_cast<std::size_t>(*sequence)]);
                accepted[static_cast<std::size_t>(*sequence)] = true;
            }
        });
        for (const auto& inbox = receiver.connection.inbox().deliveries(); !inbox.empty();
             receiver.connection.inbox().pop_delivery()) {
            ASSERT_EQ(inbox.front().bytes, message(delivered++));
        }
        back.carry(step, receiver.send(now));
        back.deliver(step, [&](const Datagram& datagram) { sender.receive(datagram, now); });
        sender.connection.take_outcomes([&](bool arrived) { reported.push_back(arrived); });
        receiver.connection.take_outcomes([](bool) {});
    }
    EXPECT_EQ(delivered, queued);
    ASSERT_GT(reported.size(), std::size_t{packets - 100});
    accepted.resize(reported.size());
    EXPECT_EQ(reported, accepted);
    EXPECT_EQ(receiver.connection.statistics().datagrams_malformed, 0U);
}

TEST(Connection, AChannelKeepsItsBuffersWhileUsedAndFreesThemWhenIdle) {
    End sender;
    End receiver;
    Time now{};
    const auto& deliveries = receiver.connection.inbox().deliveries();
    // Returns the room in the buffer that the message arrived in.
    const auto carry = [&](std::size_t size) {
        sender.connection.outbox().push(Channel::ordered, Datagram(size), now);
        receiver.receive(sender.send(now), now);
        sender.receive(receiver.send(now), now);
        sender.connection.take_outcomes([](bool) {});
        const std::size_t room = deliveries.empty() ? 0 : deliveries.front().bytes.capacity();
        if (!deliveries.empty()) {
            receiver.connection.inbox().pop_delivery();
        }
        return room;
    };
    for (int count = 0; count < 40; ++count, now += std::chrono::seconds{1}) {
        EXPECT_EQ(carry(count < 8 ? 80 : 1), 80U);
    }
    for (int count = 0; count < 30; ++count, now += std::chrono::seconds{1}) {
        receiver.receive(sender.send(now), now);
        sender.receive(receiver.send(now), now);
    }
    EXPECT_EQ(carry(1), 1U);
}

TEST(RateControl, ASlowSenderSpeedsUpSoonAfterHeavyLossEnds) {
    constexpr Duration interval = beat * 10;
    RateControl rate{interval};
    Time now{};
    const auto send = [&](int losses) {
        for (; losses > 0; --losses, now += interval) {
            rate.lost();
        }
        rate.delivered(min_budget);
        rate.limited();
        rate.measured(beat, now += interval);
    };
    for (int count = 0; count < 100; ++count) {
        send(3);
    }
    ASSERT_EQ(rate.budget(), min_budget);
    for (int count = 0; count < 30; ++count) {
        send(0);
    }
    EXPECT_GT(rate.budget(), 4 * min_budget);
}

/// The budgets of a sender that loses nothing, while its round trip grows by `extra` for good.
std::vector<std::size_t> budgets_under_delay(Duration interval, Duration extra) {
    std::vector<std::size_t> budgets;
    RateControl rate{interval, interval};
    Time now{};
    for (; now < Time{8s}; now += interval) {
        rate.delivered(min_budget, now);
        if (now > Time{1s}) {
            rate.limited();
        }
        rate.measured(20ms + std::clamp<Duration>((now - Time{}) / 10, 0ms, extra), now);
        budgets.push_back(rate.budget());
    }
    return budgets;
}

TEST(RateControl, ADelayTooShortForAQueueDoesNotHoldTheRateForEver) {
    EXPECT_GT(budgets_under_delay(20ms, 50ms).back(), budgets_under_delay(20ms, 0ms).back() / 2);
}

TEST(RateControl, ADelayThatHasNotGrownIsNoQueueWhenTheJitterFades) {
    RateControl rate{20ms};
    const std::size_t full = rate.budget();
    for (int count = 0; count < 500; ++count) {
        const Time now{count * 20ms};
        const Duration jitter = count < 300 && count % 2 == 0 ? 12ms : 0ms;
        rate.delivered(min_budget, now);
        rate.measured((count < 200 ? 20ms : 85ms) + jitter, now);
        ASSERT_EQ(rate.budget(), full) << count;
    }
}

TEST(RateControl, ADelayThatWaversAroundAFullQueueDoesNotHoldTheRateDown) {
    RateControl rate{20ms};
    for (int count = 0; count < 400; ++count) {
        const Time now{count * 20ms};
        rate.delivered(min_budget / 2, now);
        rate.measured(count < 50 ? 20ms : count / 15 % 2 == 0 ? 72ms : 88ms, now);
        ASSERT_TRUE(count < 250 || rate.budget() > 8 * min_budget) << count;
    }
}

TEST(RateControl, TheWaitForAPeersSlowFrameIsNoQueue) {
    RateControl rate{20ms, 20ms};
    const std::size_t full = rate.budget();
    for (int frame = 0; frame < 200; ++frame) {
        const Time now{frame * 100ms};
        rate.heard(now);
        rate.delivered(min_budget, now);
        rate.measured(20ms + (frame < 100 ? 0ms : 95ms), now);
        ASSERT_EQ(rate.budget(), full) << frame;
    }
}

TEST(RateControl, TheWaitForARareUpdateIsNoQueue) {
    EXPECT_EQ(budgets_under_delay(100ms, 90ms), budgets_under_delay(100ms, 0ms));
}

TEST(Connection, APacketReportedMissingIsRefusedAndTeachesPatience) {
    End sender;
    End receiver;
    const auto overtaken_is_accepted = [&](Time now) {
        const Datagram early = sender.send(now);
        receiver.receive(sender.send(now), now);
        receiver.send(now);
        return receiver.receive(early, now + beat / 4).has_value();
    };
    EXPECT_FALSE(overtaken_is_accepted(Time{beat}));
    EXPECT_TRUE(overtaken_is_accepted(Time{beat * 2}));
}

} // namespace
} // namespace entangle::connection
