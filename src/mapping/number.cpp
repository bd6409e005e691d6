#include "mapping/number.hpp"

namespace entangle::mapping {
namespace {

using wire::Scalar;
using ScalarKind = Scalar::Kind;

/// Any integer of up to 64 bits, signed or not. The members compare in the order of the numbers.
struct Whole {
    bool is_natural = true;
    /// In two's complement.
    std::uint64_t bits = 0;

    auto operator<=>(const Whole&) const = default;

    static Whole of(std::uint64_t bits, bool is_signed) {
        return {!is_signed || static_cast<std::int64_t>(bits) >= 0, bits};
    }
    static Whole nearest(double value) {
        if (value >= 0x1p64) {
            return {true, ~std::uint64_t{0}};
        }
        const double rounded = std::isnan(value) ? 0 : std::round(std::max(value, -0x1p63));
        return rounded >= 0
                   ? Whole{true, static_cast<std::uint64_t>(rounded)}
                   : Whole{false, static_cast<std::uint64_t>(static_cast<std::int64_t>(rounded))};
    }

    [[nodiscard]] double real() const {
        return is_natural ? static_cast<double>(bits)
                          : static_cast<double>(static_cast<std::int64_t>(bits));
    }
};

template <typename Number>
struct Range {
    Number low;
    Number high;

    [[nodiscard]] bool contains(const Range& other) const {
        return low <= other.low && other.high <= high;
    }
};

Range<Whole> whole_range(const Scalar& scalar) {
    if (scalar.kind == ScalarKind::boolean) {
        return {{}, {true, 1}};
    }
    const auto low = static_cast<std::uint64_t>(scalar.low);
    return {Whole::of(low, scalar.is_signed), Whole::of(low + scalar.span, scalar.is_signed)};
}

double largest(const Scalar& scalar) {
    return scalar.bytes == sizeof(float) ? double{std::numeric_limits<float>::max()}
                                         : std::numeric_limits<double>::max();
}

/// In full, only a range that the game has stated counts.
Range<double> real_range(const Scalar& scalar, Fidelity fidelity) {
    if (!scalar.blends()) {
        return {whole_range(scalar).low.real(), whole_range(scalar).high.real()};
    }
    if (scalar.kind != ScalarKind::stepped || (!scalar.bounded && fidelity == Fidelity::full)) {
        return {-largest(scalar), largest(scalar)};
    }
    const auto low = static_cast<double>(scalar.low);
    return {low * scalar.step, (low + static_cast<double>(scalar.span)) * scalar.step};
}

/// A scalar's value in memory. A rotation's parts lie eight bytes apart.
class Held {
public:
    explicit Held(const Scalar& scalar) : scalar_{scalar} { scalar_.offsets = {0, 8, 16, 24}; }

    void read(const schema::Node& node, Fidelity fidelity, wire::BitReader& in) {
        const unsigned parts = schema::full_parts(scalar_, fidelity);
        for (unsigned part = 0; part < parts; ++part) {
            set_real(std::bit_cast<double>(wire::get_wide(in, 64)), part);
        }
        if (parts == 0) {
            dequantise(schema::get_lanes(in, node).data());
        }
    }
    void dequantise(const wire::Lane* lanes) { scalar_.dequantise(lanes, bytes_.data()); }
    bool quantise(wire::Lane* lanes) const { return scalar_.quantise(bytes_.data(), lanes); }

    /// Returns false if the value had to be clamped.
    bool write(Fidelity fidelity, wire::BitWriter& out) const {
        const unsigned parts = schema::full_parts(scalar_, fidelity);
        for (unsigned part = 0; part < parts; ++part) {
            wire::put_wide(out, std::bit_cast<std::uint64_t>(real(part)), 64);
        }
        schema::ScalarLanes lanes{};
        const bool fits = parts > 0 || quantise(lanes.data());
        for (unsigned lane = 0; parts == 0 && lane < scalar_.lane_count(); ++lane) {
            wire::put_lane(out, lanes[lane], scalar_.lane_format(lane));
        }
        return fits;
    }

    [[nodiscard]] Whole whole() const {
        const unsigned spare = 64U - 8U * scalar_.bytes;
        const auto bits = wire::load_unaligned<std::uint64_t>(bytes_.data());
        return scalar_.is_signed ? Whole::of(static_cast<std::uint64_t>(
                                                 static_cast<std::int64_t>(bits << spare) >> spare),
                                             true)
                                 : Whole{true, bits};
    }
    [[nodiscard]] double real(unsigned part = 0) const {
        return scalar_.blends() ? scalar_.load_real(bytes_.data(), part) : whole().real();
    }
    void set_whole(Whole whole) { std::memcpy(bytes_.data(), &whole.bits, scalar_.bytes); }
    void set_real(double value, unsigned part = 0) {
        scalar_.store_real(bytes_.data(), value, part);
    }

private:
    Scalar scalar_;
    std::array<std::byte, 32> bytes_{};
};

/// In full, a float may lie outside its range. It is clamped only at an end that has moved in.
double within_new_range(double value, const Scalar& from, const Scalar& to) {
    const Range<double> old = real_range(from, Fidelity::full);
    const Range<double> now = real_range(to, Fidelity::full);
    const double slack = to.kind == ScalarKind::stepped ? to.step / 2 : 0;
    if (value < now.low - slack && now.low > old.low) {
        return now.low;
    }
    return value > now.high + slack && now.high < old.high ? now.high : value;
}

bool is_one_number(double one, double other) {
    return one == other || (std::isnan(one) && std::isnan(other));
}

bool has_finite_ends(const Scalar& scalar) {
    return Range{-largest(scalar), largest(scalar)}.contains(real_range(scalar, Fidelity::wire));
}

Scalar narrowed_integer(Scalar own, const Scalar& theirs) {
    const Range<Whole> mine = whole_range(own);
    const Whole low = std::max(mine.low, whole_range(theirs).low);
    const Whole high = std::min(mine.high, whole_range(theirs).high);
    if (low <= high && (low != mine.low || high != mine.high)) {
        own.bounded = true;
        own.low = static_cast<std::int64_t>(low.bits);
        own.span = high.bits - low.bits;
    }
    return own;
}

} // namespace

bool is_same(const Scalar& from, const Scalar& to, Fidelities fidelities) {
    if (from.blends() && fidelities.from != fidelities.to) {
        return false;
    }
    if (from.blends() && to.blends() && fidelities.to == Fidelity::full) {
        return !may_change(from, to, fidelities);
    }
    const auto facts = [](const Scalar& scalar) {
        return std::tie(scalar.kind, scalar.bytes, scalar.is_signed, scalar.bounded, scalar.bits,
                        scalar.low, scalar.span, scalar.step);
    };
    return facts(from) == facts(to);
}

bool may_change(const Scalar& from, const Scalar& to, Fidelities fidelities) {
    if (!to.blends()) {
        return from.blends() || !whole_range(to).contains(whole_range(from));
    }
    const double exact_up_to = to.bytes == sizeof(float) ? 0x1p24 : 0x1p53;
    const bool loses_digits =
        from.blends() ? from.bytes > to.bytes
                      : !Range{-exact_up_to, exact_up_to}.contains(real_range(from, {}));
    return (loses_digits && fidelities.to == Fidelity::full) ||
           !real_range(to, fidelities.to).contains(real_range(from, fidelities.from));
}

bool convert_number(const schema::Node& from, const schema::Node& to, Fidelities fidelities,
                    wire::BitReader& in, wire::BitWriter& out) {
    Held old{from.scalar};
    Held now{to.scalar};
    old.read(from, fidelities.from, in);
    bool is_kept = true;
    if (!to.scalar.blends()) {
        const Whole wanted = from.scalar.blends() ? Whole::nearest(old.real()) : old.whole();
        const Range<Whole> range = whole_range(to.scalar);
        const Whole kept = std::max(range.low, std::min(wanted, range.high));
        now.set_whole(kept);
        is_kept = from.scalar.blends() ? kept.real() == old.real() : kept == wanted;
    } else if (to.scalar.kind == ScalarKind::rotation) {
        for (unsigned part = 0; part < 4; ++part) {
            now.set_real(old.real(part), part);
            is_kept &=
                fidelities.to == Fidelity::wire || is_one_number(now.real(part), old.real(part));
        }
    } else if (fidelities.to == Fidelity::wire) {
        now.set_real(old.real());
    } else {
        now.set_real(within_new_range(old.real(), from.scalar, to.scalar));
        is_kept = from.scalar.blends() ? is_one_number(now.real(), old.real())
                                       : Whole::nearest(now.real()) == old.whole();
    }
    return now.write(fidelities.to, out) && is_kept;
}

void convert_lanes(const Scalar& from, const wire::Lane* in, const Scalar& to, wire::Lane* out) {
    if (is_same(from, to, on_the_wire)) {
        std::copy_n(in, to.lane_count(), out);
        return;
    }
    Held old{from};
    Held now{to};
    old.dequantise(in);
    for (unsigned part = 0; part < (to.kind == ScalarKind::rotation ? 4U : 1U); ++part) {
        now.set_real(old.real(part), part);
    }
    now.quantise(out);
}

Scalar rounded_like(const Scalar& own, const Scalar& theirs) {
    const auto is_plain_real = [](const Scalar& scalar) {
        return scalar.kind == ScalarKind::exact || scalar.kind == ScalarKind::stepped;
    };
    if (own.kind == ScalarKind::integer && theirs.kind == ScalarKind::integer) {
        return narrowed_integer(own, theirs);
    }
    if (own.kind != theirs.kind && !(is_plain_real(own) && is_plain_real(theirs))) {
        return own;
    }
    Scalar like = theirs;
    like.bytes = own.bytes;
    like.offsets = own.offsets;
    if (own.bounded && !real_range(own, {}).contains(real_range(theirs, {}))) {
        // The game relies on its range.
        const auto first = static_cast<double>(theirs.low);
        const double low =
            std::max(std::round(real_range(own, {}).low * theirs.steps_per_unit), first);
        const double high = std::min(std::round(real_range(own, {}).high * theirs.steps_per_unit),
                                     first + static_cast<double>(theirs.span));
        if (theirs.kind != ScalarKind::stepped || low > high) {
            return own;
        }
        like.bounded = true;
        like.low = static_cast<std::int64_t>(low);
        like.span = static_cast<std::uint64_t>(high - low);
    }
    return has_finite_ends(like) ? like : own;
}

} // namespace entangle::mapping
