#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// Checks a declaration's fields, and looks up the structs among them in `draft`.
[[nodiscard]] Result<Type> compile_type(const detail::TypeDeclaration& declaration,
                                        const Draft& draft);
/// Checks the size of a type whose `root` is complete, and lists its leaves and parcels.
[[nodiscard]] Result<> split_type(Type& type);
/// Whether the node is sent whole and not in lanes. A node inside a parcel just goes with it.
[[nodiscard]] bool is_parcel(const Node& node);

/// Adds the refinement of each component that needs one. They come after all other components, so
/// that a search by C++ type finds the game's own.
[[nodiscard]] Result<> add_refinements(Catalog& catalog);

} // namespace entangle::schema
