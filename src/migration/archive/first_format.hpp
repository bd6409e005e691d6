#pragma once

#include "migration/archive/archive.hpp"

namespace entangle::migration {

/// Reads what lies between the header and the checksum of an export of release 1.0.
Result<Archive> read_first_format(Bytes contents, std::shared_ptr<const schema::Catalog> catalog);

} // namespace entangle::migration
