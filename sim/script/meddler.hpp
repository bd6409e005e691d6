#pragma once

#include "game/game.hpp"
#include "random.hpp"

namespace sim {

struct Fixture;

/// A game's listeners. They hear every signal that the library causes in one registry, and now and
/// then destroy, create or change entities from inside one.
///
/// On the server they keep to decoys: movers that the script leaves alone. On a client they take
/// local entities, predicted rockets, and copies of decoys, which the server then despawns.
class Meddler {
public:
    /// Lets the listeners act, or keeps them quiet, for as long as it lives. They are quiet while
    /// the game's own code runs, which holds handles and loops over views.
    class Scope {
    public:
        Scope(Fixture& fixture, bool may_act);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        Fixture* fixture_;
        bool before_;
    };

    /// `client` is null for the server's registry.
    Meddler(Fixture& fixture, entangle::Client* client, std::uint64_t seed);
    Meddler(const Meddler&) = delete;
    Meddler& operator=(const Meddler&) = delete;

private:
    template <typename... Components>
    void listen();
    void hear(entt::entity cause);
    void act_on_server();
    void act_on_client();
    void spawn_decoy();
    void destroy_copy();
    /// One of the entities that have the component, but none that is busy. It is busy from now on.
    template <typename Component>
    [[nodiscard]] entt::entity pick();

    Fixture* fixture_;
    entangle::Client* client_;
    entt::registry* registry_;
    Random random_;
    /// The entities that signals are under way for, or that are being acted on.
    std::vector<entt::entity> busy_;
    std::size_t depth_ = 0;
    std::vector<entt::scoped_connection> connections_;
};

} // namespace sim
