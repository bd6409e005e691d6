#include "ends.hpp"

#include "report.hpp"

namespace fuzz {
namespace {

using namespace sim;
using namespace std::chrono_literals;
using entangle::Event;

entangle::ServerSettings server_settings(Setup setup, const entangle::Schema& schema) {
    entangle::ServerSettings settings{.ticks_per_send = setup.slow_sends() ? 2U : 1U,
                                      .max_catch_up = 2,
                                      .manual_admission = setup.manual_admission()};
    if (schema.tick_rate() == tick_rate) {
        settings.allows_schema = [](std::uint64_t /*hash*/) { return true; };
    }
    if (setup.low_limits()) {
        settings.limits = {.max_clients = 2,
                           .max_pending_joins = 2,
                           .max_message_bytes = 1000,
                           .max_queued_bytes = 2000,
                           .max_datagrams_per_second = 40,
                           .max_messages_per_second = 10,
                           .max_driven_entities = 1};
    }
    return settings;
}

entangle::ClientSettings client_settings(Setup setup) {
    return {.ticket = {std::byte{1}},
            .timeout = 400ms,
            .max_catch_up = 2,
            .smoothing = {.prediction = !setup.plain_view(), .interpolation = !setup.plain_view()},
            .limits = setup.low_limits()
                          ? entangle::ClientLimits{6, 4, 500, 20'000, 20'000}
                          : entangle::ClientLimits{1000, 1000, 100'000, 100'000, 4'000'000},
            .on_rollback = [](const entangle::RollbackReport&) {}};
}

std::string any_text(Random& random) {
    return std::string(random.one_of({0U, 3U, 3U, 3U, 20U, 300U}), 'x');
}

glm::vec3 any_place(Random& random) {
    return {random.real(-20, 20), 0, random.real(-20, 20)};
}

/// A full queue is no finding, so the outcome of `send` does not matter.
template <typename Send>
void send_note(Random& random, entt::entity about, const Send& send) {
    with_note(random.between<Channel>(0, 3), [&]<typename Message>(const Message&) {
        static_cast<void>(send(Message{1, about, any_text(random)}));
    });
}

/// Returns the entity that the event's message names, which must be null or alive.
entt::entity read_note(const Event& event, const entt::registry& registry) {
    entt::entity about = entt::null;
    for (int channel = 0; channel < 4; ++channel) {
        with_note(static_cast<Channel>(channel), [&]<typename Message>(const Message&) {
            about = event.message<Message>().value_or(Message{.about = about}).about;
        });
    }
    if (about != entt::null && !registry.valid(about)) {
        fail(sim::promise::hostile_peers, "a message names an entity that does not exist");
    }
    return about;
}

} // namespace

const entangle::Schema& game_schema() {
    static const entangle::Schema schema =
        make_schema(tick_rate, Prediction::as_sent, Intervals::on);
    return schema;
}

void edit_hoard(Hoard& hoard, entt::entity other, Random& random) {
    const auto number = random.between<std::int16_t>(-3, 3);
    hoard.shelf.resize(std::min(hoard.shelf.size() + 3, most_hoarded - 1));
    hoard.shelf.insert(hoard.shelf.begin() + 2, {1, other});
    random.among(hoard.tiles) = 9;
    hoard.notes[number] += 'x';
    hoard.perks.insert(number);
    hoard.grudges[other] = number;
    hoard.held = number > 0 ? decltype(hoard.held){number} : Item{1, other};
}

void add_random_components(entt::handle entity, entt::entity other, Random& random) {
    switch (random.between(0, 9)) {
    case 8:
    case 9:
        edit_hoard(entity.get_or_emplace<Hoard>(), other, random);
        break;
    case 0:
        entity.emplace_or_replace<Cargo>("label", std::vector{Item{2, other}},
                                         random.between(0, 9));
        break;
    case 1:
        entity.emplace_or_replace<Blob>(any_text(random));
        break;
    case 2:
        entity.emplace_or_replace<Link>(other);
        break;
    case 3:
        entity.emplace_or_replace<Tether>(std::array{other, entity.entity()});
        break;
    case 4:
        entity.emplace_or_replace<Stats>(Stats{.token = random.bits(), .mass = random.fraction()});
        break;
    case 5:
        entity.emplace_or_replace<Pose>(random.real(-3, 3), glm::quat{any_place(random)});
        break;
    case 6:
        entity.emplace_or_replace<Birthmark>(1U, random.between<std::uint32_t>(0, 9));
        entity.emplace_or_replace<Flag>();
        break;
    default:
        entity.emplace_or_replace<Secret>(1U);
        entity.emplace_or_replace<Rumour>(2U);
    }
}

ServerEnd::ServerEnd(entangle::Transport& transport, Setup setup, const entangle::Schema& schema)
    : server{registry, schema, transport, server_settings(setup, schema)}, random_{setup.bits} {
    for (const Kind kind : {Kind::prop, Kind::statue, Kind::placeless}) {
        require(server.spawn(kind), "Server::spawn");
    }
}

void ServerEnd::update(Time now) {
    server.update(now, [&](entangle::Step& step) {
        play(step);
        for (const entt::entity pawn : server.entities(Kind::pawn)) {
            for (const entt::entity prop : server.entities(Kind::prop)) {
                static_cast<void>(step.as_seen_by<Position>(pawn, prop));
            }
        }
    });
    for (const Event& event : server.events()) {
        answer(event);
    }
    change_world();
}

void ServerEnd::answer(const Event& event) {
    // The client may have left in the update that brought the event, so these calls may fail.
    if (event.kind == Event::Kind::join_requested) {
        static_cast<void>(event.ticket().empty() ? server.refuse(event.client, "no ticket")
                                                 : server.admit(event.client));
    } else if (event.kind == Event::Kind::joined) {
        require(server.spawn(Kind::pawn, entangle::Owner{event.client},
                             entangle::Viewpoint{event.client, 18}),
                "Server::spawn");
        static_cast<void>(random_.chance(0.5) && server.start_level(event.client));
    } else if (event.kind == Event::Kind::message) {
        send_note(random_, read_note(event, registry),
                  [&](const auto& note) { return server.send(event.client, note); });
    }
}

entt::entity ServerEnd::pick() {
    const entt::sparse_set& all = registry.storage<Scripted>();
    return all.empty() ? entt::entity{entt::null} : random_.among(all);
}

void ServerEnd::change_world() {
    const entt::handle entity{registry, pick()};
    const entt::entity other = pick();
    const bool is_pawn = entity && server.entities(Kind::pawn).contains(entity);
    switch (entity ? random_.between(0, 11) : 0) {
    case 0:
        require(server.spawn(random_.between<Kind>(2, 4)), "Server::spawn");
        break;
    case 1:
        is_pawn ? server.teleport(entity) : server.despawn(entity.entity());
        break;
    case 2:
        entity.remove<Cargo, Blob, Link, Tether, Flag>();
        break;
    case 3:
        if (!is_pawn && entity.remove<entangle::Owner>() == 0 && !server.clients().empty()) {
            entity.emplace<entangle::Owner>(server.clients().front());
        }
        break;
    case 4:
        entity.emplace_or_replace<entangle::Parent>(other);
        break;
    case 5:
    case 6:
    case 7:
        entity.emplace_or_replace<Position>(any_place(random_));
        break;
    default:
        add_random_components(entity, other, random_);
    }
    for (const entt::entity prop : server.entities(Kind::prop)) {
        registry.get<Position>(prop).value.x += 0.25F;
    }
    for (Hoard& hoard : registry.storage<Hoard>()) {
        if (random_.chance(0.3)) {
            edit_hoard(hoard, other, random_);
        }
    }
}

ClientEnd::ClientEnd(entangle::Transport& transport, Setup setup)
    : client{registry, game_schema(), transport, client_settings(setup)}, random_{setup.bits} {}

void ClientEnd::update(Time now) {
    client.update(now, play);
    client.present(now);
    for (const Event& event : client.events()) {
        read_note(event, registry);
        if (event.kind == Event::Kind::spawned && random_.chance(0.3)) {
            static_cast<void>(client.predict(event.entity));
        }
    }
    for (const entt::entity pawn : client.entities(Kind::pawn)) {
        const Command command{.stamp = random_.between<std::uint32_t>(0, 3),
                              .east = random_.between<std::int8_t>(-1, 1),
                              .shots = random_.chance(0.1)};
        static_cast<void>(client.set_input(pawn, command));
    }
    if (random_.chance(0.3)) {
        send_note(random_, registry.view<Scripted>().front(),
                  [&](const auto& note) { return client.send(note); });
    }
}

} // namespace fuzz
