#pragma once

#include <entangle/result.hpp>
#include <entangle/type_builders.hpp>

namespace entangle {

struct ArchetypeSettings {
    /// Enters the hash: raise it when the meaning changes though the layout does not.
    std::uint32_t version = 1;
    /// An entity that leaves a client's view stays there, tagged `OutOfView`, instead of going.
    bool freeze_out_of_view = false;
    /// Changes are noticed only through `patch`, `replace` and `emplace_or_replace`. That saves
    /// comparing a component at every send, if all entities that have it are tracked so.
    bool signals_only = false;
    /// The server rounds predicted components even with no `Owner`, for `Client::predict`.
    bool predictable = false;
    /// Entities get an `Expiry` this many ticks after their spawn; 0 is none.
    std::uint32_t lifetime = 0;
    /// A client predicts the entities that are within this distance of one that it owns and
    /// predicts. What comes
    /// from `Step::spawn_for` counts only if it has input. It implies `predictable`, and is not
    /// hashed.
    float predicted_within = 0;
    /// A correction moves the drawn `interest_position` at most this far in a second, unless that
    /// would take over ten times as long as `correction_half_life` says. 0 is no limit.
    float max_correction_speed = 0;
};

/// The frozen description of all that a game synchronises. Copies are cheap and share it.
class Schema {
public:
    /// Covers all that both sides must agree on, and is the same on every platform.
    [[nodiscard]] std::uint64_t hash() const;
    [[nodiscard]] std::uint32_t tick_rate() const;

private:
    friend detail::Access;
    explicit Schema(std::shared_ptr<const schema::Catalog> catalog)
        : catalog_{std::move(catalog)} {}

    std::shared_ptr<const schema::Catalog> catalog_;
};

/// Collects a game's types. Each kind of type has its own ids. Neither names nor the order of
/// registration affect the wire or the hash. After a patch, types are matched by id and fields by
/// name.
///
/// Registered types must be default-constructible and copyable.
class SchemaBuilder {
public:
    SchemaBuilder();
    SchemaBuilder(SchemaBuilder&& other) noexcept;
    SchemaBuilder& operator=(SchemaBuilder&& other) noexcept;
    ~SchemaBuilder();

    /// Steps a second, from 1 to 1000. The default is 60.
    void tick_rate(std::uint32_t hertz);

    template <detail::Plain T>
    ComponentBuilder<T> component(ComponentId id, std::string name) {
        return ComponentBuilder<T>{declare(detail::Category::component, id.value, std::move(name),
                                           detail::value_access<T>, &detail::storage_access<T>)};
    }

    /// A component of which the server makes one, for all clients: see `World::singleton`.
    template <detail::Plain T>
    ComponentBuilder<T> singleton(ComponentId id, std::string name) {
        auto& type = declare(detail::Category::component, id.value, std::move(name),
                             detail::value_access<T>, &detail::storage_access<T>);
        type.behaviour.singleton = true;
        return ComponentBuilder<T>{type};
    }

    /// A component that saves and exports hold, on an entity of any archetype, but that no client
    /// is sent or told of. It is not hashed. It shares its ids with the other components, so that a
    /// patch can turn one into the other.
    template <detail::Plain T>
    SavedBuilder<T> saved(ComponentId id, std::string name) {
        return SavedBuilder<T>{declare(detail::Category::saved, id.value, std::move(name),
                                       detail::value_access<T>, &detail::storage_access<T>)};
    }

    /// A struct that is a field of other types. Components can be fields without this.
    template <detail::Plain T>
    StructBuilder<T> structure(std::string name) {
        return StructBuilder<T>{
            declare(detail::Category::structure, 0, std::move(name), detail::value_access<T>)};
    }

    template <detail::Plain T>
    MessageBuilder<T> message(MessageId id, std::string name) {
        return MessageBuilder<T>{
            declare(detail::Category::message, id.value, std::move(name), detail::value_access<T>)};
    }

    template <detail::Plain T>
    InputBuilder<T> input(InputId id, std::string name) {
        static_assert(!std::is_empty_v<T>, "an input needs a field");
        return InputBuilder<T>{declare(detail::Category::input, id.value, std::move(name),
                                       detail::value_access<T>, &detail::storage_access<T>)};
    }

    /// Sends an input on to the other clients that see its entity, as the component with this id,
    /// so that they can predict the entity. They get the newest input that the server has applied,
    /// without its presses. An archetype lists it with `may_have`.
    template <detail::Plain Input>
    void share_input(ComponentId id) {
        declare(detail::Category::component, id.value, std::string{entt::type_name<Input>::value()},
                detail::value_access<Input>, &detail::storage_access<Input>)
            .twin = detail::Twin::shared_input;
    }

    /// Lets the server call `Server::set_time_scale`. It adds a singleton, so it changes the hash.
    void allow_time_scale();

    /// A component that is never sent, but is put back with the rest when a client rolls back: on
    /// the entities that it predicts, and on its local ones.
    template <detail::Plain T>
    void rolls_back() {
        declare(detail::Category::local, 0, std::string{entt::type_name<T>::value()},
                detail::value_access<T>, &detail::storage_access<T>);
    }

    ArchetypeBuilder archetype(ArchetypeId id, std::string name, ArchetypeSettings settings = {});

    /// An archetype that is never sent and not hashed: a server's AI controller, a client's decal.
    ArchetypeBuilder local_archetype(ArchetypeId id, std::string name,
                                     ArchetypeSettings settings = {});

    /// Adds a function `(entt::handle, Role)` that finishes each new entity of an archetype, which
    /// already has its identity, role and initial components. It may return a `Result<>`: on an
    /// error the entity is destroyed, with any that the function created or queued.
    ///
    /// Several run in the order given. They are not hashed, so a server can add logic where a
    /// client adds visuals.
    template <std::invocable<entt::handle, Role> Function>
    void recipe(ArchetypeId id, Function function) {
        if constexpr (std::is_void_v<std::invoke_result_t<Function&, entt::handle, Role>>) {
            add_recipe(id,
                       [function = std::move(function)](entt::handle entity, Role role) mutable {
                           function(entity, role);
                           return Result<>{};
                       });
        } else {
            add_recipe(id, std::move(function));
        }
    }

    /// Checks and freezes what was registered. An error names the type and the cause.
    [[nodiscard]] Result<Schema> build() const;

private:
    void add_recipe(ArchetypeId id, detail::Recipe recipe);
    detail::TypeDeclaration& declare(detail::Category category, std::uint32_t id, std::string name,
                                     const detail::ValueAccess& value,
                                     const detail::StorageAccess* storage = nullptr);

    std::unique_ptr<schema::Draft> draft_;
};

} // namespace entangle
