#pragma once

// The library's own classes that public headers have to name. Not part of the API.

namespace entangle {

namespace detail {
struct Access;
class ClientHost;
class Meter;
class SaveSource;
class ServerHost;
} // namespace detail
namespace schema {
struct Catalog;
struct Draft;
} // namespace schema
namespace world {
class EntityTable;
class Lifecycle;
} // namespace world

} // namespace entangle
