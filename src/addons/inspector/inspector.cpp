#include "addons/inspector/http/http_server.hpp"

#include <entangle/inspector.hpp>

namespace entangle {

struct Inspector::State : inspector::HttpServer {
    using HttpServer::HttpServer;

    static Result<Inspector> open(std::shared_ptr<inspector::InspectedWorld> world,
                                  std::uint16_t port) {
        auto state = std::make_unique<State>(std::move(world));
        if (const Result<> listening = state->listen(port); !listening) {
            return listening.error();
        }
        return Inspector{std::move(state)};
    }
};

Result<Inspector> Inspector::open(Server& server, InspectorSettings settings) {
    Result<Inspector> opened = State::open(inspector::inspect(server), settings.port);
    if (opened) {
        server.set_clock(inspector::real_time);
    }
    return opened;
}

Result<Inspector> Inspector::open(Client& client, InspectorSettings settings) {
    return State::open(inspector::inspect(client), settings.port);
}

Inspector::Inspector(std::unique_ptr<State> state) : state_{std::move(state)} {}
Inspector::Inspector(Inspector&& other) noexcept = default;
Inspector& Inspector::operator=(Inspector&& other) noexcept = default;
Inspector::~Inspector() = default;

std::uint16_t Inspector::port() const {
    return state_->port();
}

std::string Inspector::url() const {
    return "http://127.0.0.1:" + std::to_string(port()) + "/";
}

} // namespace entangle
