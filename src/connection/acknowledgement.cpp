#include "connection/acknowledgement.hpp"

namespace entangle::connection {
namespace {

constexpr Duration hold_unit = std::chrono::milliseconds{2};
/// In place of a hold time: that it was longer, and that more bits of the horizon come first.
constexpr std::uint64_t held_too_long = 1023;
constexpr std::uint64_t long_horizon = 1024;

/// An acknowledgement has this many gaps if there is room, and more only when they come fast.
constexpr std::size_t usual_gaps = 32;
/// How many gaps are written for each new one: at least, and if there is room.
constexpr std::size_t min_repeats = 8;
constexpr std::size_t ample_repeats = 32;
/// About what two stretches take besides their gaps.
constexpr std::size_t stretch_header_bits = 56;

/// `received` is the end of the packets that follow the gap.
template <typename Writer>
void put_gap(Writer& out, const Gap& gap, Sequence received) {
    wire::put_count(out, static_cast<std::uint64_t>(received - 1 - gap.last));
    wire::put_count(out, static_cast<std::uint64_t>(gap.last - gap.first));
}

ENTANGLE_INLINE Acknowledgement::Stretch get_stretch(wire::BitReader& in, Sequence last,
                                                     std::vector<Gap>& gaps) {
    const std::size_t count = wire::get_count(in, in.remaining() / 2);
    Sequence received = last;
    for (std::size_t index = 0; index < count; ++index) {
        const Sequence end = received - 1 - wire::get_count(in, max_in_flight);
        gaps.push_back({end - wire::get_count(in, max_in_flight), end});
        received = gaps.back().first - 1;
    }
    return {count > 0 && in.flag() ? received + 1 : 0, last, count};
}

} // namespace

void put_horizon(wire::BitWriter& out, Sequence horizon, Sequence echo, Duration held) {
    const auto number = static_cast<std::uint64_t>(horizon);
    out.put(number & wire::low_bits(sequence_bits), sequence_bits);
    if (horizon - echo > max_short_distance) {
        wire::put_count(out, long_horizon);
        out.put(number >> sequence_bits & wire::low_bits(extra_sequence_bits), extra_sequence_bits);
    }
    wire::put_count(out, std::min(static_cast<std::uint64_t>(held / hold_unit), held_too_long));
}

void Acknowledgement::read(wire::BitReader& in, Sequence near) {
    std::uint64_t number = in.get(sequence_bits);
    unsigned width = sequence_bits;
    std::uint32_t units = wire::get_count(in, long_horizon);
    if (units == long_horizon) {
        number |= in.get(extra_sequence_bits) << sequence_bits;
        width += extra_sequence_bits;
        units = wire::get_count(in, held_too_long);
    }
    horizon = wire::expand(number, width, near);
    held = units < held_too_long ? std::optional{units * hold_unit} : std::nullopt;

    gaps.clear();
    stretches = {get_stretch(in, horizon, gaps), {}};
    if (stretches[0].first != 0) {
        const Sequence last = stretches[0].first - 1 - wire::get_count(in, max_in_flight);
        stretches[1] = get_stretch(in, last, gaps);
    }
}

void GapReport::add(Gap gap) {
    gaps_.push(gap);
    owed_ = std::min(owed_ + min_repeats, gaps_.size());
    has_news_ = true;
}

void GapReport::confirm(Sequence echo) {
    while (!gaps_.empty() && gaps_.front().last < echo) {
        gaps_.pop();
    }
}

bool GapReport::contains(Sequence sequence) const {
    const std::size_t index =
        count_before(gaps_, [&](const Gap& gap) { return gap.last < sequence; });
    return index < gaps_.size() && gaps_[index].first <= sequence;
}

GapReport::Part GapReport::fit(std::size_t end, Sequence last, std::size_t max_gaps,
                               std::size_t max_bits) const {
    Part part{end, end, last};
    for (Sequence received = last; part.begin > 0; received = gaps_[--part.begin].first - 1) {
        wire::BitCounter counter{part.bits};
        put_gap(counter, gaps_[part.begin - 1], received);
        if (part.count() > 0 && (part.count() >= max_gaps || counter.size > max_bits)) {
            break;
        }
        part.bits = counter.size;
    }
    return part;
}

void GapReport::put(wire::BitWriter& out, const Part& part) const {
    wire::put_count(out, part.count());
    Sequence received = part.last;
    for (std::size_t index = part.end; index-- > part.begin; received = gaps_[index].first - 1) {
        put_gap(out, gaps_[index], received);
    }
    if (part.count() > 0) {
        out.flag(part.begin > 0);
    }
}

void GapReport::write(wire::BitWriter& out, Sequence horizon, std::size_t max_bits) {
    const std::size_t room = max_bits - std::min(max_bits, stretch_header_bits);
    const std::size_t quota = std::max(usual_gaps, owed_ * (ample_repeats / min_repeats));
    // While catching up with nothing new, nearly all the room goes to the older gaps.
    const bool catches_up = !std::exchange(has_news_, false) && is_behind();
    if (const Part all = fit(gaps_.size(), horizon, quota, room); all.begin == 0) {
        put(out, all);
        owed_ = 0;
        return;
    }
    const Part newest = fit(gaps_.size(), horizon, catches_up ? 1 : quota / 2, room / 2);
    put(out, newest);

    // The turn moves from new to old, so that it comes round however fast gaps are added.
    std::size_t end = count_before(gaps_, [&](const Gap& gap) { return gap.first < turn_; });
    end = end == 0 ? newest.begin : std::min(end, newest.begin);
    const Part older =
        fit(end, gaps_[end].first - 1, quota - newest.count(), room - std::min(room, newest.bits));
    wire::put_count(out, static_cast<std::uint64_t>(gaps_[newest.begin].first - 1 - older.last));
    put(out, older);
    turn_ = gaps_[older.begin].first;
    owed_ -= std::min(owed_, newest.count() + older.count());
}

} // namespace entangle::connection
