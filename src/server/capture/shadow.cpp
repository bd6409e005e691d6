#include "server/capture/shadow.hpp"

namespace entangle::server {
namespace {

template <typename Size>
std::uint64_t differences(const std::byte* live, const std::byte* copy, Size size,
                          std::size_t count) {
    std::uint64_t bits = 0;
    for (std::size_t index = count; index-- > 0;) {
        bits =
            bits * 2 + (std::memcmp(live + index * size, copy + index * size, size) != 0 ? 1 : 0);
    }
    return bits;
}

/// Most components are a few words, for which a call to `memcmp` costs more than the comparison.
template <std::size_t... Sizes>
std::uint64_t differences_by_size(const std::byte* live, const std::byte* copy, std::size_t size,
                                  std::size_t count) {
    std::uint64_t bits = 0;
    const bool is_common =
        ((size == Sizes &&
          (bits = differences(live, copy, std::integral_constant<std::size_t, Sizes>{}, count),
           true)) ||
         ...);
    return is_common ? bits : differences(live, copy, size, count);
}

std::uint64_t update_copy(const void* live, void* copy, std::size_t size, std::size_t count) {
    if (std::memcmp(live, copy, size * count) == 0) {
        return 0;
    }
    const std::uint64_t bits = differences_by_size<1, 2, 4, 8, 12, 16, 24, 28, 32>(
        static_cast<const std::byte*>(live), static_cast<const std::byte*>(copy), size, count);
    std::memcpy(copy, live, size * count);
    return bits;
}

} // namespace

std::uint64_t Shadow::take_changes(std::size_t first, std::span<const entt::entity> entities,
                                   const std::byte* elements) {
    return update_copy(entities.data(), &entities_[first], sizeof entities[0], entities.size()) |
           update_copy(elements, &bytes_[first * size_], size_, entities.size());
}

} // namespace entangle::server
