#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// The most that one component, message or input may take on the wire.
inline constexpr std::size_t max_value_bytes = std::size_t{4} << 20U;

/// Checks a declaration's fields and resolves the structs in them, which `draft` declares.
[[nodiscard]] Result<Type> compile_type(const detail::TypeDeclaration& declaration,
                                        const Draft& draft);

} // namespace entangle::schema
