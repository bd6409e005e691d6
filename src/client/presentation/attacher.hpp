#pragma once

#include "client/presentation/presenter.hpp"

namespace entangle::client {

/// Draws attached entities on their parents, after the presenter has drawn each on its own
/// timeline. A passenger then stays in its seat, whichever of the two is predicted.
class Attacher {
public:
    Attacher(const world::EntityTable& entities, Presenter& presenter);

    void present(const FrameTiming& frame);

private:
    /// An entity that is attached, or was so lately.
    struct Child {
        /// In this frame: the attaching component, or null.
        const schema::Type* attaching = nullptr;
        /// In the last frame: the parent, and what turned the entity's own pose into that drawn.
        entt::entity parent = entt::null;
        FadingOffset shift;
        /// Hides the step between two timelines, as the entity gets on or off.
        FadingOffset handover;
        bool is_placed = false;
    };

    /// A game may attach several components of one entity.
    using Key = std::pair<entt::entity, std::uint32_t>;
    struct KeyHash {
        std::size_t operator()(Key key) const {
            return static_cast<std::size_t>(entt::to_entity(key.first)) * 31 + key.second;
        }
    };

    void list_children();
    void place(Key key, Child& child, const FrameTiming& frame, int depth);
    /// The entity's presented value, or for a local entity its component; or null.
    [[nodiscard]] std::byte* shown(entt::entity entity, const schema::Type& type) const;

    const world::EntityTable* entities_;
    Presenter* presenter_;
    entt::dense_map<Key, Child, KeyHash> children_;
    /// By component index: two objects of each that is attached.
    std::vector<world::Objects> scratch_;
};

} // namespace entangle::client
