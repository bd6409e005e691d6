#pragma once

// What a SchemaBuilder has been told, before it is checked. Not part of the API.

#include <entangle/detail/describe.hpp>
#include <entangle/detail/erase.hpp>
#include <entangle/transport.hpp>

#include <entt/entity/handle.hpp>

#include <functional>

namespace entangle::detail {

enum class Category : std::uint8_t { component, message, input, structure, local, saved };
enum class Audience : std::uint8_t { others, everyone, owner };

struct FieldDeclaration {
    Member member;
    std::vector<FieldOption> options;
    bool is_position = false;
    bool is_press = false;
    std::vector<std::string> former_names{};
};

struct UpgradeDeclaration {
    std::uint32_t version = 0;
    const ValueAccess* old = nullptr;
    std::function<void(const void* old, void* value)> function;
};

struct Serializer {
    std::uint32_t version = 0;
    std::size_t max_bytes = 0;
    std::function<void(const void* value, std::vector<std::byte>& out)> write;
    std::function<bool(void* value, Bytes in)> read;
};

/// The choices that both sides must agree on.
struct Behaviour {
    Audience audience = Audience::everyone;
    bool once = false;
    bool predicted = false;
    bool interpolated = false;
    bool singleton = false;
    bool waits = false;
    bool reliable = true;
    bool ordered = true;
    bool on_timeline = false;
    bool repeats = true;

    bool operator==(const Behaviour&) const = default;
};

struct TypeDeclaration {
    Category category{};
    std::uint32_t id = 0;
    std::string name;
    const ValueAccess* value = nullptr;
    const StorageAccess* storage = nullptr;
    const StorageAccess* presented = nullptr;
    Behaviour behaviour;
    std::vector<FieldDeclaration> fields;
    std::shared_ptr<const Serializer> serializer;
    std::uint32_t version = 1;
    std::vector<UpgradeDeclaration> upgrades{};
    std::vector<std::string> former_names{};
};

using Recipe = std::function<Result<>(entt::handle entity, Role role)>;

struct Listing {
    const ValueAccess* component = nullptr;
    bool updated = true;
    bool optional = false;
};

/// Types are told apart by their hashes, since each shared library has its own copy of a function.
struct RoleComponent {
    Role role{};
    entt::id_type type = 0;
    StorageGetter storage = nullptr;
};

struct SendInterval {
    std::uint32_t sends = 1;
    float beyond = 0;
};

struct ArchetypeContents {
    std::vector<Listing> components;
    std::vector<RoleComponent> role_components;
    std::vector<entt::id_type> kept_local;
    std::vector<SendInterval> intervals;
};

} // namespace entangle::detail
