#include "mesh/host.hpp"

namespace sim::mesh {

using namespace realm;

glm::vec2 Host::anywhere(float low, float high) {
    const float x = random_.real(low, high);
    return {x, random_.real(low, high)};
}

entt::entity Host::spawn_drifter(Server& server, int coins) {
    const Position position{anywhere(0, side)};
    return server.spawn_now(drifter, position, Heading{anywhere(-60, 60)}, Purse{coins}, Diary{})
        .value();
}

void Host::populate(Server& server) {
    // If the server dies before its first checkpoint, another starts the world afresh.
    ledger_->immortals.clear();
    ledger_->coins = 0;
    const auto keep = [&](entt::entity entity) {
        ledger_->immortals.push_back(server.ref(entity));
        ledger_->coins += server.registry().get<Purse>(entity).coins;
        return entity;
    };
    keep(server.spawn_now(trinket, Purse{1}).value());
    for (int count = 0; count < ledger_->plan.drifters; ++count) {
        const entt::entity leader = keep(spawn_drifter(server, 1000));
        if (count % 4 == 0) {
            keep(server.spawn_now(trinket, Purse{100}, Parent{leader}).value());
            server.spawn_now(shadow, Parent{leader}).value();
        } else if (count % 7 == 1) {
            server.registry().emplace<Group>(keep(spawn_drifter(server, 100)), leader);
        }
    }
    ledger_->known = ledger_->immortals;
}

void Host::step(Step& step) {
    Server& server = *step.server();
    ended_.clear();
    for (const Event& event : server.events()) {
        take(server, event);
    }
    if (ledger_->is_resting) {
        return;
    }
    move(step);
    const auto view = step.view<Purse>();
    for (const entt::entity entity : std::vector<entt::entity>(view.begin(), view.end())) {
        if (random_.chance(step.dt()) && !ended_.contains(entity)) {
            act(server, entity);
        }
    }
    if (ledger_->has_news && random_.chance(0.2)) {
        require(server.send(Recipients::all(), News{stream_, ++ledger_->news[stream_]}), "send");
    }
}

void Host::take(Server& server, const Event& event) {
    if (event.kind == Event::Kind::joined) {
        const NetRef ref = server
                               .spawn(pawn, Position{anywhere(0, side)}, Owner{event.client},
                                      Viewpoint{event.client, ledger_->plan.radius}, Diary{})
                               .value();
        ledger_->known.push_back(ref);
    } else if (event.kind == Event::Kind::disconnected) {
        server.commit_spawns();
        for (const entt::entity owned : server.owned_by(event.client)) {
            if (!server.registry().all_of<Ghost>(owned)) {
                end(server, owned);
            }
        }
    } else if (const std::optional<Gift> gift = event.message<Gift>()) {
        receive(server, event.entity, *gift);
    } else if (const std::optional<Shout> shout = event.message<Shout>()) {
        hear(server, event.client, *shout);
    }
}

void Host::receive(Server& server, entt::entity entity, const Gift& gift) {
    Findings& findings = ledger_->findings;
    if (entity == entt::null || ended_.contains(entity)) {
        findings.count("gifts returned");
        give(server, ledger_->immortals.front(), gift.coins);
        return;
    }
    entt::registry& registry = server.registry();
    if (!registry.all_of<Active>(entity)) {
        fail(promise::messages, "a gift came to entity {}, which is not active",
             number(server.ref(entity).id));
    }
    const std::uint32_t last =
        std::exchange(registry.get_or_emplace<Diary>(entity).gifts[gift.stream], gift.number);
    if (gift.number <= last) {
        fail(promise::messages, "entity {} got gift {} of stream {} after gift {}",
             number(server.ref(entity).id), gift.number, gift.stream, last);
    }
    registry.get<Purse>(entity).coins += gift.coins;
    findings.count(gift.stream == stream_ ? "gifts within a server" : "gifts between servers");
}

void Host::hear(Server& server, ClientId client, const Shout& shout) {
    for (const entt::entity owned : server.owned_by(client)) {
        auto* diary = server.registry().try_get<Diary>(owned);
        if (diary == nullptr) {
            fail(promise::messages, "client {} was heard where its pawn is a ghost",
                 number(client));
        }
        if (std::exchange(diary->last_shout, shout.number) >= shout.number) {
            fail(promise::messages, "shout {} of client {} came twice or late", shout.number,
                 number(client));
        }
        ++diary->shouts;
    }
}

void Host::give(Server& server, NetRef to, int coins) {
    require(server.send(Recipients::authority_of(to), Gift{stream_, ++gifts_, coins}), "send");
}

void Host::end(Server& server, entt::entity entity) {
    if (ended_.insert(entity).second) {
        give(server, ledger_->immortals.front(),
             std::exchange(server.registry().get<Purse>(entity).coins, 0));
        server.despawn(entity);
    }
}

void Host::act(Server& server, entt::entity entity) {
    entt::registry& registry = server.registry();
    int& coins = registry.get<Purse>(entity).coins;
    const entt::entity other =
        random_.among(static_cast<const entt::sparse_set&>(registry.storage<Purse>()));
    const bool is_drifter = registry.all_of<Heading>(entity);
    const bool is_mortal =
        is_drifter && std::ranges::count(ledger_->immortals, server.ref(entity)) == 0;
    const int roll = random_.between(0, 19);
    if (roll < 9 && coins > 1) {
        --coins;
        give(server,
             roll < 6 && server.ref(other) ? server.ref(other) : random_.among(ledger_->known), 1);
    } else if (roll < 11 && coins > 20) {
        coins -= 10;
        const Position position{anywhere(0, side)};
        ledger_->known.push_back(
            server.spawn(drifter, position, Heading{anywhere(-60, 60)}, Purse{10}).value());
    } else if (roll < 16 && is_mortal) {
        end(server, entity);
    } else if (roll == 11) {
        registry.emplace_or_replace<Mood>(entity, random_.between(0, 1000));
    } else if (roll == 12) {
        registry.remove<Mood>(entity);
    } else if (roll == 16 && is_drifter) {
        registry.emplace_or_replace<Quarry>(entity, other);
    } else if (roll == 17 && is_drifter) {
        registry.get<Position>(entity).value = anywhere(0, side);
        server.teleport(entity);
    } else if (roll == 18 && is_drifter && registry.remove<Rooms>(entity) == 0 &&
               random_.chance(0.3)) {
        registry.emplace<Rooms>(entity, std::vector{RoomId{number(Plan::first_dungeon) +
                                                           random_.between<std::uint32_t>(0, 2)}});
    } else if (roll == 19 && is_drifter && registry.remove<Pinned>(entity) == 0 &&
               random_.chance(0.3)) {
        registry.emplace<Pinned>(entity);
    }
}

} // namespace sim::mesh
