#pragma once

#include "protocol/records.hpp"

namespace entangle::client {

// Nearly every line of the client speaks of snapshots, slots and records.
using namespace protocol;

} // namespace entangle::client
