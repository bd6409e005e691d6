#pragma once

// A client of another patch keeps its own structs, but holds and rounds them as the server does.

#include "mapping/mapping.hpp"

namespace entangle::mapping {

/// Makes the client's type what it is on this server: without the fields that the server lacks,
/// which stay local, and with the server's precision. `mapping` leads from the server's type, if it
/// has one, to a copy of `own`. A type that is upgraded keeps all its fields.
void rebind(Type& own, const TypeMapping& mapping);

/// For each leaf of the refinement of a type that has been rebound, the server's leaf that it is
/// given by. `mapping` leads from the server's type to that one.
[[nodiscard]] std::vector<std::uint32_t> fine_sources(const TypeMapping& mapping);

} // namespace entangle::mapping
