#pragma once

#include <entangle/link.hpp>

#include <map>
#include <set>

namespace entangle::mesh {

/// Networks in memory that have addresses, and servers that can die on them.
class Switchboard {
public:
    /// The names with which a server exchanges no datagram. It must last until the server's `cut`.
    using Blocked = std::set<std::string>;

    /// The address leads here from now on. `name` is what others block the server by.
    std::unique_ptr<Transport> listen(const std::string& address, const std::string& name,
                                      const Blocked* blocked);
    /// A client's end. Each `connect` finds whoever has the address by then.
    std::unique_ptr<Transport> dial(const std::string& address);
    /// Nothing more passes to or from an end that `listen` has made, nor those that it has made.
    static void cut(Transport& listening);

private:
    struct Site;
    class End;

    std::map<std::string, std::shared_ptr<Site>> sites_;
};

} // namespace entangle::mesh
