#pragma once

#include "addons/mesh/links/links.hpp"

namespace entangle::mesh {

/// Finds the servers of the clients that own entities here or look from them, but are not here.
class AbsentOwners {
public:
    AbsentOwners(const Context& context, Links& links) : context_{context}, links_{&links} {}

    /// For each checkpoint.
    void update();
    void take(RunId from, RollCall call);

    /// `none` unless the client is such an owner, and has been found.
    [[nodiscard]] RunId server_of(ClientId client) const {
        const auto found = owners_.find(client);
        return found != owners_.end() ? found->second.server : RunId::none;
    }
    [[nodiscard]] bool empty() const { return owners_.empty(); }

private:
    struct Absent {
        RunId server{};
        Time next_call{};
        /// The calls since the last answer. Each doubles the wait, since it may have left for good.
        int unanswered = 0;
        bool is_owner = true;
    };

    [[nodiscard]] bool is_here(ClientId client) const {
        return context_.host.sessions.find_resident(client) != nullptr;
    }

    Context context_;
    Links* links_;
    std::map<ClientId, Absent> owners_;
};

} // namespace entangle::mesh
