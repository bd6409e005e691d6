#include "addons/mesh/harness/switchboard.hpp"
#include "addons/mesh/store/local_store.hpp"
#include "world/tick_rate.hpp"

#include <entangle/mesh_testing.hpp>

namespace entangle::testing {
namespace {

bool is_stepping(const MeshHarness::Node& node) {
    return !node.frozen &&
           (node.mesh.state() == MeshState::active || node.mesh.state() == MeshState::draining);
}

/// A name has its address again once its server is gone, as after a restart.
std::string free_address(const std::list<MeshHarness::Node>& servers, const std::string& name) {
    return name + std::string(static_cast<std::size_t>(
                                  std::ranges::count(servers, name, &MeshHarness::Node::name)),
                              '+');
}

} // namespace

MeshHarness::Node::Node(MeshHarness& harness, const Schema& schema, MeshSettings settings,
                        ServerSettings of_server)
    : name{settings.name},
      address_{settings.address},
      epoch_{std::chrono::milliseconds{harness.next_seed() % 1'000'003}},
      client_end_{harness.switchboard_->listen(settings.address, name, nullptr)},
      peer_end_{harness.switchboard_->listen(settings.peer_address, name, &cut_off_from)},
      peers{*peer_end_, {}, harness.next_seed()},
      server{registry, schema, *client_end_, std::move(of_server)},
      mesh{server,
           [&] {
               std::unique_ptr<Coordinator> connection = harness.coordination_.connect();
               store_ = static_cast<mesh::LocalStore*>(connection.get());
               return connection;
           }(),
           peers,
           [&] {
               settings.wall_clock = [this, &harness] {
                   return std::chrono::hours{1} + harness.now_.time_since_epoch() + clock_error;
               };
               return std::move(settings);
           }()} {}

MeshHarness::MeshHarness(Schema schema, std::uint64_t seed)
    : schema_{std::move(schema)},
      seed_{seed},
      switchboard_{std::make_unique<mesh::Switchboard>()} {}

/// A server's links outlive those that it has dialled, and must not look at them as they close.
MeshHarness::~MeshHarness() {
    players.clear();
    while (!servers.empty()) {
        kill(servers.front());
    }
}

MeshHarness::Node& MeshHarness::add_server(MeshSettings settings, ServerSettings of_server,
                                           const std::optional<Schema>& schema) {
    settings.address = free_address(servers, settings.name);
    settings.peer_address = settings.address + " for servers";
    if (settings.secret.empty()) {
        settings.secret = "the secret of a harness";
    }
    return servers.emplace_back(*this, schema.value_or(schema_), std::move(settings),
                                std::move(of_server));
}

void MeshHarness::kill(Node& node) {
    node.server.finish_send();
    mesh::Switchboard::cut(*node.client_end_);
    mesh::Switchboard::cut(*node.peer_end_);
    servers.remove_if([&](const Node& each) { return &each == &node; });
}

MeshHarness::Player& MeshHarness::add_player(const Node& at, LinkFaults faults,
                                             ClientSettings settings) {
    Player& player = players.emplace_back(transport_to(at), schema_, std::move(settings),
                                          std::move(faults), next_seed());
    player.passed_until_ = player.next_frame_ = now_;
    return player;
}

std::unique_ptr<Transport> MeshHarness::transport_to(const Node& node) {
    return switchboard_->dial(node.address_);
}

void MeshHarness::advance(Duration span) {
    now_ += span;
    for (Node& node : servers) {
        if (node.frozen) {
            continue;
        }
        node.store_->faults = {node.coordinator.delay, node.coordinator.loses_requests,
                               node.coordinator.loses_replies};
        node.store_->work(now_ + node.epoch_);
        if (node.before_update) {
            node.before_update();
        }
        node.server.update(now_ + node.epoch_, node.systems);
        node.server.finish_send();
        if (node.after_update) {
            node.after_update();
        }
    }
    // NOLINTNEXTLINE(modernize-loop-convert): a callback may add players.
    for (std::size_t index = 0; index < players.size(); ++index) {
        Player& player = players[index];
        player.pass_time(now_);
        if (player.next_frame_ <= now_) {
            player.play_frame(now_);
        }
    }
}

void MeshHarness::run(std::size_t ticks) {
    const world::TickRate rate{schema_.tick_rate()};
    for (; ticks > 0; --ticks, ++ticks_run_) {
        advance(rate.span_of(ticks_run_ + 1) - rate.span_of(ticks_run_));
    }
}

bool MeshHarness::run_until(const std::function<bool()>& done, std::size_t max_ticks) {
    for (; !done(); --max_ticks) {
        if (max_ticks == 0) {
            return false;
        }
        run();
    }
    return true;
}

MeshHarness::Node* MeshHarness::server_of(NetRef entity) {
    const auto found = std::ranges::find_if(servers, [&](const Node& node) {
        const entt::entity here = node.server.resolve(entity);
        return is_stepping(node) && here != entt::null && !node.registry.all_of<Ghost>(here);
    });
    return found != servers.end() ? &*found : nullptr;
}

MeshHarness::Node* MeshHarness::server_of(ClientId client) {
    const auto found = std::ranges::find_if(servers, [&](const Node& node) {
        return is_stepping(node) && std::ranges::count(node.server.clients(), client) > 0;
    });
    return found != servers.end() ? &*found : nullptr;
}

} // namespace entangle::testing
