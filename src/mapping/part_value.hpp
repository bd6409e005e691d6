#pragma once

// A component as one value, which a mapping takes, and as its part of a row and of a list of
// parcels.

#include "schema/layout.hpp"
#include "schema/value/value.hpp"

namespace entangle::mapping {

/// `lanes` and `parcels` start at the part's own. A parcel that is blank counts as its default.
void join_part(const schema::Layout::Part& part, const wire::Lane* lanes,
               const schema::Value* parcels, schema::Value& value);
void split_part(const schema::Layout::Part& part, const schema::Value& value, wire::Lane* lanes,
                schema::Value* parcels);

} // namespace entangle::mapping
