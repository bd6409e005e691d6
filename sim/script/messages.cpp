// Sends messages of every kind, both ways.

#include "script/operations.hpp"

namespace sim {
namespace {

Letter random_letter(Stage& stage, std::size_t longest) {
    return {.channel = stage.dice.between<Channel>(0, 3),
            .text = random_text(stage.dice, longest),
            .tick = stage.server.tick() + (stage.step ? 0 : 1)};
}

template <typename Send>
void post_letter(Stage& stage, const Letter& letter, entt::entity subject, Send send) {
    const std::uint32_t serial = stage.messages.post(letter);
    stage.trace("  posts message {}", serial);
    with_note(letter.channel, [&]<typename Message>(const Message&) {
        require(send(Message{serial, subject, letter.text}), "send");
    });
}

entt::entity pick_replicated(Stage& stage) {
    const entt::entity entity = pick_entity(stage).entity();
    return stage.server.ref(entity) ? entity : entt::null;
}

/// Chooses recipients, and notes in the letter whom they stand for.
entangle::Recipients address(Stage& stage, Letter& letter) {
    using entangle::Recipients;
    if (const entt::entity observed = pick_replicated(stage);
        observed != entt::null && stage.dice.chance(0.3)) {
        letter.observed = stage.server.ref(observed);
        return Recipients::observers_of(observed);
    }
    const ClientId client = stage.dice.chance(0.7) ? pick_client(stage) : ClientId::none;
    if (client != ClientId::none && stage.dice.chance(0.6)) {
        letter.clients = {client};
        return client;
    }
    letter.all_but = client;
    std::ranges::remove_copy(stage.server.clients(), std::back_inserter(letter.clients), client);
    return client == ClientId::none ? Recipients::all() : Recipients::all_but(client);
}

template <std::size_t longest>
bool send_from_server(Stage& stage) {
    Letter letter = random_letter(stage, longest);
    const entt::entity subject = pick_replicated(stage);
    letter.subject = stage.server.ref(subject);
    letter.subject_known = letter.tick;
    const entangle::Recipients recipients = address(stage, letter);
    post_letter(stage, letter, subject,
                [&](const auto& note) { return stage.server.send(recipients, note); });
    return true;
}

template <std::size_t longest>
bool send_from_client(Stage& stage) {
    Seat* seat = pick_seat(stage);
    if (seat == nullptr) {
        return false;
    }
    entangle::Client& client = seat->player.client;
    Letter letter = random_letter(stage, longest);
    const entt::entity subject = pick_copy(stage, client);
    letter.to_server = true;
    letter.clients = {client.id()};
    if (subject != entt::null) {
        letter.subject = client.ref(subject);
        letter.subject_known = client.confirmed_tick(subject).value_or(letter.tick);
    }
    post_letter(stage, letter, subject, [&](const auto& note) { return client.send(note); });
    return true;
}

} // namespace

std::vector<Operation> message_operations() {
    return {{"message from server", 50, send_from_server<20>},
            {"large message from server", 2, send_from_server<largest_value>},
            {"message from client", 40, send_from_client<20>, false},
            {"large message from client", 2, send_from_client<largest_value>, false}};
}

} // namespace sim
