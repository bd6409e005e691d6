#pragma once

#include <entt/entity/component.hpp>

#include <algorithm>
#include <span>

namespace entangle::world {

/// How many elements of a storage are taken together: they share a page, and a bit each fills a
/// word.
template <typename Component>
inline constexpr std::size_t run_length =
    std::min<std::size_t>(entt::component_traits<Component>::page_size, 64);

/// Calls `visit(first, run)` for each run of a storage with no gaps, where `first` is its position.
template <typename Storage>
void each_run(const Storage& storage, const auto& visit) {
    using Component = typename Storage::value_type;
    constexpr std::size_t page_size = entt::component_traits<Component>::page_size;
    for (std::size_t first = 0; first < storage.size(); first += run_length<Component>) {
        visit(first,
              std::span<const Component>{storage.raw()[first / page_size] + first % page_size,
                                         std::min(run_length<Component>, storage.size() - first)});
    }
}

} // namespace entangle::world
