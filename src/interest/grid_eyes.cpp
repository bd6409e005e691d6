// How a grid follows its eyes.

#include "interest/grid.hpp"

#include <utility>

namespace entangle::interest {
namespace {

constexpr float max_radius = 1e17F;
constexpr float max_cells_in_reach = 3;
/// Fewer moves are not worth another thread.
constexpr std::size_t sweep_grain = 32;

} // namespace

EyeIndex Grid::add_eye(ViewerIndex viewer, glm::vec3 position, float radius) {
    if (free_eyes_.empty()) {
        free_eyes_.push_back(static_cast<EyeIndex>(eyes_.size()));
        eyes_.push_back({.listings = std::pmr::vector<Listing>{memory_}});
        moves_.reserve(eyes_.capacity());
    }
    const EyeIndex eye = free_eyes_.back();
    free_eyes_.pop_back();
    eyes_[eye].viewer = viewer;
    eyes_[eye].radius = -1;
    move_eye(eye, position, radius);
    return eye;
}

void Grid::move_eye(EyeIndex eye, glm::vec3 position, float radius) {
    Eye& moved = eyes_[eye];
    moved.position = sanitise(position);
    radius = radius > 0 ? std::min(radius, max_radius) : 0;
    const bool resized = std::exchange(moved.radius, radius) != radius;
    radii_changed_ |= resized;
    const float slack = radius * hysteresis_ * slack_share;
    if (resized || squared_distance(moved.position, moved.cover.reach.anchor) > slack * slack) {
        anchor_eye(eye);
    }
}

void Grid::remove_eye(EyeIndex eye) {
    cover(eye, {});
    eyes_[eye].viewer = none;
    free_eyes_.push_back(eye);
    radii_changed_ = true;
}

void Grid::anchor_eye(EyeIndex index) {
    const Eye& eye = eyes_[index];
    const float slack = eye.radius * hysteresis_ * slack_share + slack_;
    const float enter = eye.radius + slack;
    const float leave = std::max(eye.radius * (1 + hysteresis_) - slack, enter);
    const glm::vec3 extent{leave * 1.001F};
    const bool wide = leave > cell_size_ * max_cells_in_reach;
    cover(index,
          {{eye.position, enter * enter, leave * leave},
           wide ? Box{} : Box{cell_at(eye.position - extent), cell_at(eye.position + extent)},
           wide});
}

void Grid::cover(EyeIndex index, const Cover& after) {
    Eye& eye = eyes_[index];
    const Cover before = std::exchange(eye.cover, after);
    eye.last_move = static_cast<std::uint32_t>(moves_.size());
    moves_.push_back({index, eye.viewer, before, after});
    if (before.box == after.box && before.wide == after.wide) {
        return;
    }
    for (std::size_t place = eye.listings.size(); place-- > 0;) {
        if (const Listing listing = eye.listings[place];
            listing.cell == Cells::everywhere ||
            !after.box.contains(cells_[listing.cell].coordinates)) {
            unlist(listing);
            eye.listings[place] = eye.listings.back();
            eye.listings.pop_back();
        }
    }
    const auto list_in = [&](CellIndex cell) {
        eye.listings.push_back({cell, cells_[cell].add_eye(index, eye.viewer)});
    };
    after.box.each_outside(before.box,
                           [&](glm::ivec3 coordinates) { list_in(cells_.open(coordinates)); });
    if (after.wide) {
        list_in(Cells::everywhere);
    }
}

void Grid::unlist(Listing listing) {
    const EyeIndex moved = cells_[listing.cell].remove_eye(listing.offset);
    std::ranges::find(eyes_[moved].listings, listing.cell, &Listing::cell)->offset = listing.offset;
    cells_.close_if_empty(listing.cell);
}

void Grid::sweep(const EyeMove& move, Pairs& pairs) const {
    const Cover& before = move.before;
    const Cover& after = move.after;
    // Each cell loads while the one before it is tested.
    const Cell* waiting = nullptr;
    const auto test_waiting = [&] {
        if (waiting != nullptr) {
            waiting->cross_entities(move.viewer, before.reach, after.reach, pairs);
        }
    };
    const auto pass = [&](const Cell* cell) {
        if (cell != nullptr && cell->has_entities()) {
            cell->prefetch_entities();
            test_waiting();
            waiting = cell;
        }
    };
    if (before.wide || after.wide) {
        for (const Cell& cell : cells_.all()) {
            pass(&cell);
        }
    } else {
        const auto pass_at = [&](glm::ivec3 coordinates) { pass(cells_.find(coordinates)); };
        before.box.each_outside(after.box, pass_at);
        if (const Eye& eye = eyes_[move.eye]; after.box == eye.cover.box && !eye.cover.wide) {
            for (const Listing listing : eye.listings) {
                base::prefetch_object(cells_[listing.cell]);
            }
            for (const Listing listing : eye.listings) {
                pass(&cells_[listing.cell]);
            }
        } else {
            after.box.each_outside({}, pass_at);
        }
    }
    test_waiting();
}

/// Gives the eye's cells its reach, unless it has moved again since.
void Grid::publish(const EyeMove& move) {
    if (const Eye& eye = eyes_[move.eye]; &move == &moves_[eye.last_move]) {
        for (const Listing listing : eye.listings) {
            cells_[listing.cell].move_eye(listing.offset, eye.cover.reach);
        }
    }
}

void Grid::sweep_moves() {
    sweepers_.run(moves_.size(), sweep_grain,
                  [&](Pairs& pairs, std::size_t first, std::size_t end) {
                      for (const EyeMove& move : std::span{moves_}.subspan(first, end - first)) {
                          sweep(move, pairs);
                          publish(move);
                      }
                  });
    sweepers_.collect([&](Pairs& pairs) {
        pairs_.insert(pairs_.end(), pairs.begin(), pairs.end());
        pairs.clear();
    });
    moves_.clear();
}

void Grid::list_near_eye(EyeIndex eye) {
    sweep({eye, eyes_[eye].viewer, eyes_[eye].cover, {}}, pairs_);
}

void Grid::settle_eyes() {
    sweep_moves();
    if (std::exchange(radii_changed_, false)) {
        tune();
    }
}

void Grid::tune() {
    float least = max_radius;
    float sum = 0;
    float count = 0;
    for (const Eye& eye : eyes_) {
        if (eye.viewer != none) {
            least = std::min(least, eye.radius);
            // An eye that sees everything says nothing about the scale of the world.
            const bool telling = eye.radius > 0 && eye.radius < max_coordinate;
            sum += telling ? eye.radius : 0;
            count += telling ? 1 : 0;
        }
    }
    const float typical = count > 0 ? sum / count * 0.75F : cell_size_;
    // The band has room for the entities' slack to be up to half as large again as it should be.
    if (least < least_radius_ * 0.7F || (count > 0 && least > least_radius_ * 1.4F) ||
        typical < cell_size_ * 0.7F || typical > cell_size_ * 1.4F) {
        least_radius_ = least;
        slack_ = least * hysteresis_ * slack_share;
        cell_size_ = std::max(typical, 1e-6F);
        rebuild();
    }
}

void Grid::rebuild() {
    for (EyeIndex eye = 0; eye < eyes_.size(); ++eye) {
        cover(eye, {});
    }
    sweep_moves();
    for (EntityIndex entity = 0; entity < places_.size(); ++entity) {
        if (contains(entity)) {
            unlink(entity);
            link(entity);
        }
    }
    for (EyeIndex eye = 0; eye < eyes_.size(); ++eye) {
        if (eyes_[eye].viewer != none) {
            anchor_eye(eye);
        }
    }
    sweep_moves();
}

} // namespace entangle::interest
