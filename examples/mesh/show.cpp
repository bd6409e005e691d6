#include "show.hpp"

#include "audit.hpp"

#include <fmt/format.h>

#include <thread>

namespace coins {
namespace {

using namespace std::chrono_literals;
using entangle::Duration;
using entangle::Time;

/// Long enough for one fault to be over before the next, so that each is measured alone.
constexpr Duration fault_interval = 8s;

class Show {
public:
    explicit Show(const ShowOptions& options)
        : options_{options}, fleet_{options.servers, options.inspects} {}

    bool run() {
        if (!play_until([&] { return fleet_.is_whole(); })) {
            throw std::runtime_error{"the servers did not all join"};
        }
        for (const Fleet::Member& member : fleet_.members()) {
            if (member.inspector != 0) {
                fmt::print(stderr, "The inspector of server {} is at http://127.0.0.1:{}/\n",
                           member.name, member.inspector);
            }
        }
        const entangle::Schema schema = make_schema();
        for (std::size_t index = 0; std::cmp_less(index, options_.bots); ++index) {
            bots_.emplace_back(schema, fleet_.members()[index % fleet_.members().size()].port);
        }
        for (const Time end = now_ + options_.seconds * 1s; now_ < end;) {
            play_frame();
            if (options_.chaos && now_ >= next_fault_ && fleet_.is_whole() &&
                now_ > end - options_.seconds * 1s + 3s) {
                fmt::print(stderr, "chaos: {}\n", fleet_.disturb(now_));
                faults_.push_back(now_);
                next_fault_ = now_ + fault_interval;
            }
        }
        play_until([&] { return now_ >= next_fault_ && fleet_.is_whole(); });
        is_resting_ = true;
        // The reports are not of one moment, so the count is right only once nothing is under way.
        Time good_since = now_;
        play_until([&] {
            if (now_ >= next_audit_) {
                next_audit_ = now_ + 250ms;
                fleet_.rest();
                good_since = Audit{fleet_, bots_}.passes() ? good_since : now_;
            }
            return now_ - good_since > 2s;
        });
        return report(Audit{fleet_, bots_});
    }

private:
    bool play_until(const std::function<bool()>& done) {
        for (const Time end = now_ + 45s; now_ < end; play_frame()) {
            if (done()) {
                return true;
            }
        }
        return false;
    }

    void play_frame() {
        std::this_thread::sleep_until(now_ + 16ms);
        now_ = std::chrono::steady_clock::now();
        const std::vector<std::uint32_t> arrived = fleet_.update(now_);
        for (Bot& bot : bots_) {
            const Duration stall = bot.update(now_, is_resting_);
            longest_stall_ = std::max(longest_stall_, stall);
            longest_recovery_ =
                std::max(longest_recovery_, fleet_.has_just_killed ? stall : Duration{});
            if (std::ranges::count(arrived, static_cast<std::uint32_t>(bot.client.id())) > 0) {
                bot.crossings.push_back(now_);
            }
        }
        if (now_ >= next_picture_ && !bots_.empty()) {
            next_picture_ = now_ + 2s;
            fmt::print(stderr, "\n{}", fleet_.picture());
        }
    }

    /// Those within a second of a crossing, unless a fault was under way.
    [[nodiscard]] std::ptrdiff_t rollbacks_at_crossings(const Bot& bot) const {
        return std::ranges::count_if(bot.rollbacks, [&](Time at) {
            return std::ranges::any_of(
                       bot.crossings,
                       [&](Time crossing) { return std::chrono::abs(at - crossing) < 1s; }) &&
                   std::ranges::none_of(faults_,
                                        [&](Time fault) { return at >= fault && at < fault + 6s; });
        });
    }

    [[nodiscard]] bool report(const Audit& audit) const {
        std::size_t crossings = 0;
        std::ptrdiff_t rollbacks = 0;
        int rejoins = 0;
        for (const Bot& bot : bots_) {
            crossings += bot.crossings.size();
            rollbacks += rollbacks_at_crossings(bot);
            rejoins += std::max(bot.joins - 1, 0);
        }
        const nlohmann::ordered_json figures{{"servers", options_.servers},
                                             {"handoffs", fleet_.handoffs()},
                                             {"player_crossings", crossings},
                                             {"faults", faults_.size()},
                                             {"kills", fleet_.kills},
                                             {"coins", audit.coins},
                                             {"lost", audit.lost},
                                             {"doubled", audit.doubled},
                                             {"handoff_rollbacks", rollbacks},
                                             {"second_joins", rejoins},
                                             {"longest_recovery_ms", longest_recovery_ / 1ms},
                                             {"longest_stall_ms", longest_stall_ / 1ms},
                                             {"values_checked", audit.values_checked},
                                             {"mismatches", audit.mismatches}};
        if (options_.json) {
            fmt::print("{}\n", figures.dump());
        } else {
            for (const auto& [name, value] : figures.items()) {
                fmt::print("{:20} {}\n", name, value.dump());
            }
        }
        // Without hand-offs the count of coins would show nothing.
        return audit.passes() && (options_.servers == 1 || fleet_.handoffs() > 0);
    }

    ShowOptions options_;
    Fleet fleet_;
    std::deque<Bot> bots_;
    Time now_ = std::chrono::steady_clock::now();
    Time next_fault_{};
    Time next_picture_{};
    Time next_audit_{};
    bool is_resting_ = false;
    std::vector<Time> faults_;
    /// How long the world has stood still for a bot: after a server was killed, and at any time.
    Duration longest_recovery_{};
    Duration longest_stall_{};
};

} // namespace

bool run_show(const ShowOptions& options) {
    return Show{options}.run();
}

} // namespace coins
