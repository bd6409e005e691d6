#pragma once

// The library's own classes that public headers have to name. Not part of the API.

namespace entangle {

namespace detail {
struct Access;
}
namespace schema {
struct Catalog;
struct Draft;
} // namespace schema
namespace world {
class Lifecycle;
}
namespace session {
class Meter;
}
namespace host {
class ClientHost;
class ServerHost;
} // namespace host

} // namespace entangle
