#include "addons/mesh/clients/residents.hpp"

namespace entangle::mesh {

void Residents::joined(ClientId client) {
    Resident& resident = residents_[client] = {{client}};
    std::ranges::generate(resident.pass.secret,
                          [] { return static_cast<std::uint32_t>(random_number()); });
    undirected_.push_back(client);
    newcomers_.insert(client);
}

void Residents::left(const Session& session) {
    const Resident* resident = find(session.id());
    if (resident != nullptr && session.is_resident) {
        if (!is_newcomer(session.id())) {
            ended_[session.id()] = {resident->pass};
        }
        // A client that has yet to change over looks for its session with its pass.
        if (session.departure && !session.is_settled) {
            context_.host.sessions.revoke(resident->pass, session.departure->reason);
        }
    }
    forget(session.id());
}

Residents::Resident& Residents::take_in(Session& session, const ClientRecord& record,
                                        Tick first_tick) {
    furnish(context_, session, record.rooms, record.budget);
    context_.host.sessions.set_resident(session, true);
    session.is_settled = false;
    // The game may have had nothing to say of a client that was not its own.
    context_.host.scopes.interest().book().reconsider_viewer(session.viewer);
    tell(context_, session, protocol::Taken{first_tick});
    undirected_.push_back(session.id());
    return residents_[session.id()] = {record.pass};
}

/// A few that follow this server in the roster, so that all share the asking. Its own comes last:
/// that is where the client's new server is if this one is started again.
std::vector<std::string> Residents::addresses() const {
    constexpr std::size_t max_others = 4;
    std::vector<std::string> found;
    for (const bool is_later : {true, false}) {
        for (const auto& [run, member] : context_.roster.members()) {
            if (run != context_.self() && (run > context_.self()) == is_later &&
                !member.head.is_over() && found.size() < max_others) {
                found.push_back(member.head.address);
            }
        }
    }
    found.push_back(context_.settings.address);
    return found;
}

void Residents::update() {
    const std::uint64_t membership = context_.roster.membership_changes();
    if (std::exchange(membership_, membership) != membership &&
        std::exchange(addresses_, addresses()) != addresses()) {
        undirected_.assign(context_.host.sessions.clients().begin(),
                           context_.host.sessions.clients().end());
    }
    const Duration patience =
        context_.expiry() + context_.settings.lease + context_.host.settings.resume_grace;
    for (const ClientId client : undirected_) {
        if (const Resident* resident = find(client)) {
            tell(context_, *context_.host.sessions.find(client),
                 protocol::Directions{to_number(context_.self()), resident->pass, patience,
                                      addresses_});
        }
    }
    undirected_.clear();
}

ClientRecord Residents::record_of(ClientId client) const {
    const Session& session = *context_.host.sessions.find(client);
    return {residents_.at(client).pass, rooms_of(context_, session), session.budget};
}

std::vector<ClientRecord> Residents::records() const {
    std::vector<ClientRecord> all;
    all.reserve(residents_.size());
    for (const auto& [client, resident] : residents_) {
        if (!is_newcomer(client)) {
            all.push_back(record_of(client));
        }
    }
    for (const auto& [client, record] : ended_) {
        all.push_back(record);
    }
    return all;
}

std::optional<std::string> Residents::refer(const protocol::Join& join) const {
    // A search has the client's last server for its ticket.
    const std::optional<RunId> home =
        join.resume_only ? base::unpacked<RunId>(join.ticket) : std::nullopt;
    const auto forward = forwards_->clients.find(join.token->client);
    const RunId next = context_.roster.successor(
        forward != forwards_->clients.end() ? forward->second.to : home.value_or(RunId::none));
    const Roster::Member* member = context_.roster.find(next);
    if (!home || next == context_.self() || member == nullptr) {
        return std::nullopt;
    }
    const bool is_alive =
        !member->head.is_over() && context_.now - member->seen < context_.settings.lease / 2;
    return is_alive ? member->head.address : std::string{};
}

} // namespace entangle::mesh
