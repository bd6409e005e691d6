#include "oracle/state_check.hpp"

#include "report.hpp"

#include <algorithm>

namespace sim {

bool is_sent(const Entry& entry, std::size_t part, ClientId client) {
    switch (part) {
    case part_of<Secret>:
        return entry.owner == client;
    case part_of<Rumour>:
        return entry.owner != client;
    case part_of<Origin>:
        return entry.archetype == Kind::prop || entry.archetype == entangle::no_archetype;
    default:
        return true;
    }
}

entt::entity copy_in_view(const entangle::Client& client, NetRef ref) {
    const entt::entity entity = client.resolve(ref);
    const bool frozen =
        entity != entt::null && client.registry().all_of<entangle::OutOfView>(entity);
    return frozen ? entt::null : entity;
}

bool is_sent_once(const Entry& entry, std::size_t part) {
    return part == part_of<Birthmark> || (part == part_of<Origin> && entry.archetype == Kind::prop);
}

std::string StateCheck::mismatch(const Entry& entry, const State& shown) const {
    for (std::size_t part = 0; part < shown.size(); ++part) {
        if (!shown[part].present && !(*entry.state)[part].present) {
            continue;
        }
        if (const std::string wrong = part_mismatch(entry, part, shown[part]); !wrong.empty()) {
            return fmt::format("{}: {}", part_name(part), wrong);
        }
    }
    return {};
}

std::string StateCheck::part_mismatch(const Entry& entry, std::size_t part,
                                      const Value& shown) const {
    const Value& actual = (*entry.state)[part];
    if (!is_sent(entry, part, client.id())) {
        return shown.present ? "it leaked to a client outside its audience" : "";
    }
    const bool waits = part == part_of<Tether>;
    if (!shown.present) {
        return waits && may_wait(actual) ? "" : "it is missing";
    }
    if (!actual.present) {
        return "the server had none";
    }
    if (is_sent_once(entry, part)) {
        return {};
    }
    if (part == part_of<Position> && entry.owner != client.id() &&
        std::ranges::any_of(shown.numbers, [](const Number& axis) {
            return std::abs(std::remainder(axis.value, axis.step)) > fine_position_step / 2;
        })) {
        return "it is finer than any but its owner may have it";
    }
    std::string wrong = number_mismatch(actual, shown);
    for (std::size_t index = 0; wrong.empty() && index < actual.references.size(); ++index) {
        const Reference& wanted = actual.references[index];
        if (waits && wanted.target && shown.references[index].is_null) {
            return fmt::format("it did not wait for {}", name(wanted.target));
        }
        wrong = reference_mismatch(wanted, shown.references[index]);
    }
    return wrong.empty() ? entry_mismatch(actual, shown) : wrong;
}

std::string StateCheck::entry_mismatch(const Value& actual, const Value& shown) const {
    for (const auto& [key, value] : shown.by_entity) {
        if (const auto found = actual.by_entity.find(key); found == actual.by_entity.end() ||
                                                           found->second != value ||
                                                           client.resolve(key) == entt::null) {
            return fmt::format("the entry for {} is wrong, or should not be there", name(key));
        }
    }
    for (const auto& [key, value] : actual.by_entity) {
        if (!shown.by_entity.contains(key) && must_resolve(key)) {
            return fmt::format("the entry for {} is missing, though that is here", name(key));
        }
    }
    return {};
}

std::string StateCheck::reference_mismatch(Reference actual, Reference shown) const {
    if (shown.is_null) {
        return must_resolve(actual.target)
                   ? fmt::format("a reference is null, though {} is here", name(actual.target))
                   : "";
    }
    if (!shown.target) {
        return fmt::format("a reference to {} dangles", name(actual.target));
    }
    if (shown.target != actual.target) {
        return fmt::format("a reference to {} resolves to {}", name(actual.target),
                           name(shown.target));
    }
    if (client.resolve(shown.target) == entt::null) {
        return fmt::format("a reference still names {}, which has ended", name(shown.target));
    }
    return {};
}

bool StateCheck::must_resolve(NetRef target) const {
    return (at_rest || tick_state.must_see(client.id(), target)) &&
           copy_in_view(client, target) != entt::null;
}

bool StateCheck::may_wait(const Value& actual) const {
    return std::ranges::any_of(actual.references, [&](const Reference& reference) {
        return !reference.is_null && !must_resolve(reference.target);
    });
}

} // namespace sim
