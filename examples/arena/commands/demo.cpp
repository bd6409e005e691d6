#include "commands/loop.hpp"
#include "commands/parts.hpp"
#include "commands/recording.hpp"
#include "window/display.hpp"

#include <entangle/testing.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <deque>
#include <future>

namespace arena {

namespace {

constexpr double default_headless_seconds = 10;
constexpr double seconds_to_converge = 20;
constexpr std::uint16_t any_port = 0;

/// A server on a free loopback port, and bots that join it there.
class LocalMatch {
public:
    explicit LocalMatch(const DemoOptions& options) : recording_{server(), options.record} {
        for (std::uint32_t seed = 0; seed < options.bots; ++seed) {
            bots_.emplace_back(JoinOptions{address(), options.link}, seed);
        }
    }

    [[nodiscard]] entangle::UdpClientSettings address() const {
        return {.port = socket_->port(), .fingerprint = socket_->fingerprint()};
    }

    void update(Time now) {
        game_.update(now);
        recording_.check();
        if (now >= bots_due_) {
            bots_due_ = std::max(bots_due_ + Duration{std::chrono::seconds{1}} / tick_rate, now);
            for (NetworkBot& bot : bots_) {
                bot.update(now);
            }
        }
    }

    /// Stops the world, and waits until every bot has the server's state or time is up.
    [[nodiscard]] entangle::testing::Comparison settle() {
        game_.pause();
        std::ranges::for_each(bots_, &NetworkBot::rest);
        entangle::testing::Comparison result = compare();
        repeat(tick_rate, seconds_to_converge, [&](Time now) {
            update(now);
            result = compare();
            return !result;
        });
        return result;
    }

    [[nodiscard]] entangle::Server& server() { return game_.network(); }
    [[nodiscard]] entangle::Client& first_bot() { return bots_.front().network(); }

private:
    entangle::testing::Comparison compare() {
        entangle::testing::Comparison total;
        for (NetworkBot& bot : bots_) {
            const entangle::Client& client = bot.network();
            const auto one = client.state() == entangle::ClientState::playing
                                 ? entangle::testing::compare(server(), client)
                                 : entangle::testing::Comparison{0, 1, "a bot is not playing"};
            total.values_checked += one.values_checked;
            total.mismatches += one.mismatches;
            if (total.first_mismatch.empty()) {
                total.first_mismatch = one.first_mismatch;
            }
        }
        return total;
    }

    std::unique_ptr<entangle::UdpServer> socket_ = require(entangle::UdpServer::listen({}));
    GameServer game_{*socket_, {}};
    Recording recording_;
    std::deque<NetworkBot> bots_;
    Time bots_due_{};
};

void play_headless(LocalMatch& match, double seconds) {
    const auto inspector = inspect(match.first_bot(), any_port);
    LiveLine line;
    repeat(server_update_rate, seconds > 0 ? seconds : default_headless_seconds, [&](Time now) {
        match.update(now);
        line.update(match.server(), now);
        return true;
    });
}

void play_with_window(LocalMatch& match, const DemoOptions& options) {
    const entangle::UdpClientSettings address = match.address();
    std::atomic<bool> closed{false};
    auto hosting = std::async(std::launch::async, [&] {
        repeat(server_update_rate, 0, [&](Time now) {
            match.update(now);
            return !closed;
        });
    });
    try {
        play_in_window({.udp = address,
                        .link = options.link,
                        .name = "You",
                        .inspect = any_port,
                        .seconds = options.seconds});
    } catch (...) {
        closed = true;
        hosting.get();
        throw;
    }
    closed = true;
    hosting.get();
}

} // namespace

int run_demo(const DemoOptions& options) {
    LocalMatch match{options};
    const auto inspector = inspect(match.server(), any_port);
    if (options.headless || !Display::is_available()) {
        play_headless(match, options.seconds);
    } else {
        play_with_window(match, options);
    }
    interrupted = false;
    const entangle::testing::Comparison result = match.settle();
    fmt::print("{} clients against the server: {} values checked, {} mismatches\n", options.bots,
               result.values_checked, result.mismatches);
    if (!result) {
        fmt::print(stderr, "The first: {}\n", result.first_mismatch);
    }
    if (options.json) {
        const nlohmann::json report{{"clients", options.bots},
                                    {"values_checked", result.values_checked},
                                    {"mismatches", result.mismatches}};
        fmt::print("{}\n", report.dump());
    }
    return result ? 0 : 1;
}

} // namespace arena
