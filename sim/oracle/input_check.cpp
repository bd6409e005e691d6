#include "oracle/input_check.hpp"

#include "oracle/state.hpp"
#include "oracle/visibility.hpp"
#include "report.hpp"

namespace sim {
namespace {

struct LastApplied {
    Command command;
};

} // namespace

void InputCheck::note_predicted(const entangle::Step& step) {
    for (const auto [pawn, command] : step.registry().view<const Command>().each()) {
        given_.emplace(step.tick(), command);
    }
}

std::size_t InputCheck::check_applied(const entangle::Step& step) {
    entt::registry& registry = step.registry();
    std::size_t on_time = 0;
    for (const auto [pawn, command] : step.view<const Command>().each()) {
        const Command last =
            std::exchange(registry.get_or_emplace<LastApplied>(pawn).command, command);
        if (command == Command{} || !is_replicated(registry, pawn)) {
            continue;
        }
        const auto* owner = registry.try_get<entangle::Owner>(pawn);
        if (command.author != (owner ? owner->client : ClientId::none)) {
            fail("entity {} is driven by client {}, which does not own it",
                 name(identity_of(registry, pawn)), number(command.author));
        }
        if (given_.contains({step.tick(), command})) {
            ++on_time;
        } else if (owner != nullptr && command != last) {
            fail("entity {} is driven by input {}, which client {} did not give for this tick",
                 name(identity_of(registry, pawn)), command.stamp, number(command.author));
        }
    }
    given_.erase(given_.begin(), given_.lower_bound({step.tick() + 1, Command{}}));
    return on_time;
}

} // namespace sim
