#include "oracle/traffic_check.hpp"

#include "report.hpp"

#include <utility>

namespace sim {

void TrafficCheck::tap(entangle::LinkFaults& faults) {
    faults.incoming.script = [seen = seen_, rest = std::move(faults.incoming.script)](
                                 entangle::Time now, entangle::Bytes datagram) {
        ++seen->counts.down;
        seen->counts.bytes_down += datagram.size();
        seen->datagrams.emplace_back(datagram.begin(), datagram.end());
        return rest ? rest(now, datagram) : entangle::Duration{};
    };
    faults.outgoing.script = [seen = seen_, rest = std::move(faults.outgoing.script)](
                                 entangle::Time now, entangle::Bytes datagram) {
        ++seen->counts.up;
        return rest ? rest(now, datagram) : entangle::Duration{};
    };
}

void TrafficCheck::check(bool steady, std::size_t budget) {
    const Counts seen = std::exchange(seen_->counts, {});
    const std::optional<Counts> before = std::exchange(sent_, std::nullopt);
    const auto far = server_.statistics(client_.id());
    if (!steady || !far) {
        return;
    }
    check_items();
    const entangle::ConnectionStatistics near = client_.statistics().connection;
    if (near.datagrams_malformed + far->connection.datagrams_malformed != 0) {
        fail(promise::limits,
             "client {} took {} datagrams for malformed, and the server {} of that client's",
             number(client_.id()), near.datagrams_malformed, far->connection.datagrams_malformed);
    }
    sent_ = {far->connection.datagrams_sent, near.datagrams_sent, far->connection.bytes_sent};
    if (!before) {
        return;
    }
    if (sent_->down - before->down > seen.down || sent_->up - before->up > seen.up) {
        fail(promise::limits,
             "client {}: a datagram was too large for the link, which saw {} of {} from the server "
             "and {} of {} from the client",
             number(client_.id()), seen.down, sent_->down - before->down, seen.up,
             sent_->up - before->up);
    }
    // The answer to a repeated request to join is no part of a send, and the server does not count
    // it.
    const bool has_handshake = seen.down > sent_->down - before->down;
    check_budget(static_cast<std::size_t>(has_handshake ? sent_->bytes_down - before->bytes_down
                                                        : seen.bytes_down),
                 budget);
}

/// Meters come and go, so that some start in the middle of a transfer.
void TrafficCheck::check_items() {
    constexpr std::int64_t ticks_per_meter = 50;
    if ((server_.tick() - entangle::Tick{}) % ticks_per_meter != 0) {
        return;
    }
    const auto ended = std::exchange(meter_, *server_.measure(client_.id()));
    const entangle::Traffic traffic = ended ? ended->read() : entangle::Traffic{};
    std::uint64_t bits = 0;
    const auto add = [&](const auto& items) {
        for (const auto& item : items) {
            bits += item.bits;
        }
    };
    add(traffic.fields);
    add(traffic.messages);
    add(traffic.overheads);
    if (bits != traffic.bytes * 8) {
        fail(promise::accounts, "client {} was sent {} bits, which were itemised as {}",
             number(client_.id()), traffic.bytes * 8, bits);
    }
}

/// An update has one budget, however many ticks it runs.
void TrafficCheck::check_budget(std::size_t bytes, std::size_t budget) const {
    if (budget != 0 && bytes > budget) {
        fail(promise::limits, "client {} was sent {} bytes at once, on a budget of {}",
             number(client_.id()), bytes, budget);
    }
}

} // namespace sim
