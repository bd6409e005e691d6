#pragma once

// What a SchemaBuilder has been told, before it is checked. Not part of the API.

#include <entangle/detail/describe.hpp>
#include <entangle/detail/erase.hpp>
#include <entangle/transport.hpp>

#include <entt/entity/handle.hpp>

#include <functional>

namespace entangle::detail {

enum class Category : std::uint8_t { component, message, input, structure, local, saved };
/// Why a C++ type is both a component and an input, over one storage.
enum class Twin : std::uint8_t { none, shared_input, written_by_owner };
enum class Audience : std::uint8_t { others, everyone, owner };

/// A member that a press holds at the value which it had when the key went down.
struct Latch {
    std::size_t offset = 0;
    std::function<void(void* to, const void* from)> copy;
};

/// Like `=`, which a built-in array lacks.
template <typename Value>
void copy_member(Value& to, const Value& from) {
    if constexpr (std::is_array_v<Value>) {
        for (std::size_t index = 0; index < std::extent_v<Value>; ++index) {
            copy_member(to[index], from[index]);
        }
    } else {
        to = from;
    }
}

/// How a component places its entity on another.
struct Attachment {
    const ValueAccess* pose = nullptr;
    std::size_t parent_offset = 0;
    std::function<void(const void* parent, const void* attachment, void* pose)> place;
};

struct FieldDeclaration {
    Member member;
    std::vector<FieldOption> options;
    bool is_position = false;
    bool is_press = false;
    std::vector<std::string> former_names{};
    std::vector<Latch> latches{};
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
    bool on_ghosts = false;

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
    Twin twin = Twin::none;
    /// For a component that its owner writes: the id of its input.
    std::uint32_t twin_id = 0;
    std::optional<Attachment> attachment{};
    /// `latching` was called with no press before it.
    bool has_stray_latch = false;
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
