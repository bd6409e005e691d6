#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// The most that one component, message or input may take on the wire.
inline constexpr std::size_t max_value_bytes = std::size_t{4} << 20U;

/// Checks a declaration's fields and resolves the structs in them, which `draft` declares.
[[nodiscard]] Result<Type> compile_type(const detail::TypeDeclaration& declaration,
                                        const Draft& draft);
/// Checks the size of a type whose `root` is complete, and lists its leaves and parcels.
[[nodiscard]] Result<> split_type(Type& type);
/// Whether the node is sent whole, unless it lies within another that is.
[[nodiscard]] bool is_parcel(const Node& node);

} // namespace entangle::schema
