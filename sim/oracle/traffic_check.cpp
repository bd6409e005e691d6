#include "oracle/traffic_check.hpp"

#include "report.hpp"

#include <utility>

namespace sim {

void TrafficCheck::tap(entangle::LinkFaults& faults) {
    faults.incoming.script = [seen = seen_](entangle::Time, entangle::Bytes datagram) {
        ++seen->down;
        seen->bytes_down += datagram.size();
        return entangle::Duration{};
    };
    faults.outgoing.script = [seen = seen_](entangle::Time, entangle::Bytes) {
        ++seen->up;
        return entangle::Duration{};
    };
}

void TrafficCheck::check(bool steady, std::size_t budget) {
    const Counts seen = std::exchange(*seen_, {});
    const std::optional<Counts> before = std::exchange(sent_, std::nullopt);
    const auto far = server_.statistics(client_.id());
    if (!steady || !far) {
        recent_.clear();
        return;
    }
    check_items();
    const entangle::ConnectionStatistics near = client_.statistics().connection;
    if (near.datagrams_malformed + far->connection.datagrams_malformed != 0) {
        fail("client {} took {} datagrams for malformed, and the server {} of that client's",
             number(client_.id()), near.datagrams_malformed, far->connection.datagrams_malformed);
    }
    sent_ = {far->connection.datagrams_sent, near.datagrams_sent, far->connection.bytes_sent};
    if (!before) {
        return;
    }
    if (sent_->down - before->down > seen.down || sent_->up - before->up > seen.up) {
        fail("client {}: a datagram was too large for the link, which saw {} of {} from the server "
             "and {} of {} from the client",
             number(client_.id()), seen.down, sent_->down - before->down, seen.up,
             sent_->up - before->up);
    }
    // The answer to a repeated request to join is no part of a send, and the server does not count
    // it.
    const bool has_handshake = seen.down > sent_->down - before->down;
    check_budget(
        {has_handshake ? sent_->bytes_down - before->bytes_down : seen.bytes_down, budget});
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
        fail("client {} was sent {} bits, which were itemised as {}", number(client_.id()),
             traffic.bytes * 8, bits);
    }
}

void TrafficCheck::check_budget(Spending spending) {
    recent_.push_back(spending);
    if (recent_.size() > ticks_per_send_) {
        recent_.pop_front();
    }
    Spending total;
    for (const Spending& tick : recent_) {
        total.bytes += tick.bytes;
        total.budget = std::max(total.budget, tick.budget == 0 ? SIZE_MAX : tick.budget);
    }
    if (total.bytes > total.budget) {
        fail("client {} was sent {} bytes in one send, on a budget of {}", number(client_.id()),
             total.bytes, total.budget);
    }
}

} // namespace sim
