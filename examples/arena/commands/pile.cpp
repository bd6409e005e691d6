// Measures what a pile of crates costs on the wire, in virtual time.

#include "commands/commands.hpp"

#include <entangle/testing.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace arena {

namespace {

constexpr glm::ivec3 pile_size{15, 4, 15};
constexpr std::size_t crate_count = pile_size.x * pile_size.y * pile_size.z;
constexpr std::size_t ploughing_seconds = 20;
constexpr std::size_t patience = 120 * tick_rate;
/// 0 is no cap. The last is far less than the pile needs, so that crates must wait their turn.
constexpr std::array<std::uint32_t, 3> caps_kbit{0, 256, 64};
/// Acknowledgements make the mean size of an empty packet vary by less than this.
constexpr double header_spread = 0.25;

/// Bytes a tick while nothing moves.
struct RestingCost {
    /// An entity that the client predicts is confirmed in every packet, even if it is unchanged.
    double playing = 0;
    /// Once the client only watches.
    double watching = 0;
};

struct PileReport {
    double mean_kbit = 0;
    double peak_kbit = 0;
    double mean_changing = 0;
    double metres_ploughed = 0;
    RestingCost resting;
    std::size_t fewest_crates = crate_count;
    entangle::testing::Comparison comparison;
};

entangle::Schema pile_schema() {
    entangle::SchemaBuilder types;
    types.tick_rate(tick_rate);
    kit::register_types(types, {.position = 0.002F, .rotation_bits = 9});
    return require(types.build());
}

class Pile {
public:
    /// With 0 crates it shows what packet headers cost.
    Pile(std::size_t crates, std::uint32_t budget_kbit)
        : harness_{pile_schema(), {.server = {.budget = budget_of(budget_kbit)}}} {
        harness_.systems = [this](entangle::Step& step) { server_physics_.step(step); };
        player_.systems = [this](entangle::Step& step) { client_physics_.step(step); };
        lay_floor(harness_.registry);
        lay_floor(player_.registry);
        for (int i = 0; i < static_cast<int>(crates); ++i) {
            const glm::vec3 cell{i % pile_size.x - pile_size.x / 2, i / (pile_size.x * pile_size.z),
                                 i / pile_size.x % pile_size.z - pile_size.z / 2};
            const glm::vec3 position = cell * glm::vec3{1.1F, 0.9F, 1.1F} + glm::vec3{0, 0.45F, 0};
            require(harness_.server.spawn(kit::prop, kit::Transform{position},
                                          kit::Collider{kit::Shape::box(glm::vec3{0.9F})}));
        }
        wait_for("the join",
                 [&] { return player_.client.state() == entangle::ClientState::playing; });
        const entangle::ClientId id = player_.client.id();
        ref_ = require(harness_.server.spawn(kit::player, kit::Transform{{-10, 0.9F, 0.3F}},
                                             entangle::Owner{id}, entangle::Viewpoint{id, 500}));
        wait_for("the crates", [&] { return crates_held() == crates && self() != entt::null; });
        come_to_rest();
    }

    /// Runs back and forth through the pile, on a slant that changes with each pass.
    PileReport plough() {
        PileReport report;
        kit::Controls controls{.move = {1, 0}};
        for (std::size_t second = 0; second < ploughing_seconds; ++second) {
            const std::uint64_t before = bytes();
            for (std::size_t tick = 0; tick < tick_rate; ++tick) {
                const glm::vec3 from = position();
                if (from.x * controls.move.x > 9) {
                    controls.move = {-controls.move.x, from.z > 2 ? -0.4F : 0.3F};
                }
                require(player_.client.set_input(self(), controls));
                harness_.run();
                report.metres_ploughed += distance(from, position());
                report.mean_changing += static_cast<double>(changing());
                report.fewest_crates = std::min(report.fewest_crates, crates_held());
            }
            const double kbit = static_cast<double>(bytes() - before) * 8 / 1000;
            report.peak_kbit = std::max(report.peak_kbit, kbit);
            report.mean_kbit += kbit / ploughing_seconds;
        }
        report.mean_changing /= ploughing_seconds * tick_rate;
        require(player_.client.set_input(self(), kit::Controls{}));
        harness_.after_update = [&] {
            report.fewest_crates = std::min(report.fewest_crates, crates_held());
        };
        come_to_rest();
        harness_.after_update = {};
        report.comparison = entangle::testing::compare(harness_.server, player_.client);
        report.resting = rest();
        return report;
    }

    RestingCost rest() {
        require(player_.client.set_input(self(), kit::Controls{}));
        const double playing = bytes_per_tick();
        harness_.registry.remove<entangle::Owner>(harness_.server.resolve(ref_));
        come_to_rest();
        return {playing, bytes_per_tick()};
    }

private:
    double bytes_per_tick() {
        harness_.run(tick_rate);
        const std::uint64_t before = bytes();
        harness_.run(2 * tick_rate);
        return static_cast<double>(bytes() - before) / (2 * tick_rate);
    }

    static void lay_floor(entt::registry& registry) {
        const entt::entity floor = registry.create();
        registry.emplace<kit::Transform>(floor, glm::vec3{0, -2, 0});
        registry.emplace<kit::Collider>(floor, kit::Shape::box({200, 4, 200}));
    }

    void wait_for(std::string_view what, const std::function<bool()>& done) {
        if (!harness_.run_until(done, patience)) {
            throw Failure{fmt::format("gave up waiting for {}", what)};
        }
    }

    void come_to_rest() {
        std::size_t still = 0;
        wait_for("the pile to come to rest", [&] {
            still = changing() == 0 ? still + 1 : 0;
            return still > 3 * tick_rate;
        });
    }

    [[nodiscard]] entt::entity self() const { return player_.client.resolve(ref_); }
    [[nodiscard]] glm::vec3 position() const {
        return harness_.registry.get<kit::Transform>(harness_.server.resolve(ref_)).position;
    }
    [[nodiscard]] std::size_t crates_held() const {
        return player_.client.entities(kit::prop).size();
    }
    [[nodiscard]] std::size_t changing() const {
        return harness_.server.statistics().changed_entities;
    }
    [[nodiscard]] std::uint64_t bytes() const { return harness_.server.statistics().bytes_sent; }

    entangle::testing::Harness harness_;
    entangle::testing::Harness::Player& player_ =
        harness_.add_player(entangle::LinkFaults::symmetric(std::chrono::milliseconds{100}));
    kit::Physics server_physics_{harness_.registry};
    kit::Physics client_physics_{player_.registry};
    entangle::NetRef ref_;
};

nlohmann::json describe(std::uint32_t cap_kbit, const PileReport& report) {
    fmt::print("{}\n"
               "  ploughing  {:.0f} kbit/s, {:.0f} in the worst second; {:.0f} entities changing a "
               "tick; {:.0f} m run\n"
               "  at rest    {:.1f} bytes a tick playing, {:.1f} watching\n"
               "  client     never under {} crates; {} values checked, {} mismatches\n",
               cap_kbit == 0 ? "No cap" : fmt::format("Capped at {} kbit/s", cap_kbit),
               report.mean_kbit, report.peak_kbit, report.mean_changing, report.metres_ploughed,
               report.resting.playing, report.resting.watching, report.fewest_crates,
               report.comparison.values_checked, report.comparison.mismatches);
    std::fflush(stdout);
    return {{"cap_kbit_per_second", cap_kbit},
            {"mean_kbit_per_second", report.mean_kbit},
            {"peak_kbit_per_second", report.peak_kbit},
            {"mean_changing_entities", report.mean_changing},
            {"resting_bytes_per_tick", report.resting.playing},
            {"watching_bytes_per_tick", report.resting.watching},
            {"fewest_crates", report.fewest_crates},
            {"values_checked", report.comparison.values_checked},
            {"mismatches", report.comparison.mismatches}};
}

} // namespace

int run_pile(bool json) {
    const RestingCost empty = Pile{0, 0}.rest();
    fmt::print("{} crates at 2 mm and 9 bits, {} Hz, 100 ms round trip, {} s of ploughing.\n"
               "With no crates at all, a tick costs {:.1f} bytes playing, {:.1f} watching.\n",
               crate_count, tick_rate, ploughing_seconds, empty.playing, empty.watching);
    nlohmann::json report{{"header_bytes_per_tick", empty.watching}};
    bool holds = true;
    for (const std::uint32_t cap : caps_kbit) {
        const PileReport run = Pile{crate_count, cap}.plough();
        report["runs"].push_back(describe(cap, run));
        holds = holds && run.comparison && run.fewest_crates == crate_count &&
                run.resting.watching <= empty.watching + header_spread &&
                run.resting.playing <= empty.playing + header_spread &&
                (cap == 0 || run.peak_kbit <= cap);
    }
    if (json) {
        fmt::print("{}\n", report.dump());
    }
    return holds ? 0 : 1;
}

} // namespace arena
