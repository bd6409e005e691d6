#include "inspector/site.hpp"

#include <entangle/inspector.hpp>

namespace entangle {

struct Inspector::State {
    explicit State(std::shared_ptr<inspector::Subject> subject) : site{std::move(subject)} {}

    static Result<Inspector> open(std::shared_ptr<inspector::Subject> subject, std::uint16_t port) {
        auto state = std::make_unique<State>(std::move(subject));
        if (const Result<> listening = state->site.listen(port); !listening) {
            return listening.error();
        }
        return Inspector{std::move(state)};
    }

    inspector::Site site;
};

Result<Inspector> Inspector::open(Server& server, InspectorSettings settings) {
    Result<Inspector> opened = State::open(inspector::subject_of(server), settings.port);
    if (opened) {
        server.set_clock(inspector::real_time);
    }
    return opened;
}

Result<Inspector> Inspector::open(Client& client, InspectorSettings settings) {
    return State::open(inspector::subject_of(client), settings.port);
}

Inspector::Inspector(std::unique_ptr<State> state) : state_{std::move(state)} {}
Inspector::Inspector(Inspector&& other) noexcept = default;
Inspector& Inspector::operator=(Inspector&& other) noexcept = default;
Inspector::~Inspector() = default;

std::uint16_t Inspector::port() const {
    return state_->site.port();
}

std::string Inspector::url() const {
    return "http://127.0.0.1:" + std::to_string(port()) + "/";
}

} // namespace entangle
