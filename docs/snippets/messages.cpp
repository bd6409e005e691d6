#include "game.hpp"

namespace manual {

void describe_messages(entangle::SchemaBuilder& types) {
    types.message<Chat>(1, "Chat").field("text", &Chat::text, entangle::max_length(200));
    types.message<Explosion>(2, "Explosion")
        .field("victim", &Explosion::victim)
        .unreliable()
        .on_timeline();
}

void relay_chat(entangle::Server& server) {
    for (const entangle::Event& event : server.events()) {
        if (const std::optional<Chat> chat = event.message<Chat>()) {
            const auto sent = server.send(entangle::Recipients::all_but(event.client), *chat);
            if (!sent) {
                report(sent.error());
            }
        }
    }
}

} // namespace manual
