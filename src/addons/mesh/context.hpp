#pragma once

#include "addons/mesh/cluster/roster.hpp"
#include "server/server_host.hpp"

namespace entangle::mesh {

/// What every part of a mesh works on.
struct Context {
    Server& server;
    detail::ServerHost& host;
    const MeshSettings& settings;
    Roster& roster;
    /// That of the update under way.
    const Time& now;

    [[nodiscard]] entt::registry& registry() const { return host.entities.registry(); }
    [[nodiscard]] Tick tick() const { return host.entities.tick(); }
    [[nodiscard]] RunId self() const { return roster.self(); }
    [[nodiscard]] std::int64_t ticks_in(Duration span) const {
        return host.rate.whole_ticks_in(span);
    }

    /// Whether what another server sent at this tick is to wait until that has been stepped here.
    /// Nothing waits for a clock that is more than a second ahead.
    [[nodiscard]] bool is_early(Tick sent) const {
        return sent > tick() && sent <= tick() + ticks_in(std::chrono::seconds{1});
    }

    /// Whether another server can be given entities: it is not ending, and has not gone quiet.
    [[nodiscard]] bool is_open(RunId run) const {
        return run != self() && roster.is_open(run, now - 3 * settings.checkpoint_interval);
    }
    /// Beyond a lease, the others wait this long for clocks that differ and for slow writes.
    [[nodiscard]] Duration expiry() const { return settings.lease + settings.lease / 4; }

    void warn(const std::string& text) const {
        host.warnings.say("server '" + settings.name + "' " + text);
    }
    [[nodiscard]] std::string name_of(RunId run) const {
        const Roster::Member* member = roster.find(roster.successor(run));
        return member != nullptr ? member->head.name : std::string{};
    }
};

} // namespace entangle::mesh
