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

/// Shifts right, repeating the sign.
template <typename Count>
ENTANGLE_INLINE Pack shift_signed(const Pack& value, const Count& count) {
    return Pack(SignedPack(value) >> count);
}

/// Reads each lane as a signed number that is `spare` bits narrower than 32.
ENTANGLE_INLINE Pack sign_extend(const Pack& value, const Pack& spare) {
    return shift_signed(value << spare, spare);
}

/// Each value's bits as a float, which grow like the value's logarithm. Exact below 2^24.
ENTANGLE_INLINE Pack float_bits(const Pack& value) {
#ifdef ENTANGLE_GNU_EXTENSIONS
    return Pack(__builtin_convertvector(SignedPack(value), FloatPack));
#else
    return std::bit_cast<Pack>(static_cast<FloatPack>(value));
#endif
}

} // namespace entangle::wire
