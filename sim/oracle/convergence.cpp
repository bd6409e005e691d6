#include "oracle/convergence.hpp"

#include "oracle/state_check.hpp"
#include "report.hpp"

namespace sim {
namespace {

/// The prediction and the picture must both have come to rest on the confirmed position.
std::string position_divergence(const entangle::Client& client, entt::entity entity) {
    const std::optional<Position> confirmed = client.confirmed<Position>(entity);
    const auto* stepped = client.registry().try_get<Position>(entity);
    const auto* drawn = client.registry().try_get<entangle::Presented<Position>>(entity);
    if (!confirmed) {
        return stepped || drawn ? "a position outlasts the server's" : "";
    }
    if (stepped == nullptr || stepped->value != confirmed->value) {
        return "the predicted position is not the confirmed one";
    }
    if (drawn == nullptr || glm::distance(drawn->value.value, confirmed->value) > position_step) {
        return "the presented position is not the confirmed one";
    }
    return {};
}

std::string entity_divergence(const entangle::Client& client, const TickState& tick_state,
                              const Entry& entry, State& shown) {
    const entt::entity entity = copy_in_view(client, entry.ref);
    const bool must_see = tick_state.must_see(client.id(), entry.ref);
    if (entry.above && !must_see && tick_state.may_see(client.id(), entry.ref) &&
        (entity == entt::null) != (copy_in_view(client, entry.above) == entt::null)) {
        return "it is not seen together with its parent or leader";
    }
    if (entity == entt::null) {
        return must_see ? "it is missing" : "";
    }
    read_state(client, entity, shown);
    const std::string wrong = StateCheck{client, tick_state, true}.mismatch(entry, shown);
    return wrong.empty() ? position_divergence(client, entity) : wrong;
}

} // namespace

std::optional<Divergence> find_divergence(const entangle::Client& client,
                                          const TickState& tick_state) {
    if (client.state() != entangle::ClientState::playing || tick_state.bit(client.id()) == 0) {
        return Divergence{
            fmt::format("it is not playing, but in state {}", number(client.state()))};
    }
    const entt::registry& registry = client.registry();
    for (const entt::entity entity : registry.view<entangle::Identity>()) {
        const NetRef ref = identity_of(registry, entity);
        if (registry.all_of<entangle::Despawning>(entity)) {
            return Divergence{"an entity is still despawning", ref};
        }
        if (!registry.all_of<entangle::OutOfView>(entity) &&
            !tick_state.may_see(client.id(), ref)) {
            return Divergence{"an entity is left over", ref};
        }
    }
    for (const entt::entity entity : registry.view<Scripted>()) {
        if (!identity_of(registry, entity)) {
            return Divergence{"a predicted spawn was neither confirmed nor refused"};
        }
    }
    State shown;
    for (const Entry& entry : tick_state.entries) {
        if (std::string wrong = entity_divergence(client, tick_state, entry, shown);
            !wrong.empty()) {
            return Divergence{std::move(wrong), entry.ref};
        }
    }
    return std::nullopt;
}

} // namespace sim
