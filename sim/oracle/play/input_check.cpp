#include "oracle/play/input_check.hpp"

#include "oracle/visibility.hpp"

namespace sim {
namespace {

/// On a server's entity: the stamps of the inputs that may stand in for a missing one.
struct Repeatable {
    std::set<std::uint32_t> stamps;
};

} // namespace

void InputCheck::note_given(const entangle::Client& client, entt::entity pawn,
                            const Command& command) {
    std::deque<Press>& presses = presses_[client.ref(pawn).id];
    const auto open = std::ranges::find_if(presses, [&](const Press& press) {
        return press.client == client.id() && press.pawn == client.ref(pawn) && !press.taken;
    });
    if (open != presses.end()) {
        open->last_stamp = command.stamp;
        // It may have been dropped while the entity was another's, and this one must count.
        if (command.fire && !is_owed(*open)) {
            open->known = *client.confirmed_tick(pawn);
        }
    } else if (command.fire) {
        presses.push_back({client.id(), client.ref(pawn), command.stamp, command.stamp,
                           *client.confirmed_tick(pawn)});
    }
}

void InputCheck::note_predicted(const entangle::Step& step, ClientId client) {
    for (const auto [pawn, command] : step.registry().view<const Command>().each()) {
        given_.emplace(step.tick(), identity_of(step.registry(), pawn).id, command.stamp);
    }
    if (step.replaying()) {
        return;
    }
    for (auto& [id, presses] : presses_) {
        for (Press& press : presses) {
            press.taken = press.taken || press.client == client;
        }
    }
}

void InputCheck::check_applied(const entangle::Step& step) {
    entt::registry& registry = step.registry();
    on_time_.clear();
    for (const auto [pawn, command] : step.view<const Command>().each()) {
        if (command == Command{}) {
            continue;
        }
        const NetRef ref = identity_of(registry, pawn);
        const ClientId owner = step.server()->owner_of(pawn);
        std::set<std::uint32_t>& repeatable = registry.get_or_emplace<Repeatable>(pawn).stamps;
        if (!is_replicated(registry, pawn)) {
            repeatable.insert(command.stamp);
            continue;
        }
        if (command.author != owner) {
            findings_.add(promise::inputs,
                          "entity {} is driven by client {}, which does not own it", name(ref),
                          number(command.author));
        } else if (given_.contains({step.tick(), ref.id, command.stamp})) {
            on_time_.insert(ref);
            repeatable = {command.stamp};
        } else if (command.fire) {
            findings_.count("late presses");
            repeatable.insert(command.stamp);
            // The input that the press has displaced may have arrived too.
            for (auto given = given_.lower_bound({step.tick(), ref.id, 0});
                 given != given_.upper_bound({step.tick(), ref.id, UINT32_MAX}); ++given) {
                repeatable.insert(std::get<2>(*given));
            }
        } else if (owner != ClientId::none && !repeatable.contains(command.stamp)) {
            findings_.add(
                promise::inputs,
                "entity {} is driven by input {}, which client {} did not give for this tick",
                name(ref), command.stamp, number(command.author));
        }
        if (command.fire) {
            check_press(ref, command);
        }
    }
    findings_.count("inputs on time", on_time_.size());
    given_.erase(given_.begin(), given_.lower_bound({step.tick() + 1, entangle::NetId{}, 0}));
}

void InputCheck::check_press(NetRef pawn, const Command& command) {
    findings_.count("presses checked");
    std::deque<Press>& presses = presses_[pawn.id];
    const auto seen = std::ranges::find_if(presses, [&](const Press& press) {
        return press.client == command.author && press.first_stamp <= command.stamp &&
               command.stamp <= press.last_stamp;
    });
    if (seen == presses.end()) {
        findings_.add(promise::presses,
                      "entity {} has a press in input {} of client {}, which is repeated, out of "
                      "order or made up",
                      name(pawn), command.stamp, number(command.author));
        return;
    }
    for (const Press& earlier : std::ranges::subrange{presses.begin(), seen}) {
        if (earlier.client == command.author && is_owed(earlier)) {
            findings_.add(
                promise::presses,
                "entity {} has the press in input {} of client {}, but never had that in {}",
                name(pawn), command.stamp, number(command.author), earlier.first_stamp);
        }
    }
    std::erase_if(presses, [&, last = seen->first_stamp](const Press& press) {
        return press.client == command.author && press.first_stamp <= last;
    });
}

bool InputCheck::is_owed(const Press& press) const {
    return history_.always_owned(press.client, press.pawn, press.known, history_.latest().tick);
}

std::string InputCheck::outstanding(ClientId client) const {
    for (const auto& [id, presses] : presses_) {
        for (const Press& press : presses) {
            if (press.client == client && is_owed(press)) {
                return fmt::format("entity {} has not had the press in input {} of client {}",
                                   name(press.pawn), press.first_stamp, number(client));
            }
        }
    }
    return {};
}

} // namespace sim
