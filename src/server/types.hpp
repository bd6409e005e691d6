#pragma once

#include "protocol/records.hpp"

namespace entangle::server {

// Nearly every line of the server speaks of snapshots, slots and records.
using namespace protocol;

} // namespace entangle::server
