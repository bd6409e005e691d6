#pragma once

// A pack is several lanes side by side, for vector arithmetic. Where the compiler has no vector
// types, a pack is a single lane, and the same expressions give the same results.

#include "base/simd.hpp"
#include "wire/lane.hpp"

#include <array>

namespace entangle::wire {

#ifdef ENTANGLE_GNU_EXTENSIONS
using Pack [[gnu::vector_size(32)]] = std::uint32_t;
using SignedPack [[gnu::vector_size(32)]] = std::int32_t;
using FloatPack [[gnu::vector_size(32)]] = float;
#else
using Pack = std::uint32_t;
using SignedPack = std::int32_t;
using FloatPack = float;
#endif

/// Rows are read in whole packs, so this many readable lanes must follow every row.
inline constexpr std::size_t pack_lanes = sizeof(Pack) / sizeof(Lane);
using Unpacked = std::array<Lane, pack_lanes>;

ENTANGLE_INLINE Pack load(const Lane* lanes) {
    Pack pack;
    std::memcpy(&pack, lanes, sizeof pack);
    return pack;
}

ENTANGLE_INLINE Lane lane_of(const Pack& pack, std::size_t index) {
    return load_unaligned<Lane>(reinterpret_cast<const std::byte*>(&pack) + index * sizeof(Lane));
}

ENTANGLE_INLINE Pack smaller(const Pack& a, const Pack& b) {
    return a < b ? a : b;
}

ENTANGLE_INLINE Pack larger_signed(const Pack& a, const Pack& b) {
    const auto one = SignedPack(a);
    const auto other = SignedPack(b);
    return Pack(one < other ? other : one);
}

/// Shifts right, repeating the sign.
template <typename Count>
ENTANGLE_INLINE Pack shift_signed(const Pack& value, const Count& count) {
    return Pack(SignedPack(value) >> count);
}

/// Reads each lane as a signed number that is `spare` bits narrower than 32.
template <typename Count>
ENTANGLE_INLINE Pack sign_extend(const Pack& value, const Count& spare) {
    return shift_signed(value << spare, spare);
}

/// All ones in each lane that is negative as a signed number.
ENTANGLE_INLINE Pack where_negative(const Pack& value) {
    return shift_signed(value, 31);
}

ENTANGLE_INLINE Pack where_zero(const Pack& value) {
    return value == 0 ? ~Pack{} : Pack{};
}

/// Each lane of `mask` is all ones or all zeros.
ENTANGLE_INLINE Pack choose(const Pack& mask, const Pack& if_set, const Pack& if_clear) {
    return SignedPack(mask) < 0 ? if_set : if_clear;
}

ENTANGLE_INLINE Pack magnitude(const Pack& value) {
    return smaller(value, Pack{} - value);
}

ENTANGLE_INLINE bool is_any_set(const Pack& pack) {
#ifdef ENTANGLE_GNU_EXTENSIONS
    using Words [[gnu::vector_size(32)]] = std::uint64_t;
    const auto halves = __builtin_shufflevector(Words(pack), Words(pack), 0, 1) |
                        __builtin_shufflevector(Words(pack), Words(pack), 2, 3);
    return (halves[0] | halves[1]) != 0;
#else
    return pack != 0;
#endif
}

/// Rows side by side.
using PackOfRows = std::array<const Lane*, pack_lanes>;
/// `transpose` writes this many columns at a time.
inline constexpr std::size_t transposed_lanes = std::min<std::size_t>(pack_lanes, 4);

/// Turns rows into columns: `columns[lane]` gets that lane of each row, for the first `count` lanes
/// and for those up to the next multiple of `transposed_lanes`.
ENTANGLE_INLINE void transpose(const PackOfRows& rows, std::size_t count, Pack* columns) {
    for (std::size_t first = 0; first < count; first += transposed_lanes) {
#ifdef ENTANGLE_GNU_EXTENSIONS
        using Half [[gnu::vector_size(16)]] = std::uint32_t;
        Pack paired[4];
        for (std::size_t row = 0; row < 4; ++row) {
            Half low;
            Half high;
            std::memcpy(&low, rows[row] + first, sizeof low);
            std::memcpy(&high, rows[row + 4] + first, sizeof high);
            paired[row] = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
        }
        const Pack a = __builtin_shufflevector(paired[0], paired[1], 0, 8, 1, 9, 4, 12, 5, 13);
        const Pack b = __builtin_shufflevector(paired[2], paired[3], 0, 8, 1, 9, 4, 12, 5, 13);
        const Pack c = __builtin_shufflevector(paired[0], paired[1], 2, 10, 3, 11, 6, 14, 7, 15);
        const Pack d = __builtin_shufflevector(paired[2], paired[3], 2, 10, 3, 11, 6, 14, 7, 15);
        columns[first] = __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13);
        columns[first + 1] = __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15);
        columns[first + 2] = __builtin_shufflevector(c, d, 0, 1, 8, 9, 4, 5, 12, 13);
        columns[first + 3] = __builtin_shufflevector(c, d, 2, 3, 10, 11, 6, 7, 14, 15);
#else
        columns[first] = rows[0][first];
#endif
    }
}

/// Room for the columns of several sets of rows. It keeps its memory.
class Columns {
public:
    /// Makes room for `sets` sets of rows of `lanes` lanes.
    void shape(std::size_t sets, std::size_t lanes) {
        stride_ = (lanes + transposed_lanes - 1) / transposed_lanes * transposed_lanes;
        if (sets * stride_ >= packs_.size()) [[unlikely]] {
            packs_.resize(sets * stride_ + 1);
        }
    }
    [[nodiscard]] Pack* operator[](std::size_t set) { return &packs_[set * stride_].pack; }
    [[nodiscard]] const Pack* operator[](std::size_t set) const {
        return &packs_[set * stride_].pack;
    }

private:
    /// A vector type loses its alignment as a template's argument.
    struct alignas(sizeof(Pack)) Aligned {
        Pack pack;
    };

    std::vector<Aligned> packs_;
    std::size_t stride_ = 0;
};

/// Each value's bits as a float, which grow like the value's logarithm. Exact below 2^24.
ENTANGLE_INLINE Pack float_bits(const Pack& value) {
#ifdef ENTANGLE_GNU_EXTENSIONS
    return Pack(__builtin_convertvector(SignedPack(value), FloatPack));
#else
    return std::bit_cast<Pack>(static_cast<FloatPack>(value));
#endif
}

} // namespace entangle::wire
