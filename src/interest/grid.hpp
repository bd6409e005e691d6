#pragma once

#include "base/parallel.hpp"
#include "base/prefetch.hpp"
#include "interest/cells.hpp"

#include <cmath>

namespace entangle::interest {

/// Tells which entities are near which eyes, at a cost that follows how far things move.
///
/// Distances are taken between anchors, and an anchor follows its entity or eye only once that has
/// strayed by a fifth of the hysteresis band. The radii are padded by as much, so all within an
/// eye's radius is near, and nothing beyond the band is.
class Grid {
public:
    /// `axes` is 1 for each axis that counts, and 0 for the others.
    Grid(float hysteresis, glm::vec3 axes, std::pmr::memory_resource& memory, Executor& executor);

    void place(EntityIndex entity, glm::vec3 position);
    /// Does the same for an entity that stays in its cell, or else nothing and returns false.
    /// Threads may move different entities, each adding to `pairs` of its own.
    bool try_move(EntityIndex entity, glm::vec3 position, Pairs& pairs) {
        if (!contains(entity)) {
            return false;
        }
        Place& place = places_[entity];
        place.position = sanitise(position);
        return squared_distance(place.position, place.anchor) <= slack_ * slack_ ||
               try_anchor(entity, pairs);
    }
    void remove(EntityIndex entity);
    [[nodiscard]] bool contains(EntityIndex entity) const {
        return entity < places_.size() && places_[entity].cell != none;
    }

    EyeIndex add_eye(ViewerIndex viewer, glm::vec3 position, float radius);
    void move_eye(EyeIndex eye, glm::vec3 position, float radius);
    void remove_eye(EyeIndex eye);
    [[nodiscard]] ViewerIndex viewer_of(EyeIndex eye) const { return eyes_[eye].viewer; }

    /// Adds the pairs of the eyes that have moved, and fits the cells and the slack to the eyes'
    /// radii if those have changed much. Call it before an entity is next placed or removed.
    void settle_eyes();

    /// Whether the entity is near any of these, which are all the eyes of one viewer. One that is
    /// `seen` already stays near for longer.
    [[nodiscard]] bool is_near(std::span<const EyeIndex> eyes, EntityIndex entity, bool seen) const;
    struct Sight {
        float distance = 0;
        float radius = 0;
    };
    [[nodiscard]] Sight sight(EyeIndex eye, EntityIndex entity) const;
    /// From 1 at the eye to 0 at its radius.
    [[nodiscard]] float closeness(EyeIndex eye, EntityIndex entity) const;

    /// A number that is mostly close for eyes that are close.
    [[nodiscard]] std::uint32_t locality(EyeIndex eye) const;
    void prefetch_entity(EntityIndex entity) const {
        base::prefetch(places_.data() + std::min<std::size_t>(entity, places_.size()));
    }
    void prefetch_eyes(std::span<const EyeIndex> eyes) const {
        for (const EyeIndex eye : eyes.first(eyes.size() <= few_eyes ? eyes.size() : 0)) {
            base::prefetch_object(eyes_[eye].cover.reach);
        }
    }

    /// Adds all that could be near the eye, or all eyes that the entity could be near, to `pairs`.
    void list_near_eye(EyeIndex eye);
    void list_near_entity(EntityIndex entity);
    /// Every change adds the pairs that it took across a radius. The caller empties this.
    [[nodiscard]] Pairs& pairs() { return pairs_; }

private:
    /// The share of the hysteresis band by which an anchor may lag.
    static constexpr float slack_share = 0.2F;
    /// Of a viewer with more, such as an army's, only those in the entity's cell are tried.
    static constexpr std::size_t few_eyes = 8;
    /// Keeps squared distances finite.
    static constexpr float max_coordinate = 1e15F;

    /// An eye's reach, and the cells that it is listed in.
    struct Cover {
        Reach reach;
        Box box;
        /// It covers too many cells to be listed in each, and is listed `everywhere`.
        bool wide = false;
    };

    struct Listing {
        CellIndex cell = none;
        std::uint32_t offset = 0;
    };

    struct Eye {
        Cover cover;
        ViewerIndex viewer = none;
        float radius = 0;
        glm::vec3 position{};
        /// Its place in `moves_`, while that has any.
        std::uint32_t last_move = 0;
        std::pmr::vector<Listing> listings;
    };

    struct EyeMove {
        EyeIndex eye = none;
        ViewerIndex viewer = none;
        Cover before;
        Cover after;
    };

    struct alignas(32) Place {
        glm::vec3 position{};
        glm::vec3 anchor{};
        CellIndex cell = none;
        std::uint32_t offset = 0;
    };

    [[nodiscard]] glm::vec3 sanitise(glm::vec3 position) const {
        const bool sane =
            std::abs(position.x) + std::abs(position.y) + std::abs(position.z) <= max_coordinate;
        return (sane ? position : limit(position)) * axes_;
    }
    [[nodiscard]] static glm::vec3 limit(glm::vec3 position);
    [[nodiscard]] glm::ivec3 cell_at(glm::vec3 position) const;
    void link(EntityIndex entity);
    void unlink(EntityIndex entity);
    bool try_anchor(EntityIndex entity, Pairs& pairs);

    void anchor_eye(EyeIndex index);
    void cover(EyeIndex index, const Cover& after);
    void unlist(Listing listing);
    void sweep(const EyeMove& move, Pairs& pairs) const;
    void publish(const EyeMove& move);
    void sweep_moves();
    void tune();
    void rebuild();

    float hysteresis_;
    glm::vec3 axes_;
    /// The least and the typical radius that the grid is fitted to, and how far an entity may
    /// stray.
    float least_radius_ = 100;
    float cell_size_ = 100;
    float slack_ = least_radius_ * hysteresis_ * slack_share;
    bool radii_changed_ = false;

    std::pmr::memory_resource* memory_;
    Cells cells_;
    std::vector<Place> places_;
    std::vector<Eye> eyes_;
    std::vector<EyeIndex> free_eyes_;
    std::vector<EyeMove> moves_;
    base::Team<Pairs> sweepers_;
    Pairs pairs_;
};

} // namespace entangle::interest
