#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// Picks the encoding of a bool, number or quaternion. An error does not name the field.
[[nodiscard]] Result<wire::Scalar> compile_scalar(const detail::Member& member,
                                                  const detail::FieldChoices& option);

} // namespace entangle::schema
