#include "connection/connection.hpp"

namespace entangle::connection {
namespace {

constexpr unsigned echo_order = 1;
constexpr std::size_t max_unreported = 64;
/// With no acknowledgement for this long beyond a round trip, and for more than a few sends, the
/// budget drops to its minimum.
constexpr Duration max_silence = std::chrono::seconds{1};
constexpr std::int64_t few_sends = 4;
/// A connection is exhausted once it has gone unanswered both for this long and for so many sends.
constexpr Duration exhausting_span = std::chrono::minutes{1};
constexpr std::int64_t exhausting_sends = 8000;
/// A channel that is unused for this long frees its buffers.
constexpr Duration idle_span = std::chrono::seconds{10};

} // namespace

Connection::Connection(const Settings& settings)
    : send_interval_{settings.send_interval},
      ack_interval_{settings.ack_interval},
      max_datagram_{settings.max_datagram},
      max_unanswered_sends_{
          std::max<std::int64_t>(exhausting_sends, exhausting_span / settings.send_interval)},
      dither_{settings.send_interval},
      rate_{settings.send_interval, settings.tick},
      inbox_{settings.limits} {
    opened_.ack.gaps.reserve(32);
}

void Connection::begin_packet(wire::BitWriter& out, Time now) {
    const std::size_t start = out.size();
    const auto sequence = static_cast<std::uint64_t>(next_sequence());
    out.put((sequence & wire::low_bits(sequence_bits)) << 1U, 1 + sequence_bits);
    wire::put_count(out, flights_.size(), echo_order);
    if (flights_.size() > max_short_distance) [[unlikely]] {
        out.put(sequence >> sequence_bits & wire::low_bits(extra_sequence_bits),
                extra_sequence_bits);
    }
    acknowledges_ = now >= next_ack_;
    out.flag(acknowledges_);
    if (acknowledges_) {
        const std::size_t bytes = std::min(std::max(statistics_.budget, min_budget), max_datagram_);
        receipts_.write(out, start + bytes * 8 / 3, now);
        next_ack_ = now + std::max(receipts_.is_behind() ? Duration{} : ack_interval_, Duration{1});
        next_ack_ = std::min(next_ack_, receipts_.open_gap_due());
    }
}

void Connection::end_packet(std::size_t bytes, Time now) {
    if (now >= next_send_) {
        ++unanswered_sends_;
        next_send_ = now + send_interval_ / 2;
    }
    flights_.push({now, static_cast<std::uint32_t>(bytes), Outcome::unknown,
                   dither_.mark_packet(acknowledges_, now)});
    ++statistics_.datagrams_sent;
    statistics_.bytes_sent += bytes;
    if (now >= next_tidying_) [[unlikely]] {
        next_tidying_ = now + idle_span;
        outbox_.free_idle();
        inbox_.free_idle();
    }
}

std::size_t Connection::begin_send(std::size_t cap, Time now, double intervals) {
    report_round_trip();
    dither_.begin_send(now);
    const bool unheard = unanswered_sends_ > few_sends && horizon_ + 1 < next_sequence() &&
                         now - flight(horizon_ + 1).sent > max_silence + rate_.round_trip();
    const std::size_t allowed =
        unheard ? min_budget
                : std::min(rate_.budget(intervals), max_full_datagrams * max_datagram_);
    statistics_.budget = cap == 0 ? allowed : std::min(cap, allowed);
    return statistics_.budget;
}

bool Connection::take_gap() {
    Sequence end = handled_ + 1;
    const Flight* suspect = nullptr;
    for (; end < known_ && flight(end).outcome == Outcome::lost; ++end) {
        suspect = suspect == nullptr && flight(end).mark.is_suspect() ? &flight(end) : suspect;
    }
    if (suspect != nullptr && dither_.holds_back(suspect->mark, flight(end).sent - suspect->sent)) {
        return false;
    }
    for (Sequence lost = handled_ + 1; lost < end; ++lost) {
        dither_.lost(flight(lost).mark);
        if (flight(lost).mark.acknowledges) {
            acknowledge_soon();
        }
    }
    return true;
}

void Envelope::read(wire::BitReader& in, Sequence near) {
    in.skip(1);
    truncated_sequence = in.get(sequence_bits);
    in_flight = wire::get_count(in, max_in_flight, echo_order);
    sequence_width = sequence_bits;
    if (in_flight > max_short_distance) {
        truncated_sequence |= in.get(extra_sequence_bits) << sequence_bits;
        sequence_width += extra_sequence_bits;
    }
    ack.horizon = 0;
    const bool acknowledges = in.flag();
    ack_start = in.position();
    if (acknowledges) {
        ack.read(in, near);
    }
    ack_end = in.position();
    for (fragments.clear(); in.flag() && !in.failed();) {
        const Fragment fragment = get_fragment(in);
        fragments.push_back({fragment, in.position()});
        in.skip(std::size_t{fragment.length} * 8);
    }
}

std::optional<Connection::Arrival> Connection::open(wire::BitReader& in) {
    opened_.read(in, horizon_);
    const Sequence sequence =
        wire::expand(opened_.truncated_sequence, opened_.sequence_width, receipts_.newest());
    const Sequence echo = sequence - 1 - opened_.in_flight;
    if (sequence < leap_) {
        opened_.ack.horizon = 0;
    }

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
    // What is missing may have held a reliable message, whose retry waits for the news.
    const bool leaves_gap = arrival.sequence > receipts_.newest() + 1;
    receipts_.add({arrival.sequence, arrival.echo.sequence, user_data, now});
    rate_.heard(now);
    const auto is_reliable = [](const LocatedFragment& each) {
        return each.fragment.channel != Channel::unreliable;
    };
    if (leaves_gap || std::ranges::any_of(opened_.fragments, is_reliable) ||
        receipts_.unreported() >= max_unreported) {
        acknowledge_soon();
    }
    if (opened_.ack.horizon > 0) {
        take_acknowledgement(arrival.sequence, now);
    }
    return inbox_.add(packet, opened_.fragments);
}

void Connection::take_acknowledgement(Sequence carrier, Time now) {
    const Acknowledgement& ack = opened_.ack;
    if (now != sample_time_) {
        report_round_trip();
    }
    const bool moved = ack.horizon > horizon_;
    if (moved) {
        leap_ = ack.horizon - horizon_ > max_short_distance / 4 ? carrier : leap_;
        horizon_ = ack.horizon;
        horizon_sent_ = flight(horizon_).sent;
        unanswered_sends_ = 0;
    }
    if (ack.held && ack.horizon == horizon_ && (moved || sample_)) {
        const Duration trip = std::max(now - horizon_sent_ - *ack.held, Duration{});
        sample_ = std::min(trip, sample_.value_or(trip));
        sample_time_ = now;
    }

    for (const Gap& gap : ack.gaps) {
        decide(gap.first, gap.last, Outcome::lost);
    }
    for (const Acknowledgement::Stretch& stretch : ack.stretches) {
        decide(stretch.first, stretch.last, Outcome::delivered);
    }
    while (known_ < horizon_ && flight(known_ + 1).outcome != Outcome::unknown) {
        if (const Flight& packet = flight(++known_); packet.outcome == Outcome::lost) {
            ++statistics_.datagrams_lost;
            rate_.lost(packet.sent);
        } else {
            rate_.delivered(packet.bytes, packet.sent);
        }
    }
}

void Connection::decide(Sequence first, Sequence last, Outcome outcome) {
    static_assert(max_in_flight <= std::numeric_limits<std::uint16_t>::max());
    for (Sequence sequence = std::max(first, known_ + 1); sequence <= last;) {
        Flight& packet = flight(sequence);
        const Sequence step = std::max<Sequence>(packet.decided, 1);
        packet.outcome = packet.decided == 0 ? outcome : packet.outcome;
        packet.decided = static_cast<std::uint16_t>(
            std::max(step, std::min(last - sequence + 1, max_in_flight)));
        sequence += step;
    }
}

void Connection::report_round_trip() {
    if (sample_) {
        rate_.measured(*sample_, sample_time_);
        sample_.reset();
    }
}

ConnectionStatistics Connection::statistics() const {
    ConnectionStatistics statistics = statistics_;
    statistics.round_trip = rate_.round_trip();
    statistics.loss = rate_.loss();
    statistics.allowed_bits_per_second = rate_.bytes_per_second() * 8;
    return statistics;
}

} // namespace entangle::connection
