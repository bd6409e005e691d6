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
/// Whether the node, or any inside it, has a `predicted_at`.
[[nodiscard]] bool has_fine(const Node& node);
/// The error for a field that cannot be built.
[[nodiscard]] Error at_field(const std::string& path, const std::string& why);

} // namespace entangle::schema
