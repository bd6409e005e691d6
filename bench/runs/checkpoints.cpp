// One server of crowd's movers writes to a real NATS of three nodes, in real time.

#include "benchmarks.hpp"
#include "mesh/district.hpp"
#include "meter.hpp"
#include "nats_cluster.hpp"

#include <entangle/mesh.hpp>

#include <thread>

namespace bench {

Report run_checkpoints() {
    const std::deque<coins::Nats> cluster = coins::start_nats_cluster();
    const entangle::Schema schema = District::make_schema();
    entangle::MemoryNetwork clients;
    entangle::MemoryNetwork peers;
    entt::registry registry;
    entangle::Server server{registry, schema, clients.server()};
    std::optional<District> district;
    entangle::Mesh mesh{server,
                        must(coins::connect_to(cluster)),
                        peers.server(),
                        {.name = "only",
                         .secret = "the secret of a benchmark",
                         .address = "unused",
                         .peer_address = "unused",
                         .populate = [&](entangle::Server& first) {
                             district.emplace(schema, first, glm::vec2{}, District::side, 0,
                                              is_near_border);
                         }}};
    const auto play = [&](Duration span) {
        for (const Time end = real_time() + span; real_time() < end;) {
            server.update(real_time(), District::walk);
            std::this_thread::sleep_until(server.next_tick_time());
        }
    };
    play(3s);
    std::vector<Duration> before;
    before.reserve(cluster.size());
    for (const coins::Nats& node : cluster) {
        before.push_back(node.process().processor_time());
    }
    const entangle::MeshStatus first = mesh.status();
    play(20s);
    const entangle::MeshStatus last = mesh.status();

    Duration busiest{};
    for (std::size_t index = 0; index < cluster.size(); ++index) {
        busiest = std::max(busiest, cluster[index].process().processor_time() - before[index]);
    }
    const double mebibytes = ratio(last.checkpoint_bytes - first.checkpoint_bytes, 1U << 20U);
    Report report;
    report.add("checkpoints", last.checkpoints - first.checkpoints);
    report.add("written_mib", mebibytes);
    report.add("busiest_node_ms_per_mib", ratio(in_milliseconds(busiest), mebibytes));
    if (last.entities != crowd_scene.movers || last.state != entangle::MeshState::active) {
        report.failures.emplace_back("the server is not stepping its world");
    }
    return report;
}

} // namespace bench
