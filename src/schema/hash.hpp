#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// Sets `hash` and `signature`, from all the rest.
void set_hashes(Catalog& catalog);

} // namespace entangle::schema
