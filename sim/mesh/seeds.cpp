// Plays several servers for each seed: under faults, and then until the world is at rest.

#include "base/assert.hpp"
#include "commands.hpp"
#include "crash_report.hpp"
#include "mesh/audit.hpp"
#include "mesh/cluster.hpp"

#include <nlohmann/json.hpp>

namespace sim::mesh {
namespace {

constexpr std::uint32_t seconds_of_faults = 10;
/// An entity whose server has died may be searched for during half a minute.
constexpr std::uint32_t seconds_to_rest = 60;

class Run {
public:
    Run(const Plan& plan, Findings& findings, bool trace)
        : ledger_{plan, findings},
          harness_{realm::make_schema(plan.tick_rate), plan.seed},
          cluster_{ledger_, harness_, trace} {}

    void play() {
        const Plan& plan = ledger_.plan;
        wait_for("the servers to join", [&] {
            return !ledger_.immortals.empty() &&
                   std::ranges::all_of(harness_.servers, [](const auto& node) {
                       return node.mesh.state() == MeshState::active &&
                              node.mesh.status().checkpoints > 2;
                   });
        });
        add_bots();
        wait_for("the players to join", [&] {
            return std::ranges::all_of(harness_.players, [](const auto& player) {
                return player.client.template find_own<realm::Presses>() != entt::null;
            });
        });
        ledger_.has_news = true;
        for (std::uint32_t left = seconds_of_faults * plan.tick_rate; left > 0; --left) {
            tick();
            cluster_.disturb();
            kick_now_and_then();
        }
        cluster_.heal();
        ledger_.has_news = false;
        // The last presses arrive while the world still moves.
        tick(2 * plan.tick_rate);
        ledger_.is_resting = true;
        rest();
    }

private:
    void tick(std::uint32_t count = 1) {
        for (; count > 0; --count) {
            harness_.run();
            ledger_.findings.set_tick(ticks_ += 1);
            set_tick_under_way(ticks_);
            ledger_.findings.count("ticks");
            cluster_.mend();
        }
    }

    void wait_for(std::string_view what, const std::function<bool()>& done) {
        for (std::uint32_t left = 20 * ledger_.plan.tick_rate; !done(); --left) {
            if (left == 0) {
                fail(promise::convergence, "waited in vain for {}", what);
            }
            tick();
        }
    }

    void add_bots() {
        Random random{ledger_.plan.seed ^ 0xB075};
        for (int count = 0; count < ledger_.plan.players; ++count) {
            const std::chrono::milliseconds round_trip{random.one_of({0, 40, 100, 200})};
            const LinkFaults link =
                LinkFaults::symmetric(round_trip, random.one_of({0.0, 0.03}), round_trip / 10);
            MeshHarness::Player& player =
                harness_.add_player(random.among(harness_.servers), link, {.on_warning = {}});
            bots_.emplace_back(ledger_, player, random.bits());
        }
    }

    /// From any server, wherever the client is.
    void kick_now_and_then() {
        if (!kicks_.chance(0.05 / ledger_.plan.tick_rate) || harness_.servers.empty()) {
            return;
        }
        MeshHarness::Node& node = kicks_.among(harness_.servers);
        Bot& bot = kicks_.among(bots_);
        if (node.mesh.state() == MeshState::active) {
            require(node.server.kick(bot.player->client.id(), "out", kicks_.one_of({0, 500}) * 1ms),
                    "kick");
            bot.is_kicked = true;
            ledger_.findings.count("kicks");
        }
    }

    /// All must hold for a whole second, so that nothing is still on its way.
    void rest() {
        constexpr std::uint32_t audits_per_second = 4;
        std::optional<Violation> last;
        std::uint32_t passed = 0;
        for (std::uint32_t count = 0; passed <= audits_per_second; ++count) {
            if (count >= seconds_to_rest * audits_per_second && last) {
                throw Violation{*last};
            }
            tick(ledger_.plan.tick_rate / audits_per_second);
            last = audit(ledger_, harness_, bots_);
            passed = last ? 0 : passed + 1;
        }
        for (const Bot& bot : bots_) {
            ledger_.findings.count("clients that joined afresh",
                                   static_cast<std::uint64_t>(bot.joins - 1));
        }
    }

    Ledger ledger_;
    MeshHarness harness_;
    Cluster cluster_;
    std::deque<Bot> bots_;
    Random kicks_{ledger_.plan.seed ^ 0xB007};
    Tick ticks_{};
};

bool run_seed(std::uint64_t seed, Tally& tally, bool trace) {
    const Plan plan{seed};
    const std::string repeat =
        fmt::format("  repeat with: ./dev sim --mesh --seeds {0}..{0} --trace\n", seed);
    report_crashes(fmt::format("seed {}", seed), repeat);
    Findings findings{tally};
    try {
        Run{plan, findings, trace}.play();
    } catch (const Violation& violation) {
        findings.add(violation);
    }
    for (const auto& [tick, violation] : findings.breaches()) {
        fmt::print("seed {} failed at tick {}: {}\n{}", seed, number(tick), violation.what(),
                   repeat);
    }
    std::fflush(stdout);
    return findings.breaches().empty();
}

} // namespace
} // namespace sim::mesh

bool sim::run_mesh_seeds(const SeedOptions& options) {
    Tally tally;
    std::vector<std::uint64_t> failed;
    const std::uint64_t seeds = options.last - options.first + 1;
    for (std::uint64_t done = 0; done < seeds; ++done) {
        if (!mesh::run_seed(options.first + done, tally, options.trace)) {
            failed.push_back(options.first + done);
        }
    }
    if (options.json) {
        const nlohmann::ordered_json report{{"seeds", seeds},
                                            {"failures", failed.size()},
                                            {"failed_seeds", failed},
                                            {"assertions", entangle::base::assertions_on},
                                            {"counts", tally}};
        fmt::print("{}\n", report.dump());
    } else {
        fmt::print("{} seeds, {} failures; {} hand-offs, {} crossings of clients, {} gifts between "
                   "servers, "
                   "{} crashes and {} recoveries; assertions were {}\n",
                   seeds, failed.size(), tally["hand-offs"], tally["crossings of clients"],
                   tally["gifts between servers"], tally["crashes"], tally["recoveries"],
                   entangle::base::assertions_on ? "on" : "off");
    }
    return failed.empty();
}
