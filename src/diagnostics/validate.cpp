#include "diagnostics/validate.hpp"

#include "client/client_host.hpp"
#include "server/server_host.hpp"

namespace entangle::diagnostics {
namespace {

void validate_baselines(const server::SnapshotHistory& history, const server::ClientScope& scope,
                        protocol::SlotIndex slot, const client::Decoder& decoder,
                        client::Horizon horizon) {
    const server::Row& row = history.row(scope.entities()[slot]);
    const protocol::AckedSnapshots acked = scope.acked(slot);
    const schema::Layout::Share& share = row.layout->share(scope.slots().is_owned(slot));
    protocol::Delta delta;
    // Between sends, an interim packet may already have heard of the newest snapshot.
    if (acked.newest < row.reshaped || acked.newest == history.newest() ||
        !history.find_delta(row, share, acked, delta)) {
        return;
    }
    const wire::Ages ages = choose_baselines(acked, history.baseline_range(row));
    wire::Baselines theirs{};
    const wire::Ages their_ages = decoder.find_baselines(slot, history.newest(), horizon, theirs);
    // Beyond the window, the client may have a stand-in of another age, but with the same lanes.
    ENTANGLE_ASSERT(theirs[0] != nullptr &&
                        (their_ages == ages || ages[0] >= history.cadence().window),
                    "the server and the client choose the same three baselines");
    for (std::size_t index = 0; index < theirs.size(); ++index) {
        ENTANGLE_ASSERT(std::equal(theirs[index], theirs[index] + share.layout->lanes.size(),
                                   delta.baselines[index]),
                        "the server and the client have the same lanes in each baseline");
    }
}

} // namespace

void validate(const Server& server) {
    if constexpr (base::assertions_on) {
        server.finish_send();
        detail::host_of(server).history.validate();
        detail::host_of(server).scopes.validate();
    }
}

void validate(const Client& client) {
    if constexpr (base::assertions_on) {
        detail::host_of(client).replica.validate();
    }
}

void validate(const Server& server, const Client& client) {
    server.finish_send();
    const detail::ServerHost& host = detail::host_of(server);
    const Result<server::Session*> session = host.sessions.find_joined(client.id());
    if (!base::assertions_on || !session || client.state() == ClientState::disconnected) {
        return;
    }
    const server::ClientScope& scope = host.scopes[(*session)->viewer];
    const connection::Connection& connection = (*session)->connection;
    ENTANGLE_ASSERT(scope.acks().in_flight() == connection.in_flight(),
                    "each packet of a joined session is recorded once in its scope");
    // The horizon that the server's last packets named.
    const auto sequence =
        static_cast<std::size_t>(connection.next_sequence()) - connection.in_flight() - 1;
    const client::Horizon horizon{scope.acks().horizon_snapshot(),
                                  static_cast<std::uint32_t>(sequence)};
    ENTANGLE_ASSERT(horizon.sequence == scope.acks().horizon_sequence(),
                    "a scope hears the outcome of every packet from the first");
    for (protocol::SlotIndex slot = 0; slot < scope.entities().size(); ++slot) {
        if (scope.entities()[slot] != server::none &&
            !scope.slots().is(&server::Block::in_transfer, slot)) {
            validate_baselines(host.history, scope, slot,
                               *detail::host_of(client).replica.decoder(), horizon);
        }
    }
}

} // namespace entangle::diagnostics
