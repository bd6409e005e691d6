#include "inspector/site.hpp"

#include <entangle/inspector.hpp>

namespace entangle {

Result<Inspector> Inspector::open(Server& server, InspectorSettings settings) {
    auto site = inspector::Site::open(inspector::subject_of(server), settings.port);
    if (!site) {
        return site.error();
    }
    server.set_clock([] { return std::chrono::steady_clock::now().time_since_epoch(); });
    return Inspector{*std::move(site)};
}

Result<Inspector> Inspector::open(Client& client, InspectorSettings settings) {
    auto site = inspector::Site::open(inspector::subject_of(client), settings.port);
    if (!site) {
        return site.error();
    }
    return Inspector{*std::move(site)};
}

Inspector::Inspector(std::unique_ptr<inspector::Site> site) : site_{std::move(site)} {}
Inspector::Inspector(Inspector&& other) noexcept = default;
Inspector& Inspector::operator=(Inspector&& other) noexcept = default;
Inspector::~Inspector() = default;

std::uint16_t Inspector::port() const {
    return site_->port();
}

std::string Inspector::address() const {
    return "http://127.0.0.1:" + std::to_string(port()) + "/";
}

} // namespace entangle
