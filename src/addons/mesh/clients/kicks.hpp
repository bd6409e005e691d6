#pragma once

#include "addons/mesh/links/links.hpp"

namespace entangle::mesh {

/// Kicks the clients of other servers. Every server keeps a kick for a while, since its client may
/// be between two of them.
class Kicks {
public:
    Kicks(const Context& context, Links& links) : context_{context}, links_{&links} {}

    void send(const Kick& kick) {
        links_->send_to_others(kick);
        take(kick);
    }
    void take(const Kick& kick) { kept_.try_emplace(kick.client, kick, context_.now); }

    /// Before each step.
    void update() {
        constexpr Duration span = std::chrono::seconds{30};
        std::erase_if(kept_, [&](const auto& entry) {
            const auto& [kick, since] = entry.second;
            server::Session* session = context_.host.sessions.find_resident(kick.client);
            const bool is_here = session != nullptr && session->has_joined();
            if (is_here) {
                context_.host.scopes.sending().finish();
                context_.host.departures.kick(*session, {Cause::kicked, kick.reason},
                                              kick.patience);
            }
            return is_here || context_.now - since > span;
        });
    }

private:
    Context context_;
    Links* links_;
    std::map<ClientId, std::pair<Kick, Time>> kept_;
};

} // namespace entangle::mesh
