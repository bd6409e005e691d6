#pragma once

#include "findings.hpp"
#include "oracle/history.hpp"

namespace sim {

/// Checks that the server drives each entity with its owner's input, which is neither early nor
/// older than the last; and that it sees each press once.
class InputCheck {
public:
    InputCheck(const History& history, Findings& findings)
        : history_{history}, findings_{findings} {}

    /// Call after a successful `set_input`.
    void note_given(const entangle::Client& client, entt::entity pawn, const Command& command);
    /// Call at the start of a client's step.
    void note_predicted(const entangle::Step& step, ClientId client);
    /// Call at the start of the server's step.
    void check_applied(const entangle::Step& step);

    /// Whether the entity's owner gave its input for the server's latest tick.
    [[nodiscard]] bool was_on_time(NetRef pawn) const { return on_time_.contains(pawn); }
    /// Whether a press that the server saw in this input may have been given in an older one.
    [[nodiscard]] bool may_have_moved(NetRef pawn, std::uint32_t stamp) const {
        return moved_.contains({pawn.id, stamp});
    }
    /// Describes a press of the client's that the server has yet to see; blank if there is none.
    [[nodiscard]] std::string outstanding(ClientId client) const;
    [[nodiscard]] std::int64_t count_outstanding(ClientId client) const;
    /// Call only when nothing is in flight.
    void forget();

private:
    /// The inputs from one that had a press up to the tick that took it.
    struct Press {
        ClientId client{};
        NetRef pawn;
        std::uint32_t first_stamp = 0;
        std::uint32_t last_stamp = 0;
        /// The tick as of which the client knew that it owned the entity.
        Tick known{};
        bool taken = false;
        /// The key has stayed down since, with no tick between, so another `true` is no new press.
        bool held = true;
        /// In how many of the client's ticks in a row the entity had a press, with this one.
        int run = 0;
        /// The server may have seen it already, as what was taken for an earlier press.
        bool is_doubtful = false;
    };

    void take_presses(const entangle::Step& step, ClientId client, const std::set<NetRef>& driven,
                      const std::set<NetRef>& fired);
    void check_not_early(NetRef pawn, const Command& command, const entangle::Step& step);
    void check_held(entt::handle pawn, const Command& command, Tick tick);
    void check_press(NetRef pawn, const Command& command);
    [[nodiscard]] bool is_owed(const Press& press) const;

    const History& history_;
    Findings& findings_;
    /// The stamps that clients have stepped each entity with, by tick. Inputs that are under way
    /// carry on into the next life of a pooled entity, so they are kept by id.
    std::set<std::tuple<Tick, entangle::NetId, std::uint32_t>> given_;
    /// By stamp and author: the first tick that an input was given for.
    std::map<std::pair<std::uint32_t, ClientId>, Tick> first_ticks_;
    /// The same key: the tick that took an input's press, after a jump ahead.
    std::map<std::pair<std::uint32_t, ClientId>, Tick> put_off_;
    /// The last tick that each client has stepped, outside replays.
    std::map<ClientId, Tick> stepped_;
    std::map<ClientId, Tick> highest_stepped_;
    /// The newest stamp when each client's clock last jumped back.
    std::map<ClientId, std::uint32_t> stamp_at_jump_;
    /// By entity: the last tick of its client's that took a press, and that press's `run`.
    std::map<entangle::NetId, std::pair<Tick, int>> runs_;
    std::set<std::pair<entangle::NetId, std::uint32_t>> moved_;
    std::set<NetRef> on_time_;
    std::map<entangle::NetId, std::deque<Press>> presses_;
};

} // namespace sim
