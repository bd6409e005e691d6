#include "connection/connection.hpp"

namespace entangle::connection {
namespace {

constexpr unsigned echo_order = 1;
constexpr std::size_t max_unreported = 64;
/// With no acknowledgement for this long beyond a round trip, the budget drops to its minimum.
constexpr Duration max_silence = std::chrono::seconds{1};
/// A channel that is unused for this long frees its buffers.
constexpr Duration idle_span = std::chrono::seconds{10};

} // namespace

void Connection::begin_packet(wire::BitWriter& out, Time now) {
    const auto sequence = static_cast<std::uint64_t>(next_sequence());
    out.put((sequence & wire::low_bits(sequence_bits)) << 1U, 1 + sequence_bits);
    wire::put_count(out, flights_.size(), echo_order);
    const bool acknowledges = now >= next_ack_;
    out.flag(acknowledges);
    if (acknowledges) {
        receipts_.write(out, now);
        next_ack_ = now + std::max(ack_interval_, Duration{1});
    }
}

void Connection::end_packet(std::size_t bytes, Time now) {

    flights_.push({now, static_cast<std::uint32_t>(bytes)});
    ++statistics_.datagrams_sent;
    statistics_.bytes_sent += bytes;
    if (now >= next_tidying_) [[unlikely]] {
        next_tidying_ = now + idle_span;
        outbox_.free_idle();
        inbox_.free_idle();
    }
}

std::size_t Connection::take_budget(std::size_t cap, Time now) {
    const bool unheard =
        !flights_.empty() && now - flights_.front().sent > max_silence + rate_.round_trip();
    const std::size_t allowed = unheard ? min_budget : rate_.budget();
    statistics_.budget = cap == 0 ? allowed : std::min(cap, allowed);
    return statistics_.budget;
}

void Envelope::read(wire::BitReader& in, Sequence near) {
    in.skip(1);
    truncated_sequence = in.get(sequence_bits);
    in_flight = wire::get_count(in, max_in_flight, echo_order);
    ack.horizon = 0;
    const bool acknowledges = in.flag();
    ack_start = in.position();
    if (acknowledges) {
        connection::read(in, ack, near);
    }
    ack_end = in.position();
    for (fragments.clear(); in.flag() && !in.failed();) {
        const Fragment fragment = get_fragment(in);
        fragments.push_back({fragment, in.position()});
        in.skip(std::size_t{fragment.length} * 8);
    }
}

std::optional<Connection::Arrival> Connection::open(wire::BitReader& in) {
    // The connection's scattered parts load side by side, instead of each when it is reached.
    base::prefetch_object(rate_);
    base::prefetch_object(inbox_);
    base::prefetch(&opened_, 128);
    receipts_.prefetch();
    flights_.prefetch();
    opened_.read(in, known_);
    const Sequence sequence =
        wire::expand(opened_.truncated_sequence, sequence_bits, receipts_.newest());
    const Sequence echo = sequence - 1 - opened_.in_flight;

    if (!in.failed() && !receipts_.is_acceptable(sequence)) {
        count_stale();
        return std::nullopt;
    }
    const Receipts::Receipt* echoed = receipts_.reported(echo);
    if (in.failed() || echoed == nullptr || opened_.ack.horizon >= next_sequence()) {
        count_malformed();
        return std::nullopt;
    }
    return Arrival{sequence, opened_.in_flight, *echoed};
}

Result<> Connection::accept(const Arrival& arrival, Bytes packet, std::uint32_t user_data,
                            Time now) {
    ++statistics_.datagrams_received;
    statistics_.bytes_received += packet.size();
    receipts_.add({arrival.sequence, arrival.echo.sequence, user_data, now});
    const auto is_reliable = [](const LocatedFragment& each) {
        return each.fragment.channel != Channel::unreliable;
    };
    if (std::ranges::any_of(opened_.fragments, is_reliable) ||
        receipts_.unreported() >= max_unreported) {
        acknowledge_soon();
    }
    if (opened_.ack.horizon > known_) {
        take_acknowledgement(now);
    }
    return inbox_.add(packet, opened_.fragments);
}

void Connection::take_acknowledgement(Time now) {
    for (const Acknowledgement::Gap& gap :
         std::span{opened_.ack.gaps}.first(opened_.ack.gap_count)) {
        for (Sequence sequence = std::max(gap.first, known_ + 1); sequence <= gap.last;
             ++sequence) {
            flight(sequence).lost = true;
        }
    }
    while (known_ < opened_.ack.horizon) {
        if (const Flight& packet = flight(++known_); packet.lost) {
            ++statistics_.datagrams_lost;
            rate_.lost();
        } else {
            rate_.delivered(packet.bytes);
        }
    }
    rate_.measured(std::max(now - flight(known_).sent - opened_.ack.held, Duration{}), now);
}

ConnectionStatistics Connection::statistics() const {
    ConnectionStatistics statistics = statistics_;
    statistics.round_trip = rate_.round_trip();
    statistics.loss = rate_.loss();
    statistics.allowed_bits_per_second = rate_.bytes_per_second() * 8;
    return statistics;
}

} // namespace entangle::connection
