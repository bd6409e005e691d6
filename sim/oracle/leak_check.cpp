#include "oracle/leak_check.hpp"

#include "oracle/state_check.hpp"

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
                context_.findings.add(
                    promise::secrecy,
                    "a datagram for client {} holds text {}, which it may not see", number(client),
                    number(mark));
            }
        }
    }
}

bool LeakCheck::is_of_last_state(Watermark mark) const {
    const ClientId client = context_.client.id();
    const auto holder = context_.history.holder_of(mark);
    const TickState* last = holder ? context_.history.last_with(holder->first) : nullptr;
    return last != nullptr && last != &context_.history.latest() &&
           last->may_see(client, holder->first) &&
           is_sent(*last->find(holder->first), holder->second, client);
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
