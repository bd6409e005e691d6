#include "wire/scalar.hpp"

#include <entangle/explanation.hpp>

namespace entangle {
namespace {

struct Wording {
    std::string_view name;
    std::string_view sentence;
};

/// By reason.
constexpr std::array<Wording, 21> wordings{{
    {"up_to_date", "The client has it, and no newer state is known"},
    {"in_flight", "Its newest change was sent, and is not yet acknowledged"},
    {"spawn_unacknowledged", "Its spawn has gone unacknowledged"},
    {"waiting_for_budget", "It has been waiting for room"},
    {"in_transfer", "It is too large for one send, and has been travelling in pieces"},
    {"waiting_on_reference", "is withheld until the client has"},
    {"client_silent", "The client has stopped answering"},
    {"outside_radius", "is outside the client's view"},
    {"no_viewpoint", "has a position, and the client has no Viewpoint"},
    {"no_shared_room", "is in no room that the client has joined"},
    {"owner_only", "is OwnerOnly, and the client is not its owner"},
    {"hidden_by_predicate", "is hidden by InterestSettings::predicate"},
    {"before_first_send", "It has not been through a send yet"},
    {"not_replicated", "It is local to this machine, and is not replicated"},
    {"despawned", "It has been despawned"},
    {"not_received", "This client does not have it; Server::explain tells why"},
    {"frozen", "It has left the client's view, and is kept at its last state"},
    {"waiting_for_interval", "Its newest change waits for its archetype's send_interval"},
    {"waiting_to_enter", "It waits for nearer entities to enter the client's view"},
    {"in_hand_off", "It is being handed off, and no server steps it for a moment"},
    {"server_silent", "Its server has fallen silent"},
}};
static_assert(wordings.size() == static_cast<std::size_t>(Reason::server_silent) + 1);

std::string in_hundredths(float value) {
    return wire::shortest_text(std::round(static_cast<double>(value) * 100) / 100);
}

} // namespace

std::string_view to_string(Reason reason) {
    return wordings.at(static_cast<std::size_t>(reason)).name;
}

std::string Explanation::text() const {
    std::string words{wordings.at(static_cast<std::size_t>(reason)).sentence};
    const std::string cause = "entity " + std::to_string(to_number(other.id));
    if (reason >= Reason::outside_radius && reason <= Reason::hidden_by_predicate) {
        words = (other ? "It follows " + cause + ", which " : "It ") + words;
    }
    if (reason >= Reason::spawn_unacknowledged && reason <= Reason::in_transfer) {
        words += " since tick " + std::to_string(static_cast<std::int64_t>(since));
    }
    if (reason == Reason::outside_radius) {
        words += ": " + in_hundredths(distance) +
                 (has_range ? " from a viewpoint, and its VisibleRange is "
                            : " from a viewpoint whose radius is ") +
                 in_hundredths(radius);
    } else if (reason == Reason::waiting_for_budget) {
        words += ", in a budget of " + std::to_string(budget) + " bytes a send";
    } else if (reason == Reason::waiting_on_reference) {
        words = "Its " + component + " " + words + " " +
                (other ? cause : "an entity that it may not see");
    }
    return words + (server.empty() ? "." : ". Here it is a ghost, of server " + server + ".");
}

} // namespace entangle
