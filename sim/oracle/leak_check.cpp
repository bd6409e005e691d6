#include "oracle/leak_check.hpp"

#include "oracle/state_check.hpp"
#include "oracle/visibility.hpp"

namespace sim {

void LeakCheck::check(entangle::Bytes datagram, Watermark newest) {
    const ClientId client = context_.client.id();
    std::uint64_t window = 0;
    for (const std::byte byte : datagram) {
        for (unsigned bit = 0; bit < 8; ++bit) {
            window = window >> 1U | std::to_integer<std::uint64_t>(byte >> bit) << 63U;
            const Watermark mark = watermark_in(window);
            if (mark == Watermark::none || mark > newest ||
                !cleared_.emplace(client, mark).second) {
                continue;
            }
            context_.findings.count("watermarks checked");
            if (!may_have(mark)) {
                const auto holder = context_.history.holder_of(mark);
                context_.findings.add(
                    promise::secrecy,
                    "a datagram for client {} holds text {}, which it may not see\n{}",
                    number(client), number(mark),
                    holder ? context_.history.describe_changes(client, holder->first) : "");
            }
        }
    }
}

bool LeakCheck::is_of_last_state(Watermark mark) const {
    const ClientId client = context_.client.id();
    const auto holder = context_.history.holder_of(mark);
    const TickState* last = holder ? context_.history.last_with(holder->first) : nullptr;
    if (last == nullptr || last == &context_.history.latest()) {
        return false;
    }
    // A rule that is removed in the tick of a `destroy` is taken for part of that.
    const Entry& entry = *last->find(holder->first);
    const auto earlier = context_.history.at(last->tick - 1);
    if (const Entry* before = earlier ? earlier->find(entry.ref) : nullptr;
        before != nullptr && context_.history.was_destroyed(entry.ref) &&
        ((before->owner == client && entry.owner == ClientId::none) ||
         (before->above && !entry.above)) &&
        earlier->may_see(client, entry.ref) && is_sent(*before, holder->second, client)) {
        return true;
    }
    if (!is_sent(entry, holder->second, client)) {
        return false;
    }
    // The range is judged by where the viewpoints and parents were at the last send.
    const auto send = context_.history.at(context_.plan.last_send(last->tick));
    const auto is_in_range = [&](glm::vec3 place) {
        const entangle::InterestSettings& interest = context_.plan.harness.server.interest;
        return (by_distance(send->spheres, interest, place, entry.range).may & send->bit(client)) !=
               0;
    };
    const std::optional<glm::vec3> moved = context_.history.place_after(last->tick, mark);
    const auto was_in_range = [&] {
        return entry.above || is_in_range(place_in(*entry.state)) || (moved && is_in_range(*moved));
    };
    return last->may_see(client, entry.ref) ||
           ((entry.sight.allowed & last->bit(client)) != 0 && send &&
            send->may_see(client, entry.ref) && was_in_range());
}

bool LeakCheck::may_have(Watermark mark) const {
    const ClientId client = context_.client.id();
    const auto shows = [&](const Entry& entry) {
        for (std::size_t part = 0; part < entry.state->size(); ++part) {
            if ((*entry.state)[part].watermark == mark && is_sent(entry, part, client)) {
                return true;
            }
        }
        return false;
    };
    return messages_.is_for(client, mark) || is_of_last_state(mark) ||
           context_.history.any(
               Tick{}, context_.history.latest().tick, [&](const TickState& tick_state) {
                   return std::ranges::any_of(tick_state.entries, [&](const Entry& entry) {
                       return (entry.sight.may & tick_state.bit(client)) != 0 && shows(entry);
                   });
               });
}

} // namespace sim
