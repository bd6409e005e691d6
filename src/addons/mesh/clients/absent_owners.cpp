#include "addons/mesh/clients/absent_owners.hpp"

namespace entangle::mesh {

void AbsentOwners::update() {
    constexpr Duration call_interval = std::chrono::seconds{1};
    constexpr int max_doublings = 5;
    const auto note = [&](ClientId client) {
        if (client != ClientId::none && !is_here(client)) {
            owners_[client].is_owner = true;
        }
    };
    entt::registry& registry = context_.registry();
    registry.view<const Owner>(entt::exclude<Ghost>).each([&](const Owner& owner) {
        note(owner.client);
    });
    registry.view<const Viewpoint>(entt::exclude<Ghost>).each([&](const Viewpoint& viewpoint) {
        note(viewpoint.client);
    });
    std::erase_if(owners_, [](const auto& entry) { return !entry.second.is_owner; });
    RollCall call;
    for (auto& [client, absent] : owners_) {
        absent.is_owner = false;
        if (context_.now >= absent.next_call) {
            // One call may miss a client that is crossing.
            absent.server = absent.unanswered > 1 ? RunId::none : absent.server;
            absent.next_call = context_.now + call_interval * (1 << absent.unanswered);
            absent.unanswered = std::min(absent.unanswered + 1, max_doublings);
            call.clients.push_back(client);
        }
    }
    if (!call.clients.empty()) {
        links_->send_to_others(call);
    }
}

void AbsentOwners::take(RunId from, RollCall call) {
    if (!std::exchange(call.is_answer, true)) {
        std::erase_if(call.clients, [&](ClientId client) { return !is_here(client); });
        if (!call.clients.empty()) {
            links_->send(from, call);
        }
        return;
    }
    for (const ClientId client : call.clients) {
        if (const auto found = owners_.find(client); found != owners_.end()) {
            found->second.server = from;
            found->second.unanswered = 0;
        }
    }
}

} // namespace entangle::mesh
