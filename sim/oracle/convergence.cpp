#include "oracle/convergence.hpp"

#include "oracle/state_check.hpp"
#include "report.hpp"
#include "server/server_host.hpp"

#include <map>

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
    if (stepped == nullptr) {
        return "the confirmed position is not in the registry";
    }
    if (stepped->value != confirmed->value) {
        return fmt::format("the predicted position is {} from the confirmed one",
                           glm::distance(stepped->value, confirmed->value));
    }
    if (drawn == nullptr || glm::distance(drawn->value.value, confirmed->value) > position_step) {
        return drawn == nullptr ? "the position is not presented"
                                : fmt::format("the presented position is {} from the confirmed one",
                                              glm::distance(drawn->value.value, confirmed->value));
    }
    return {};
}

std::string entity_divergence(const entangle::Client& client, const TickState& tick_state,
                              const Entry& entry, State& shown) {
    const entt::entity entity = copy_in_view(client, entry.ref);
    const bool must_see = ((entry.sight.must | entry.waiting) & tick_state.bit(client.id())) != 0;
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

/// Roughly what an entity's whole state takes on the wire.
std::size_t size_of(const State& state) {
    std::size_t bytes = 12;
    for (const Value& value : state) {
        bytes += 2 * value.numbers.size() + 4 * value.references.size() + value.text_bytes;
    }
    return bytes;
}

/// The state that a client may still have to be sent.
std::size_t state_backlog(const ClientContext& context) {
    const ClientId client = context.client.id();
    const TickState& latest = context.history.latest();
    // After trouble the client may have to join afresh, and then needs all.
    const bool keeps_copies = context.conditions.has_recovered(context.harness.now());
    std::size_t bytes = 0;
    State shown;
    for (const Entry& entry : latest.entries) {
        if (!keeps_copies ||
            (latest.may_see(client, entry.ref) &&
             (entry.leader || !entity_divergence(context.client, latest, entry, shown).empty()))) {
            bytes += size_of(*entry.state);
        }
    }
    // Earlier values may be under way in transfers, which have to end first. Each entity may have
    // one, even if it has ended since.
    std::map<NetRef, std::size_t> largest;
    for (Tick tick = context.history.oldest(); tick <= latest.tick; tick += 1) {
        for (const Entry& entry : context.history.at(tick)->entries) {
            if (const std::size_t large = (*entry.state)[part_of<Blob>].text_bytes; large > 0) {
                largest[entry.ref] = std::max(largest[entry.ref], large);
            }
        }
    }
    std::size_t under_way = 0;
    for (const auto& [ref, large] : largest) {
        under_way += large;
    }
    return 2 * bytes + under_way;
}

/// The messages that must reach a client, and those that may, as far as the server has queued them.
/// An unreliable one that is too large for a datagram waits among the reliable ones.
std::size_t message_bytes(const ClientContext& context, const MessageCheck& messages) {
    const ClientId client = context.client.id();
    const auto* session = entangle::detail::host_of(context.harness.server).sessions.find(client);
    const std::size_t queued =
        session != nullptr ? session->connection.outbox().queued_reliable() : 0;
    return std::max(messages.bytes_outstanding(client, false),
                    std::min(messages.most_bytes_outstanding(client), queued));
}

/// How long the bytes take, with a send of at most `cap` in each interval.
Duration time_for(std::size_t bytes, Duration interval, std::size_t cap) {
    // What a send spends on headers, and the least rate that congestion control must be back at.
    constexpr std::size_t headers = 40;
    constexpr std::int64_t bytes_per_second = 20'000;
    const auto allowed =
        static_cast<std::size_t>(interval * bytes_per_second / std::chrono::seconds{1});
    const std::size_t each =
        std::max<std::size_t>(cap == 0 ? allowed : std::min(allowed, cap), 128);
    return interval * static_cast<std::int64_t>(bytes / (each - headers));
}

} // namespace

Duration message_backlog(const ClientContext& context, const MessageCheck& messages) {
    return time_for(messages.bytes_outstanding(context.client.id(), false),
                    context.conditions.send_interval, 0);
}

Time convergence_deadline(const ClientContext& context, const MessageCheck& messages,
                          std::size_t budget, Time at_rest) {
    using namespace std::chrono_literals;
    // Corrections fade, and the last extrapolation turns back.
    constexpr Duration drawing = 1s;

    const Conditions& conditions = context.conditions;
    const ClientId client = context.client.id();
    const Duration down = time_for(state_backlog(context) + message_bytes(context, messages),
                                   conditions.send_interval, budget);
    // A client's messages share its packets with its inputs, and keep to the server's limit.
    const std::size_t bytes_up = messages.bytes_outstanding(client, true);
    const Duration up =
        time_for(bytes_up, std::max(conditions.frame, context.plan.span_of(1)) + conditions.hold,
                 context.plan.harness.max_datagram) +
        Duration{1s} * static_cast<std::int64_t>(messages.count_outstanding(client)) /
            static_cast<std::int64_t>(context.plan.harness.server.limits.max_messages_per_second);
    const Time flowing = std::max(conditions.recovery(), at_rest + 4 * conditions.round_trip());
    // An entity may wait for its interval, for the record that it rests, and for the view to
    // follow.
    const Duration intervals = context.plan.span_of(3 * context.plan.extra_wait(Kind::statue));
    // All clients take turns to be let in to what they see.
    const TickState& latest = context.history.latest();
    const std::size_t limit = context.plan.harness.server.interest.max_entries;
    const Duration entering =
        conditions.send_interval *
        static_cast<std::int64_t>(limit < latest.entries.size()
                                      ? latest.entries.size() * latest.clients.size() / limit
                                      : 0);
    return flowing + std::max(down, up) + intervals + entering + drawing;
}

std::optional<Divergence> find_divergence(const entangle::Client& client,
                                          const TickState& tick_state) {
    if (client.state() != entangle::ClientState::playing || tick_state.bit(client.id()) == 0) {
        return Divergence{
            fmt::format("it is not playing, but in state {}", number(client.state()))};
    }
    const entt::registry& registry = client.registry();
    for (const entt::entity entity : registry.view<entangle::Identity>()) {
        const NetRef ref = identity_of(registry, entity);
        if (!ref) {
            return Divergence{"a predicted spawn was neither confirmed nor refused"};
        }
        if (registry.all_of<entangle::Despawning>(entity)) {
            return Divergence{"an entity is still despawning", ref};
        }
        if (!registry.all_of<entangle::OutOfView>(entity) &&
            !tick_state.may_see(client.id(), ref)) {
            return Divergence{"an entity is left over", ref};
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
