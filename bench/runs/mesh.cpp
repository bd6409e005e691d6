// Plays a lone server and two meshes tick by tick in turns, so that each meets the same caches and
// the same load on the machine.

#include "benchmarks.hpp"
#include "mesh/district.hpp"
#include "meter.hpp"

#include <entangle/mesh_testing.hpp>

#include <fmt/format.h>

namespace bench {

namespace {

using entangle::testing::MeshHarness;

/// What one server's updates take, apart from the game's systems.
struct TickTimes {
    void begin() { spent -= Meter::thread_cpu_time(); }
    void pause() { spent += Meter::thread_cpu_time(); }
    void end() {
        pause();
        ms.push_back(in_milliseconds(std::exchange(spent, {})));
    }
    [[nodiscard]] double mean() const {
        return ratio(std::reduce(ms.begin(), ms.end()), ms.size());
    }

    void add_to(Report& report, const std::string& name) const {
        report.add(name + "_tick_ms", mean());
        report.add(name + "_tick_p99_ms", quantile(ms, 0.99));
    }

    Duration spent{};
    std::vector<double> ms;
};

class LoneServer {
public:
    explicit LoneServer(const entangle::Schema& schema)
        : server_{registry_, schema, network_.server()},
          district_{schema, server_, {}, District::side, 0, is_near_border} {
        while (!district_.admit([&] { return network_.client(); })) {
            tick();
        }
    }

    void tick() {
        times.begin();
        server_.update(now_, [&](entangle::Step& step) {
            times.pause();
            district_.step(step);
            times.begin();
        });
        times.end();
        district_.update_clients(now_);
        now_ = server_.next_tick_time();
    }

    TickTimes times;

private:
    entangle::MemoryNetwork network_;
    entt::registry registry_;
    entangle::Server server_;
    District district_;
    Time now_{};
};

/// A square of servers, of which one in the middle is measured.
class Metropolis {
public:
    Metropolis(const entangle::Schema& schema, std::uint32_t side) : side_{side}, harness_{schema} {
        for (std::uint32_t index = 0; index < side * side; ++index) {
            nodes_.push_back(&harness_.add_server(settings_of(index)));
        }
        wait_for("cells", [&] {
            return std::ranges::all_of(nodes_, [&](const MeshHarness::Node* node) {
                const entangle::MeshStatus status = node->mesh.status();
                return status.members.size() == nodes_.size() &&
                       std::ranges::all_of(status.members, [](const auto& member) {
                           return member.cells.size() ==
                                  std::size_t{cells_per_side} * cells_per_side;
                       });
            });
        });
        for (std::uint32_t index = 0; index < side * side; ++index) {
            districts_.emplace_back(
                schema, nodes_[index]->server, corner_of(index),
                District::side * static_cast<float>(side), index,
                [this](glm::vec2 start) { return is_near_border(start - corner_of(inner_)); });
        }
        const auto admit = [&](std::size_t index) {
            return districts_[index].admit([&] { return harness_.transport_to(*nodes_[index]); });
        };
        // As in a process of its own, the measured server's sessions then lie together in memory.
        wait_for("clients", [&] { return admit(inner_); });
        wait_for("clients", [&] {
            bool are_all_in = true;
            for (std::size_t index = 0; index < nodes_.size(); ++index) {
                are_all_in &= admit(index);
            }
            return are_all_in;
        });
        start_playing();
    }

    void tick() {
        harness_.run();
        for (District& district : districts_) {
            district.update_clients(harness_.now());
        }
    }

    void start_measuring() {
        times.ms.clear();
        encoding_ = {};
        first_ = nodes_[inner_]->mesh.status();
    }

    void add_to(Report& report) const {
        const std::string name = fmt::format("of_{}", nodes_.size());
        const entangle::MeshStatus last = nodes_[inner_]->mesh.status();
        const double seconds = ratio(times.ms.size(), scene_rate);
        times.add_to(report, name);
        report.add(name + "_ghosts", std::uint64_t{last.ghosts});
        report.add(name + "_handoffs", last.handoffs_out - first_.handoffs_out);
        report.add(name + "_crossings", last.clients_out - first_.clients_out);
        report.add(name + "_peer_kib_per_s", peer_bytes() / 1024 / seconds);
        report.add(name + "_checkpoint_kib", ratio(last.checkpoint_bytes - first_.checkpoint_bytes,
                                                   1024 * (last.checkpoints - first_.checkpoints)));
        report.add(name + "_checkpoint_encode_ms",
                   ratio(in_milliseconds(encoding_), last.checkpoints - first_.checkpoints));
        if (!std::ranges::all_of(districts_, &District::is_whole)) {
            report.failures.push_back(
                fmt::format("a client of the {} servers is not playing", nodes_.size()));
        }
    }

    [[nodiscard]] double peer_bytes() const {
        return static_cast<double>(nodes_[inner_]->mesh.status().bytes_to_servers -
                                   first_.bytes_to_servers);
    }

    TickTimes times;

private:
    static constexpr std::uint32_t cells_per_side = 4;

    [[nodiscard]] glm::vec2 corner_of(std::uint32_t index) const {
        return glm::vec2{index % side_, index / side_} * District::side;
    }

    [[nodiscard]] entangle::MeshSettings settings_of(std::uint32_t index) const {
        const std::uint32_t columns = side_ * cells_per_side;
        // The squares stay as they are dealt, so that both meshes measure the same one.
        entangle::MeshSettings settings{.name = std::to_string(index),
                                        .grid = {.cell_size = District::side / cells_per_side,
                                                 .columns = columns,
                                                 .rows = columns},
                                        .ghost_distance =
                                            static_cast<float>(crowd_scene.radius) + 10,
                                        .balances = false,
                                        .catch_up = District::walk};
        for (std::uint32_t cell = 0; cell < columns * columns; ++cell) {
            if (cell / columns / cells_per_side * side_ + cell % columns / cells_per_side ==
                index) {
                settings.cells.push_back(entangle::CellId{cell});
            }
        }
        return settings;
    }

    void wait_for(std::string_view what, const std::function<bool()>& done) {
        for (int ticks = 0; !done(); ++ticks) {
            if (ticks > 3000) {
                throw std::runtime_error{fmt::format("the servers did not get their {}", what)};
            }
            tick();
        }
    }

    void start_playing() {
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            nodes_[index]->systems = [this, index](entangle::Step& step) {
                districts_[index].step(step);
            };
        }
        MeshHarness::Node& inner = *nodes_[inner_];
        // Between two servers' updates the harness does the work of the second one's NATS thread.
        nodes_[inner_ - 1]->after_update = [this] { encoding_ -= Meter::thread_cpu_time(); };
        inner.before_update = [this] {
            encoding_ += Meter::thread_cpu_time();
            times.begin();
        };
        inner.systems = [this](entangle::Step& step) {
            times.pause();
            districts_[inner_].step(step);
            times.begin();
        };
        inner.after_update = [this] { times.end(); };
    }

    std::uint32_t side_;
    std::uint32_t inner_ = side_ / 2 * (side_ + 1);
    MeshHarness harness_;
    std::vector<MeshHarness::Node*> nodes_;
    std::deque<District> districts_;
    entangle::MeshStatus first_;
    Duration encoding_{};
};

} // namespace

Report run_mesh(const MeshOptions& options) {
    const entangle::Schema schema = District::make_schema();
    LoneServer lone{schema};
    Metropolis small{schema, 3};
    Metropolis large{schema, options.side};
    for (std::size_t tick = 0; tick < warm_up_ticks + options.ticks; ++tick) {
        if (tick == warm_up_ticks) {
            lone.times.ms.clear();
            small.start_measuring();
            large.start_measuring();
        }
        lone.tick();
        small.tick();
        large.tick();
    }
    Report report;
    lone.times.add_to(report, "lone");
    small.add_to(report);
    large.add_to(report);
    report.add("time_growth", large.times.mean() / small.times.mean());
    report.add("traffic_growth", large.peer_bytes() / small.peer_bytes());
    report.add("ratio_to_lone", large.times.mean() / lone.times.mean());
    report.add("peak_rss_mib", peak_rss_mib());
    return report;
}

} // namespace bench
