// Sends messages of every kind, both ways.

#include "script/operations.hpp"

namespace sim {
namespace {

SentMessage random_message(Fixture& fixture, std::size_t longest) {
    return {.channel = fixture.random.between<Channel>(0, 3),
            .text = marked_text(fixture, longest),
            .tick = fixture.coming_tick()};
}

template <typename Send>
void send_message(Fixture& fixture, const SentMessage& sent, entt::entity about, Send send) {
    const std::uint32_t serial = fixture.messages.note_sent(sent);
    fixture.trace("  posts message {}", serial);
    with_note(sent.channel, [&]<typename Message>(const Message&) {
        require(send(Message{serial, about, sent.text}), "send");
    });
}

entt::entity pick_replicated(Fixture& fixture) {
    const entt::entity entity = pick_entity(fixture).entity();
    return fixture.server.ref(entity) ? entity : entt::null;
}

/// Chooses recipients, and notes in `sent` which clients they stand for.
entangle::Recipients address(Fixture& fixture, SentMessage& sent) {
    using entangle::Recipients;
    if (const entt::entity observed = pick_replicated(fixture);
        observed != entt::null && fixture.random.chance(0.3)) {
        sent.observed = fixture.server.ref(observed);
        return Recipients::observers_of(observed);
    }
    const ClientId client = fixture.random.chance(0.7) ? pick_client(fixture) : ClientId::none;
    if (client != ClientId::none && fixture.random.chance(0.6)) {
        sent.clients = {client};
        return client;
    }
    sent.all_but = client;
    std::ranges::remove_copy(fixture.server.clients(), std::back_inserter(sent.clients), client);
    return client == ClientId::none ? Recipients::all() : Recipients::all_but(client);
}

template <std::size_t longest>
bool send_from_server(Fixture& fixture) {
    SentMessage sent = random_message(fixture, longest);
    const entt::entity about = pick_replicated(fixture);
    sent.about = fixture.server.ref(about);
    sent.about_known = sent.tick;
    const entangle::Recipients recipients = address(fixture, sent);
    send_message(fixture, sent, about,
                 [&](const auto& note) { return fixture.server.send(recipients, note); });
    return true;
}

template <std::size_t longest>
bool send_from_client(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr) {
        return false;
    }
    entangle::Client& client = participant->player.client;
    SentMessage sent = random_message(fixture, longest);
    const entt::entity about = pick_copy(fixture, client);
    sent.to_server = true;
    sent.clients = {client.id()};
    if (about != entt::null) {
        sent.about = client.ref(about);
        sent.about_known = client.confirmed_tick(about).value_or(sent.tick);
    }
    send_message(fixture, sent, about, [&](const auto& note) { return client.send(note); });
    return true;
}

/// Changes an entity, or ends it, and tells all of that in the same tick.
template <bool ends>
bool announce(Fixture& fixture) {
    const entt::entity about = pick_replicated(fixture);
    if (about == entt::null) {
        return false;
    }
    SentMessage sent = random_message(fixture, 20);
    sent.channel = ends ? Channel::timed : sent.channel;
    sent.about = fixture.server.ref(about);
    sent.about_known = sent.tick;
    sent.all_but = ClientId::none;
    sent.clients.assign(fixture.server.clients().begin(), fixture.server.clients().end());
    send_message(fixture, sent, about, [&](const auto& note) {
        return fixture.server.send(entangle::Recipients::all(), note);
    });
    if constexpr (ends) {
        fixture.server.despawn(about);
    } else {
        fixture.registry.emplace_or_replace<Cargo>(about, marked_text(fixture, longest_label));
    }
    return true;
}

bool chatter(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant != nullptr) {
        participant->chatters_until = fixture.harness.now() + std::chrono::seconds{5};
    }
    return participant != nullptr;
}

} // namespace

void send_plain(Fixture& fixture, ClientId to) {
    send_message(fixture, {.clients = {to}, .tick = fixture.coming_tick()}, entt::null,
                 [&](const auto& note) { return fixture.server.send(to, note); });
}

void send_plain(Fixture& fixture, entangle::Client& from) {
    send_message(fixture,
                 {.to_server = true, .clients = {from.id()}, .tick = fixture.coming_tick()},
                 entt::null, [&](const auto& note) { return from.send(note); });
}

std::vector<Operation> message_operations() {
    return {{"message from server", 50, send_from_server<20>},
            {"large message from server", 2, send_from_server<largest_value>},
            {"announce a change", 15, announce<false>},
            {"announce an end", 8, announce<true>},
            {"chatter", 2, chatter, false},
            {"message from client", 40, send_from_client<20>, false},
            {"large message from client", 2, send_from_client<largest_value>, false}};
}

} // namespace sim
