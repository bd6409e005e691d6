#include "mesh/audit.hpp"

namespace sim::mesh {
namespace {

using namespace realm;
using Node = MeshHarness::Node;

void audit_coins(const Ledger& ledger, MeshHarness& harness) {
    std::set<NetRef> found;
    int coins = 0;
    std::size_t shadows = 0;
    for (Node& node : harness.servers) {
        if (node.mesh.state() != MeshState::active || node.mesh.status().unconfirmed > 0 ||
            node.mesh.status().members.size() != harness.servers.size()) {
            fail(promise::convergence, "server {} is {} and has not come to rest", node.name,
                 to_string(node.mesh.state()));
        }
        for (const auto [entity, purse] :
             node.registry.view<const Purse>(entt::exclude<Ghost>).each()) {
            coins += purse.coins;
            if (!found.insert(node.server.ref(entity)).second) {
                fail(promise::authority, "entity {} is doubled",
                     number(node.server.ref(entity).id));
            }
        }
        for (const entt::entity local : node.server.entities(shadow)) {
            const entt::entity parent = node.registry.get<Parent>(local).entity;
            shadows +=
                node.registry.valid(parent) && node.registry.all_of<Active>(parent) ? 1U : 0U;
        }
    }
    for (const NetRef ref : ledger.immortals) {
        if (!found.contains(ref)) {
            fail(promise::authority, "entity {} is lost", number(ref.id));
        }
    }
    if (std::cmp_not_equal(shadows, (ledger.plan.drifters + 3) / 4)) {
        fail(promise::authority, "{} local children are with their parents", shadows);
    }
    if (coins != ledger.coins) {
        fail(promise::messages, "there are {} coins, of {}", coins, ledger.coins);
    }
}

void audit_ghost(MeshHarness& harness, const Node& node, entt::entity ghost) {
    const NetRef ref = node.server.ref(ghost);
    const Node* home = harness.server_of(ref);
    if (home == nullptr) {
        fail(promise::state, "server {} has a ghost of entity {}, which has ended", node.name,
             number(ref.id));
    }
    const entt::const_handle copy{node.registry, ghost};
    const entt::const_handle real{home->registry, home->server.resolve(ref)};
    const auto summary = [](entt::const_handle entity) {
        const auto* mood = entity.try_get<Mood>();
        const auto* rooms = entity.try_get<Rooms>();
        return std::tuple{entity.get<Purse>().coins,
                          mood != nullptr ? mood->value : -1,
                          rooms != nullptr ? rooms->ids : std::vector{RoomId{}},
                          entity.all_of<Quarry>(),
                          entity.all_of<Owner>(),
                          entity.all_of<Viewpoint>()};
    };
    const glm::vec2 error = real.all_of<Position>()
                                ? glm::abs(real.get<Position>().value - copy.get<Position>().value)
                                : glm::vec2{};
    const NetRef quarry =
        real.all_of<Quarry>() ? home->server.ref(real.get<Quarry>().entity) : NetRef{};
    if (summary(copy) != summary(real) || std::max(error.x, error.y) > 0.011F ||
        copy.any_of<Diary, Active, Pinned>() ||
        (real.all_of<Quarry>() && node.server.ref(copy.get<Quarry>().entity) !=
                                      node.server.ref(node.server.resolve(quarry)))) {
        fail(promise::state, "the ghost of entity {} on server {} differs", number(ref.id),
             node.name);
    }
}

void audit_place(const Plan& plan, MeshHarness& harness, const Node& node, entt::entity entity) {
    const glm::vec2 position = node.registry.get<Position>(entity).value;
    const NetRef ref = node.server.ref(entity);
    const auto owns_near = [&](const Node& server, float distance) {
        constexpr int steps = 4;
        for (int index = 0; index < (steps + 1) * (steps + 1); ++index) {
            const glm::vec2 offset =
                glm::vec2{index % (steps + 1), index / (steps + 1)} * (2.0F / steps) - 1.0F;
            if (server.mesh.owns(position + offset * distance)) {
                return true;
            }
        }
        return false;
    };
    const bool leads =
        std::ranges::any_of(node.registry.view<const Group>(), [&](entt::entity member) {
            return node.registry.get<Group>(member).leader == entity;
        });
    if (!leads && !node.registry.all_of<Pinned>(entity) &&
        !owns_near(node, plan.mesh.hysteresis + 0.01F)) {
        fail(promise::convergence, "entity {} stays on server {}, outside its cells",
             number(ref.id), node.name);
    }
    for (const Node& other : harness.servers) {
        if (other.server.resolve(ref) == entt::null &&
            owns_near(other, plan.mesh.ghost_distance - 0.01F)) {
            fail(promise::state, "server {} lacks a ghost of entity {}", other.name,
                 number(ref.id));
        }
    }
}

void audit_bot(const Ledger& ledger, MeshHarness& harness, const Bot& bot) {
    const Client& client = bot.player->client;
    const Node* node = harness.server_of(client.id());
    if (bot.is_kicked && client.state() == ClientState::disconnected) {
        return;
    }
    // Only a fault may lose a kick.
    if (bot.is_kicked && ledger.plan.is_calm) {
        fail(promise::sessions, "client {} has been kicked, and is not disconnected",
             number(client.id()));
    }
    if (client.state() != ClientState::playing || node == nullptr) {
        fail(promise::sessions, "client {} is not playing: {}", number(client.id()),
             client.disconnect_reason().message);
    }
    const std::vector<entt::entity> owned = node->server.owned_by(client.id());
    if (owned.size() != 1 || node->registry.all_of<Ghost>(owned.front())) {
        fail(promise::sessions, "client {} is not with its pawn", number(client.id()));
    }
    if (const testing::Comparison same = testing::compare(node->server, client); !same) {
        fail(promise::state, "client {} on server {}: {}", number(client.id()), node->name,
             same.first_mismatch);
    }
    const int presses = node->registry.get<Presses>(owned.front()).count;
    if (presses > bot.presses || (ledger.plan.is_calm && presses != bot.presses)) {
        fail(promise::presses, "{} of client {}'s {} presses counted", presses, number(client.id()),
             bot.presses);
    }
    if (!ledger.plan.is_calm) {
        return;
    }
    const std::uint32_t shouts = node->registry.get<Diary>(owned.front()).shouts;
    if (bot.joins != 1 || shouts != bot.shouts) {
        fail(promise::messages, "client {} joined {} times, and {} of its {} shouts were heard",
             number(client.id()), bot.joins, shouts, bot.shouts);
    }
    for (const auto& [stream, sent] : ledger.news) {
        const auto got = bot.news.find(stream);
        if (const std::uint32_t count = got != bot.news.end() ? got->second.second : 0;
            count != sent) {
            fail(promise::messages, "client {} got {} of the {} news of stream {}",
                 number(client.id()), count, sent, stream);
        }
    }
}

} // namespace

std::optional<Violation> audit(const Ledger& ledger, MeshHarness& harness,
                               const std::deque<Bot>& bots) {
    try {
        audit_coins(ledger, harness);
        for (Node& node : harness.servers) {
            for (const entt::entity ghost : node.registry.view<Ghost>()) {
                audit_ghost(harness, node, ghost);
            }
            for (const auto [entity, owner] : node.registry.view<const Owner>().each()) {
                if (harness.server_of(owner.client) == nullptr) {
                    fail(promise::sessions, "the pawn of client {} has outlived it",
                         number(owner.client));
                }
            }
            for (const entt::entity entity :
                 node.registry.view<Position>(entt::exclude<Ghost, Group, Rooms>)) {
                audit_place(ledger.plan, harness, node, entity);
            }
        }
        for (const Bot& bot : bots) {
            audit_bot(ledger, harness, bot);
        }
    } catch (const Violation& violation) {
        return violation;
    }
    return std::nullopt;
}

} // namespace sim::mesh
