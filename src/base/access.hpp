#pragma once

#include <utility>

namespace entangle::detail {

/// The public classes' one friend, through which the library reaches what games cannot.
struct Access {
    template <typename T, typename... Parts>
    static T make(Parts&&... parts) {
        return T(std::forward<Parts>(parts)...);
    }

    static auto& catalog(const auto& schema) { return *schema.catalog_; }
    static auto& lifecycle(const auto& world) { return *world.lifecycle_; }
    static auto& host(const auto& side) { return *side.host_; }
    static auto index(const auto& event) { return event.index_; }
    static auto& choice(const auto& chosen) { return chosen.choice_; }
};

} // namespace entangle::detail
