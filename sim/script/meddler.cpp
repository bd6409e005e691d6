#include "script/meddler.hpp"

#include "oracle/state_check.hpp"
#include "script/operations.hpp"

namespace sim {
namespace {

using entangle::Presented;

/// The meddler's own entities, on either side.
struct Decoy {};

constexpr std::size_t most_decoys = 8;
/// A listener may act inside another's act, but no deeper.
constexpr std::size_t max_depth = 2;

} // namespace

Meddler::Scope::Scope(Fixture& fixture, bool may_act)
    : fixture_{&fixture}, before_{std::exchange(fixture.listeners_act, may_act)} {}

Meddler::Scope::~Scope() {
    fixture_->listeners_act = before_;
}

Meddler::Meddler(Fixture& fixture, entangle::Client* client, std::uint64_t seed)
    : fixture_{&fixture},
      client_{client},
      registry_{client != nullptr ? &client->registry() : &fixture.registry},
      random_{seed} {
    using namespace entangle;
    listen<entt::entity, Identity, Authority, AutonomousProxy, SimulatedProxy, Active, Despawning,
           OutOfView, Replicated, Owner, Expiry, AlwaysRelevant, OwnerOnly, Rooms, Parent, Group,
           Importance>();
    listen<Presented<Position>, Presented<Pose>, Presented<Badge>, Presented<Parent>>();
    listen<Position, Pose, Motion, Badge, Stats, Cargo, Link, Tether, Secret, Rumour, Birthmark,
           Origin, Flag, Blob, Flight, Score, Command>();
}

template <typename... Components>
void Meddler::listen() {
    const auto connect = [&](auto sink) {
        connections_.emplace_back(sink.template connect<&Meddler::hear>(*this));
    };
    (connect(registry_->on_construct<Components>()), ...);
    (connect(registry_->on_update<Components>()), ...);
    (connect(registry_->on_destroy<Components>()), ...);
}

void Meddler::hear(entt::entity cause) {
    if (!fixture_->listeners_act || depth_ == max_depth ||
        !random_.chance(fixture_->plan.meddling)) {
        return;
    }
    const std::size_t outer = busy_.size();
    busy_.push_back(cause);
    ++depth_;
    if (client_ != nullptr) {
        act_on_client();
    } else {
        act_on_server();
    }
    --depth_;
    busy_.resize(outer);
}

template <typename Component>
entt::entity Meddler::pick() {
    const entt::sparse_set& all = registry_->storage<Component>();
    const entt::entity picked = all.empty() ? entt::null : random_.among(all);
    return std::ranges::count(busy_, picked) == 0 ? busy_.emplace_back(picked) : entt::null;
}

void Meddler::act_on_server() {
    const entt::entity decoy = pick<Decoy>();
    const int act = random_.between(0, 5);
    if (decoy == entt::null || act < 2) {
        spawn_decoy();
        return;
    }
    const NetRef ref = fixture_->server.ref(decoy);
    if (act == 2) {
        fixture_->trace("a listener destroys decoy {}", name(ref));
        fixture_->findings.count("entities destroyed by listeners");
        fixture_->history.note_destroyed(ref);
        registry_->destroy(decoy);
    } else if (act == 3) {
        fixture_->server.despawn(decoy);
    } else if (registry_->remove<Link>(decoy) == 0) {
        fixture_->findings.count("entities changed by listeners");
        registry_->emplace<Link>(decoy, pick<Decoy>());
    }
}

/// Half of the decoys have an owner, who predicts them.
void Meddler::spawn_decoy() {
    entangle::Server& server = fixture_->server;
    if (registry_->storage<Decoy>().size() >= most_decoys) {
        return;
    }
    fixture_->findings.count("entities made by listeners");
    const Position place{random_place(random_)};
    const Motion motion{random_place(random_) * glm::vec3{0.2F, 0, 0.2F}};
    const std::span<const ClientId> clients = server.clients();
    if (!clients.empty() && random_.chance(0.5)) {
        const entangle::Owner owner{random_.among(clients)};
        require(server.spawn(Kind::mover, place, motion, Decoy{}, owner), "Server::spawn");
    } else if (!server.spawn_now(Kind::mover, place, motion, entangle::AlwaysRelevant{}, Decoy{})) {
        // Another spawn is under way.
        server.spawn_prefab([place](entangle::Prefab& prefab) {
            prefab.add(Kind::mover, place, Link{prefab.add(Kind::mover, place, Decoy{})}, Decoy{});
        });
    }
}

void Meddler::act_on_client() {
    const entt::entity local = pick<Decoy>();
    const int act = random_.between(0, 5);
    if (act < 2) {
        destroy_copy();
    } else if (local != entt::null && act == 2) {
        registry_->destroy(local);
    } else if (local != entt::null && act == 3) {
        registry_->emplace_or_replace<Position>(local, random_place(random_));
    } else if (registry_->storage<Decoy>().size() < most_decoys) {
        // Its components move those of the copies about in their storages.
        const entt::entity made = registry_->create();
        registry_->emplace<Position>(made);
        registry_->emplace<Stats>(made);
        registry_->emplace<Decoy>(made);
    }
}

void Meddler::destroy_copy() {
    const entt::entity copy = pick<entangle::Identity>();
    if (copy == entt::null) {
        return;
    }
    const NetRef ref = identity_of(*registry_, copy);
    const entt::entity original = fixture_->server.resolve(ref);
    const bool is_guess =
        !ref && registry_->get<entangle::Identity>(copy).archetype == Kind::rocket;
    if (is_guess || fixture_->registry.all_of<Decoy>(original)) {
        fixture_->trace("client {}: a listener destroys {}", number(client_->id()), name(ref));
        fixture_->findings.count("copies destroyed by listeners");
        fixture_->history.note_lost(client_->id(), ref);
        fixture_->server.despawn(original);
        registry_->destroy(copy);
    }
}

} // namespace sim
