#pragma once

#include "oracle/history.hpp"

namespace sim {

/// Checks one client's entities against the server's history.
class ReplicaCheck {
public:
    ReplicaCheck(const entangle::Client& client, const History& history)
        : client_{client}, history_{history} {}

    /// Call after each of the client's updates. Returns how many entities it checked.
    std::size_t check();
    /// Lets go of the server's past ticks, and of the entities that are gone.
    void forget();

private:
    /// What the client last showed under one id.
    struct Copy {
        NetRef ref;
        entt::entity entity = entt::null;
        std::shared_ptr<const TickState> tick_state;
        bool in_view = false;
        bool frozen = false;
        /// The server's tick when the copy was last checked.
        Tick noticed{};
        Value birthmark;
        Value origin;
    };

    template <typename... Arguments>
    [[noreturn]] void reject(NetRef ref, std::string_view what, const Arguments&... details) const;

    [[nodiscard]] bool can_wait(entt::entity entity, NetRef ref) const;
    void check_departures();
    void check_entity(entt::entity entity, NetRef ref);
    void check_order(const Copy& copy, NetRef ref, Tick tick) const;
    void check_role(entt::entity entity, const Entry& entry) const;
    void check_sent_once(const Copy& before, const Entry& entry, Tick tick, std::size_t part,
                         Value& kept) const;
    void check_group(const TickState& tick_state, const Entry& entry);

    const entangle::Client& client_;
    const History& history_;
    ClientId session_{};
    std::map<entangle::NetId, Copy> copies_;
    /// By leader, within one `check`.
    std::set<std::pair<NetRef, Tick>> groups_checked_;
    State shown_;
};

} // namespace sim
