#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// A shared input is also a component, and a component that its owner writes is also an input. This
/// gives each such twin the fields of the type that the game has described. The wire, recordings
/// and patches then treat both as they do any other.
Result<> complete_twins(Draft& draft);

/// Whether two declarations of one C++ type are such a pair.
[[nodiscard]] bool are_twins(const detail::TypeDeclaration& one,
                             const detail::TypeDeclaration& other);

} // namespace entangle::schema
