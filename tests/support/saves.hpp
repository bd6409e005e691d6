#pragma once

#include "support/match.hpp"

namespace entangle::test {

using Buffer = std::vector<std::byte>;
using Describe = std::function<void(SchemaBuilder&)>;

template <typename T>
T must(Result<T> result) {
    if (!result) {
        throw std::logic_error{result.error().message};
    }
    return *std::move(result);
}

Buffer save_of(Server& server);
Buffer save_of(Server& server, entt::entity entity);
/// Puts the checksum of a save right again.
Buffer resealed(Buffer save);
/// An export of version 1 with one crate, which names the crate `named` unless that is 0.
Buffer crate_in_version_1(std::uint64_t id, std::uint64_t named, int health);
/// Each as "name xcount".
std::vector<std::string> tally(const std::vector<Loss>& losses);

/// Admits clients of any patch.
ServerSettings tolerant();

} // namespace entangle::test
