#include "game.hpp"

#include <entangle/link.hpp>

namespace manual {

entangle::Result<> answer(entangle::Server& server, const entangle::Event& event) {
    if (event.kind == entangle::Event::Kind::join_requested) {
        return is_valid(event.ticket()) ? server.admit(event.client)
                                        : server.refuse(event.client, "the ticket has expired");
    }
    return {};
}

void host_a_game(const entangle::Schema& schema, entangle::Transport& remote) {
    entt::registry world;
    entt::registry view;
    entangle::ListenTransport transport{remote};
    const auto local = transport.local_client();
    entangle::Server server{world, schema, transport};
    entangle::Client host{view, schema, *local};
}

} // namespace manual
