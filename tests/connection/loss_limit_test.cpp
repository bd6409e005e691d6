#include "connection/loss_limit.hpp"

#include <gtest/gtest.h>

#include <random>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;
using connection::LossLimit;

/// Sends 20 packets a second, as large as the limit lets them be, over a noisy path with a policer.
struct PolicedSender {
    static constexpr Duration interval = 50ms;
    static constexpr double wanted_rate = 8000;

    void run(Duration span) {
        for (const Time end = now + span; now < end; now += interval) {
            const double rate = std::min(wanted_rate, limit.limit());
            const double arrives = (1 - noise) * std::min(1.0, policed_rate / rate);
            if (static_cast<double>(random() % 1000) < arrives * 1000) {
                limit.delivered(static_cast<std::size_t>(rate / 20), now);
            } else {
                limit.lost(now);
            }
            limit.review(interval, now + interval);
        }
    }

    std::minstd_rand random;
    double noise = 0;
    double policed_rate = LossLimit::none;
    LossLimit limit{1000};
    Time now{};
};

TEST(LossLimit, NoiseThatHasEndedDoesNotSlowTheWayBackFromAPolicer) {
    int limited = 0;
    for (std::uint32_t seed = 1; seed <= 40; ++seed) {
        PolicedSender sender{.random = std::minstd_rand{seed}, .noise = 0.25};
        sender.run(15s);
        sender.policed_rate = 2500;
        sender.run(12s);
        limited += sender.limit.limit() < PolicedSender::wanted_rate ? 1 : 0;
        sender.noise = 0;
        sender.policed_rate = LossLimit::none;
        sender.run(4s);
        EXPECT_GE(sender.limit.limit(), PolicedSender::wanted_rate) << seed;
    }
    EXPECT_GT(limited, 20);
}

} // namespace
} // namespace entangle::test
