#include "connection/receipts.hpp"

namespace entangle::connection {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience_step = 10ms;
constexpr Duration max_patience = 120ms;

} // namespace

bool Receipts::is_acceptable(Sequence sequence) {
    if (sequence <= horizon().sequence) {
        const bool is_watched = sequence >= watched_.first && sequence <= watched_.last;
        if (is_watched || gaps_.contains(sequence)) {
            patience_ = std::min(patience_ + patience_step, max_patience);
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
    const std::size_t index =
        count_before(horizons_, [&](const Receipt& each) { return each.sequence < horizon; });
    return index < horizons_.size() && horizons_[index].sequence == horizon ? &horizons_[index]
                                                                            : nullptr;
}

void Receipts::add(const Receipt& receipt) {
    ahead_.push(receipt);
    ahead_.sort_last([](const Receipt& a, const Receipt& b) { return a.sequence < b.sequence; });
    gaps_.confirm(receipt.echo);
    patience_ -= patience_ / 2048;
}

void Receipts::advance(Time now) {
    Receipt reached = horizon();
    for (; !ahead_.empty(); ahead_.pop()) {
        const Receipt& next = ahead_.front();
        if (next.sequence != reached.sequence + 1) {
            if (now - next.time < patience_) {
                break;
            }
            if (reached.sequence != horizon().sequence) {
                horizons_.push(reached);
            }
            const Gap gap{reached.sequence + 1, next.sequence - 1};
            gaps_.add(gap);
            if (now - max_patience > watched_since_) {
                watched_ = gap;
                watched_since_ = now;
            }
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

void Receipts::write(wire::BitWriter& out, std::size_t end, Time now) {
    advance(now);
    const Receipt& last = horizon();
    put_horizon(out, last.sequence, last.echo,
                last.sequence == 0 ? Duration{} : std::max(now - last.time, Duration{}));
    gaps_.write(out, last.sequence, end - std::min(end, out.size()));
}

} // namespace entangle::connection
