#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// Picks the encoding of a bool, number or quaternion. An error does not name the field.
[[nodiscard]] Result<wire::Scalar> compile_scalar(const detail::Member& member,
                                                  const detail::FieldChoices& option);
/// Options that do not apply to the scalar's kind are passed over.
Result<LocalOptions> compile_local_options(const wire::Scalar& scalar,
                                           const detail::FieldChoices& option);

} // namespace entangle::schema
