#pragma once

#include "migration/archive/archive.hpp"

namespace entangle::migration {

/// Roughly what the elements of the column's containers will take once they are objects. An element
/// of one bit may be a large struct.
[[nodiscard]] double footprint_of(const SavedColumn& column);

} // namespace entangle::migration
