#include "connection/receipts.hpp"

namespace entangle::connection {
namespace {

using namespace std::chrono_literals;

constexpr Duration hold_unit = 2ms;
constexpr std::uint64_t max_hold_units = 1023;
constexpr Duration patience_step = 10ms;
constexpr Duration max_patience = 120ms;

} // namespace

void read(wire::BitReader& in, Acknowledgement& ack, Sequence near) {
    ack.horizon = wire::expand(in.get(sequence_bits), sequence_bits, near);
    ack.held = wire::get_count(in, max_hold_units) * hold_unit;
    ack.gap_count = wire::get_count(in, Acknowledgement::max_gaps);
    Sequence received = ack.horizon;
    for (Acknowledgement::Gap& gap : std::span{ack.gaps}.first(ack.gap_count)) {
        gap.last = received - 1 - wire::get_count(in, max_in_flight);
        gap.first = gap.last - wire::get_count(in, max_in_flight);
        received = gap.first - 1;
    }
}

bool Receipts::is_acceptable(Sequence sequence) {
    if (sequence <= horizon().sequence) {
        for (std::size_t index = 0; index < gaps_.size(); ++index) {
            if (sequence >= gaps_[index].first && sequence <= gaps_[index].last) {
                patience_ = std::min(patience_ + patience_step, max_patience);
            }
        }
        return false;
    }
    std::size_t index = ahead_.size();
    while (index > 0 && ahead_[index - 1].sequence > sequence) {
        --index;
    }
    return index == 0 || ahead_[index - 1].sequence != sequence;
}

const Receipts::Receipt* Receipts::reported(Sequence horizon) const {
    for (std::size_t index = 0; index < horizons_.size() && horizons_[index].sequence <= horizon;
         ++index) {
        if (horizons_[index].sequence == horizon) {
            return &horizons_[index];
        }
    }
    return nullptr;
}

void Receipts::add(const Receipt& receipt) {
    ahead_.push(receipt);
    ahead_.sort_last([](const Receipt& a, const Receipt& b) { return a.sequence < b.sequence; });
    while (!gaps_.empty() && gaps_.front().last < receipt.echo) {
        gaps_.pop();
    }
    patience_ -= patience_ / 2048;
}

void Receipts::advance(Time now) {
    Receipt reached = horizon();
    for (; !ahead_.empty(); ahead_.pop()) {
        const Receipt& next = ahead_.front();
        if (next.sequence != reached.sequence + 1) {
            if (now - next.time < patience_ || gaps_.size() == Acknowledgement::max_gaps) {
                break;
            }
            gaps_.push({reached.sequence + 1, next.sequence - 1});
        }
        reached = next;
    }
    if (reached.sequence != horizon().sequence) {
        horizons_.push(reached);
        while (horizons_.front().sequence < reached.echo) {
            horizons_.pop();
        }
    }
}

void Receipts::write(wire::BitWriter& out, Time now) {
    advance(now);
    const auto held =
        static_cast<std::uint64_t>(std::max(now - horizon().time, Duration{}) / hold_unit);
    out.put(static_cast<std::uint64_t>(horizon().sequence) & wire::low_bits(sequence_bits),
            sequence_bits);
    wire::put_count(out, horizon().sequence == 0 ? 0 : std::min(held, max_hold_units));
    wire::put_count(out, gaps_.size());
    Sequence received = horizon().sequence;
    for (std::size_t index = gaps_.size(); index-- > 0;) {
        const Acknowledgement::Gap& gap = gaps_[index];
        wire::put_count(out, static_cast<std::uint64_t>(received - 1 - gap.last));
        wire::put_count(out, static_cast<std::uint64_t>(gap.last - gap.first));
        received = gap.first - 1;
    }
}

} // namespace entangle::connection
