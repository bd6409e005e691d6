#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// Adds the refinement of each component that needs one. They come after all other components, so
/// that a search by C++ type finds the game's own.
[[nodiscard]] Result<> add_refinements(Catalog& catalog);

} // namespace entangle::schema
