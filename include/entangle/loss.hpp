#pragma once

#include <cstdint>
#include <string>

namespace entangle {

/// Something that could not be carried over as it was, as from one schema to another.
struct Loss {
    /// The archetype, type or field, as it was called where it came from: "Health.shield".
    std::string name;
    /// A sentence that starts with the name.
    std::string message;
    /// How often it has happened so far.
    std::uint64_t count = 0;
};

} // namespace entangle
