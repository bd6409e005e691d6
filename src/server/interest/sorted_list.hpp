#pragma once

#include <algorithm>
#include <vector>

namespace entangle::interest {

/// Adds an item to a sorted list, or removes it. Returns whether that changed the list.
template <typename Item>
bool set_member(std::vector<Item>& list, Item item, bool is_member) {
    const auto place = std::ranges::lower_bound(list, item);
    if (is_member == (place != list.end() && *place == item)) {
        return false;
    }
    is_member ? list.insert(place, item) : list.erase(place);
    return true;
}

} // namespace entangle::interest
