#pragma once

#include "addons/mesh/clients/sessions.hpp"

namespace entangle::mesh {

/// The clients that are this server's, and what each needs to be found again after a crash.
class Residents {
public:
    struct Resident {
        /// It admits the client until its session `is_settled`.
        protocol::ResumeToken pass;
        /// How many more of its ordered messages the former server has already had.
        std::uint64_t repeats = 0;
    };

    Residents(const Context& context, const Forwards& forwards)
        : context_{context}, forwards_{&forwards} {}

    void joined(ClientId client);
    /// Makes the session resident, and tells its client so.
    Resident& take_in(Session& session, const ClientRecord& record, Tick first_tick);
    void forget(ClientId client) { residents_.erase(client); }
    /// For a session that has ended.
    void left(const Session& session);
    /// The game has now had the events of those that have joined and left so far.
    void stepped() {
        newcomers_.clear();
        ended_.clear();
    }
    [[nodiscard]] bool is_newcomer(ClientId client) const { return newcomers_.contains(client); }
    /// Whether the game has yet to hear that the client has left.
    [[nodiscard]] bool has_just_left(ClientId client) const { return ended_.contains(client); }
    /// Sends the directions that are due.
    void update();

    [[nodiscard]] Resident* find(ClientId client) {
        const auto found = residents_.find(client);
        return found != residents_.end() ? &found->second : nullptr;
    }
    [[nodiscard]] ClientRecord record_of(ClientId client) const;
    /// Of the clients that the game knows to be here, so that a checkpoint agrees with its
    /// entities.
    [[nodiscard]] std::vector<ClientRecord> records() const;
    /// For a client that is not here: the address of a server that knows more, if any. It is empty
    /// while that server seems dead, and nobody has taken its place.
    [[nodiscard]] std::optional<std::string> refer(const protocol::Join& join) const;

private:
    [[nodiscard]] std::vector<std::string> addresses() const;

    Context context_;
    const Forwards* forwards_;
    entt::dense_map<ClientId, Resident> residents_;
    std::set<ClientId> newcomers_;
    std::map<ClientId, ClientRecord> ended_;
    std::vector<ClientId> undirected_;
    std::vector<std::string> addresses_;
    std::uint64_t membership_ = 0;
};

} // namespace entangle::mesh
