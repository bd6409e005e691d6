#pragma once

#include <utility>

namespace entangle::detail {

/// The one friend of the public classes. The library reaches their private parts through it.
struct Access {
    template <typename T, typename... Parts>
    static T make(Parts&&... parts) {
        return T(std::forward<Parts>(parts)...);
    }

    static auto& catalog(const auto& schema) { return *schema.catalog_; }
    static auto& shared_catalog(const auto& schema) { return schema.catalog_; }
    static auto& entities(const auto& world) { return *world.entities_; }
    static auto& host(auto& side) { return *side.host_; }
    static const auto& host(const auto& side) { return *side.host_; }
    static auto index(const auto& event) { return event.index_; }
    static auto& choice(const auto& chosen) { return chosen.choice_; }
};

} // namespace entangle::detail
