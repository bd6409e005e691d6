#pragma once

#include <entangle/detail/declarations.hpp>

namespace entangle {

/// Describes one struct. Builders come from a `SchemaBuilder`, and last as long as it does.
template <typename T, typename Self>
class FieldBuilder {
public:
    explicit FieldBuilder(detail::TypeDeclaration& type) : type_{&type} {}

    /// Sends a member. Members not listed stay local. The order of fields is part of the layout.
    ///
    /// A member may be a bool, integer, enum, float, double, `entt::entity`, `std::string`, a type
    /// with an `Adapter`, a registered struct, or an array, `std::optional`, `std::variant`,
    /// `std::vector`, map or set of these.
    template <typename Value, typename Holder, std::same_as<FieldOption>... Options>
        requires std::derived_from<T, Holder>
    Self field(std::string name, Value Holder::* member, const Options&... options) {
        const auto sample = std::make_unique<T>();
        detail::Member described = detail::describe<Value>();
        described.name = std::move(name);
        described.offset = detail::offset_in(*sample, (*sample).*member);
        type_->fields.push_back({std::move(described), {options...}});
        return self();
    }

    /// Gives a name that the last field had in another patch, since fields are matched by name.
    /// Before any field, it gives one of the struct itself: only a variant's alternative needs
    /// that.
    ///
    ///     .field("points", &Health::points).formerly("hp")
    Self formerly(std::string name) {
        (type_->fields.empty() ? type_->former_names : type_->fields.back().former_names)
            .push_back(std::move(name));
        return self();
    }

    /// Sends the whole struct as the bytes that `write` appends, in place of fields. `read` gets
    /// untrusted bytes, and returns false to reject them. Raise `version` when the bytes change.
    Self serializer(std::uint32_t version, std::size_t max_bytes,
                    std::function<void(const T&, std::vector<std::byte>&)> write,
                    std::function<bool(T&, Bytes)> read) {
        type_->serializer = std::make_shared<detail::Serializer>(detail::Serializer{
            version, max_bytes,
            [write = std::move(write)](const void* value, std::vector<std::byte>& out) {
                write(*static_cast<const T*>(value), out);
            },
            [read = std::move(read)](void* value, Bytes in) {
                return read(*static_cast<T*>(value), in);
            }});
        return self();
    }

protected:
    [[nodiscard]] detail::TypeDeclaration& type() const { return *type_; }
    [[nodiscard]] Self self() const { return Self{*type_}; }

    template <typename Choice>
    Self choose(Choice detail::Behaviour::* choice, Choice value) {
        type_->behaviour.*choice = value;
        return self();
    }

private:
    detail::TypeDeclaration* type_;
};

/// Describes a struct that appears inside other types.
template <typename T>
class StructBuilder : public FieldBuilder<T, StructBuilder<T>> {
public:
    using FieldBuilder<T, StructBuilder>::FieldBuilder;
};

/// Describes a type that has an id, and so can be told from its other versions.
template <typename T, typename Self>
class VersionedBuilder : public FieldBuilder<T, Self> {
public:
    using FieldBuilder<T, Self>::FieldBuilder;

    /// Raise it from 1 when the meaning of a field changes. It enters the hash. Values of another
    /// version are carried over only by `upgrade_from`.
    Self version(std::uint32_t number) {
        this->type().version = number;
        return this->self();
    }

    /// Carries over the values of one earlier version. `Old` is a registered `structure` with the
    /// old fields that the function needs, or `T` itself. The function gets a `T` whose fields have
    /// been carried over by name, and sets those whose meaning has changed. The entities in both
    /// are stand-ins, which it may only copy and compare.
    ///
    ///     .version(2).upgrade_from<Health>(1, [](const Health& old, Health& health) {
    ///         health.points = old.points * 10;
    ///     })
    template <detail::Plain Old, std::invocable<const Old&, T&> Function>
    Self upgrade_from(std::uint32_t number, Function function) {
        this->type().upgrades.push_back(
            {number, &detail::value_access<Old>,
             [function = std::move(function)](const void* old, void* value) mutable {
                 function(*static_cast<const Old*>(old), *static_cast<T*>(value));
             }});
        return this->self();
    }
};

/// Describes a component that is saved, but never sent.
template <typename T>
class SavedBuilder : public VersionedBuilder<T, SavedBuilder<T>> {
public:
    using VersionedBuilder<T, SavedBuilder>::VersionedBuilder;

    /// In a mesh, the entity's ghosts have the component too. Without this, it goes only with a
    /// hand-off.
    SavedBuilder on_ghosts() {
        this->type().behaviour.on_ghosts = true;
        return *this;
    }
};

/// Describes a component.
template <typename T>
class ComponentBuilder : public VersionedBuilder<T, ComponentBuilder<T>> {
public:
    using VersionedBuilder<T, ComponentBuilder>::VersionedBuilder;

    /// Like `field`, and turns on interest by distance: an entity that has this 2- or 3-vector is
    /// seen only near a client's `Viewpoint`. A schema has at most one.
    template <typename Vector, typename Holder, std::same_as<FieldOption>... Options>
    ComponentBuilder interest_position(std::string name, Vector Holder::* member,
                                       const Options&... options) {
        this->field(std::move(name), member, options...);
        this->type().fields.back().is_position = true;
        return *this;
    }

    /// The owner's client runs the step on this component ahead of the server. On entities with an
    /// `Owner`, both sides round it after every tick: to wire precision, or as `predicted_at` says.
    ComponentBuilder predicted() { return this->choose(&detail::Behaviour::predicted, true); }

    /// Clients get a `Presented<T>` that moves smoothly at any frame rate.
    ComponentBuilder interpolated() {
        static_assert(!std::is_empty_v<T>, "a tag has nothing to interpolate");
        this->type().presented = &detail::storage_access<Presented<T>>;
        return this->choose(&detail::Behaviour::interpolated, true);
    }

    /// Only the entity's owner gets the component.
    ComponentBuilder owner_only() {
        return this->choose(&detail::Behaviour::audience, detail::Audience::owner);
    }

    /// Everyone but the entity's owner gets the component.
    ComponentBuilder except_owner() {
        return this->choose(&detail::Behaviour::audience, detail::Audience::others);
    }

    /// A client gets the value that the component has when the client first gets it, and no more.
    ComponentBuilder sent_once() { return this->choose(&detail::Behaviour::once, true); }

    /// A client has the component only while it has every entity that the component refers to.
    /// Otherwise such a reference reads `entt::null` until its entity arrives.
    ComponentBuilder waits_for_references() {
        return this->choose(&detail::Behaviour::waits, true);
    }

    /// The entity's owner decides the value, by plain writes between its updates. The server keeps
    /// it within the fields' ranges, and passes it on. It travels as the input with this id.
    ComponentBuilder written_by_owner(InputId id) {
        this->type().twin = detail::Twin::written_by_owner;
        this->type().twin_id = id.value;
        return *this;
    }

    /// An entity that has this component is drawn on the one that `parent` names, whether each is
    /// predicted or interpolated: its `Presented<Pose>` is `place(the parent's, this component)`.
    /// So is what `Step::as_seen_by` gives. Both components must be `interpolated`.
    ///
    ///     .attaches<Position>(&Seat::vehicle, [](const Position& vehicle, const Seat& seat) {
    ///         return Position{vehicle.value + seat.offset};
    ///     })
    template <detail::Plain Pose, std::invocable<const Pose&, const T&> Function>
    ComponentBuilder attaches(entt::entity T::* parent, Function place) {
        const auto sample = std::make_unique<T>();
        this->type().attachment = detail::Attachment{
            &detail::value_access<Pose>, detail::offset_in(*sample, (*sample).*parent),
            [place = std::move(place)](const void* on, const void* attachment, void* pose) {
                *static_cast<Pose*>(pose) =
                    place(*static_cast<const Pose*>(on), *static_cast<const T*>(attachment));
            }};
        return *this;
    }
};

/// Describes a message. By default messages arrive once, in the order sent.
template <typename T>
class MessageBuilder : public VersionedBuilder<T, MessageBuilder<T>> {
public:
    using VersionedBuilder<T, MessageBuilder>::VersionedBuilder;

    /// It arrives once, without waiting for earlier messages.
    MessageBuilder unordered() { return this->choose(&detail::Behaviour::ordered, false); }

    /// It arrives at most once. One too large for a datagram is sent as if `unordered`.
    MessageBuilder unreliable() {
        unordered();
        return this->choose(&detail::Behaviour::reliable, false);
    }

    /// A client holds it until the interpolated view reaches the tick at which it was sent.
    MessageBuilder on_timeline() { return this->choose(&detail::Behaviour::on_timeline, true); }
};

/// Describes an input: a component that the library sets on a driven entity before each step.
///
/// When a tick's input is missing, the last one is repeated for `ServerSettings::input_repeat`.
/// After that the entity gets a default-constructed one.
template <typename T>
class InputBuilder : public VersionedBuilder<T, InputBuilder<T>> {
public:
    using VersionedBuilder<T, InputBuilder>::VersionedBuilder;

    /// Like `field`, for a key that has just gone down. However frames and ticks fall, and whatever
    /// is lost, a `true` given to `set_input` is seen by one tick: its own, or the next free one if
    /// it comes late.
    InputBuilder press(std::string name, bool T::* member) {
        this->field(std::move(name), member);
        this->type().fields.back().is_press = true;
        return *this;
    }

    /// The tick that sees the last `press` gets this field as it was when the key went down, and
    /// lag compensation goes by the frame of that moment. Call it once for each such field.
    ///
    ///     .field("aim", &Controls::aim).press("fire", &Controls::fire).latching(&Controls::aim)
    template <typename Value, typename Holder>
        requires std::derived_from<T, Holder>
    InputBuilder latching(Value Holder::* member) {
        std::vector<detail::FieldDeclaration>& fields = this->type().fields;
        if (fields.empty() || !fields.back().is_press) {
            this->type().has_stray_latch = true;
            return *this;
        }
        const auto sample = std::make_unique<T>();
        fields.back().latches.push_back(
            {detail::offset_in(*sample, (*sample).*member), [member](void* to, const void* from) {
                 detail::copy_member(static_cast<T*>(to)->*member,
                                     static_cast<const T*>(from)->*member);
             }});
        return *this;
    }

    /// A missing input is a default-constructed one at once.
    InputBuilder never_repeated() { return this->choose(&detail::Behaviour::repeats, false); }
};

/// Lists what an archetype's entities have. Components not listed are not sent, and a warning
/// names a registered one that turns up.
class ArchetypeBuilder {
public:
    explicit ArchetypeBuilder(detail::ArchetypeContents& contents) : contents_{&contents} {}

    /// Added at spawn, sent with it, and sent again when they change.
    template <typename... Components>
    ArchetypeBuilder updates() {
        return list<Components...>(true, false);
    }

    /// Added at spawn and sent with it. Later changes are not sent.
    template <typename... Components>
    ArchetypeBuilder at_spawn() {
        return list<Components...>(false, false);
    }

    /// Like `updates`, but not added at spawn: they are sent while the game has put them there.
    template <typename... Components>
    ArchetypeBuilder may_have() {
        return list<Components...>(true, true);
    }

    /// Registered components that its entities may have, and that are not sent for them.
    template <typename... Components>
    ArchetypeBuilder keeps_local() {
        (contents_->kept_local.push_back(entt::type_hash<Components>::value()), ...);
        return *this;
    }

    /// Changes go out only in every so many sends, from 1 to 64: to all clients, or to those whose
    /// viewpoints all see it from further than `beyond`. Call it once for each distance.
    /// Interpolation shows such an entity that much further in the past. It is not hashed.
    ///
    ///     .send_interval(3, 100).send_interval(10, 300)
    ArchetypeBuilder send_interval(std::uint32_t sends, float beyond = 0) {
        contents_->intervals.push_back({sends, beyond});
        return *this;
    }

    /// Local components that the entity has for as long as it has this role.
    template <typename... Components>
    ArchetypeBuilder in_role(Role role) {
        (contents_->role_components.push_back(
             {role, entt::type_hash<Components>::value(), &detail::storage_of<Components>}),
         ...);
        return *this;
    }

private:
    template <typename... Components>
    ArchetypeBuilder list(bool updated, bool optional) {
        (contents_->components.push_back({&detail::value_access<Components>, updated, optional}),
         ...);
        return *this;
    }

    detail::ArchetypeContents* contents_;
};

} // namespace entangle
