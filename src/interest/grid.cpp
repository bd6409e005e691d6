#include "interest/grid.hpp"

#include <glm/common.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace entangle::interest {
namespace {

/// The share of the hysteresis band by which an anchor may lag.
constexpr float slack_share = 0.2F;
/// Keeps squared distances finite.
constexpr float max_coordinate = 1e15F;
constexpr float max_radius = 1e17F;
constexpr float max_cells_in_reach = 3;

float squared_distance(glm::vec3 a, glm::vec3 b) {
    const glm::vec3 d = a - b;
    return d.x * d.x + d.y * d.y + d.z * d.z;
}

/// One to one within 2^21 cells of each other, and mixed because the map goes by the low bits.
std::uint64_t key_of(glm::ivec3 cell) {
    const auto part = [](int value) { return static_cast<std::uint64_t>(value) & 0x1F'FFFFU; };
    const std::uint64_t mixed =
        (part(cell.x) | part(cell.y) << 21U | part(cell.z) << 42U) * 0x9E37'79B9'7F4A'7C15U;
    return mixed ^ mixed >> 43U;
}

template <typename Box, typename Visit>
void each_cell(const Box& box, const Visit& visit) {
    for (int z = box.low.z; z <= box.high.z; ++z) {
        for (int y = box.low.y; y <= box.high.y; ++y) {
            for (int x = box.low.x; x <= box.high.x; ++x) {
                visit(glm::ivec3{x, y, z});
            }
        }
    }
}

template <typename Vector>
void swap_out(Vector& items, std::size_t offset) {
    items[offset] = items.back();
    items.pop_back();
}

template <typename Vector>
void swap_out_value(Vector& items, std::uint32_t value) {
    swap_out(items, static_cast<std::size_t>(std::ranges::find(items, value) - items.begin()));
}

/// Whether a pair came within the entering radius or went beyond the leaving one.
template <typename Reach>
bool crosses(float before, const Reach& old_reach, float after, const Reach& new_reach) {
    const int entered =
        static_cast<int>(after <= new_reach.enter) & static_cast<int>(before > old_reach.enter);
    const int left =
        static_cast<int>(after > new_reach.leave) & static_cast<int>(before <= old_reach.leave);
    return (entered | left) != 0;
}

} // namespace

bool Grid::Box::contains(glm::ivec3 cell) const {
    return glm::clamp(cell, low, high) == cell && low.x <= high.x;
}

Grid::Grid(float hysteresis, glm::vec3 axes, std::pmr::memory_resource& memory)
    : hysteresis_{hysteresis}, axes_{axes}, memory_{&memory}, wide_eyes_{&memory} {}

glm::vec3 Grid::sanitise(glm::vec3 position) const {
    for (int axis = 0; axis < 3; ++axis) {
        if (!(std::abs(position[axis]) <= max_coordinate)) [[unlikely]] {
            position[axis] =
                std::isnan(position[axis]) ? 0 : std::copysign(max_coordinate, position[axis]);
        }
    }
    return position * axes_;
}

glm::ivec3 Grid::cell_at(glm::vec3 position) const {
    return glm::ivec3{glm::floor(glm::clamp(position * axes_ / cell_size_, -1e6F, 1e6F))};
}

std::uint32_t Grid::open_cell(glm::ivec3 coordinates) {
    const auto [entry, is_new] = cell_index_.try_emplace(key_of(coordinates), 0U);
    if (is_new) {
        if (free_cells_.empty()) {
            free_cells_.push_back(static_cast<std::uint32_t>(cells_.size()));
            cells_.emplace_back(memory_);
        }
        entry->second = free_cells_.back();
        free_cells_.pop_back();
        cells_[entry->second].coordinates = coordinates;
    }
    return entry->second;
}

void Grid::close_if_empty(std::uint32_t cell) {
    if (cells_[cell].entities.empty() && cells_[cell].eyes.empty()) {
        cell_index_.erase(key_of(cells_[cell].coordinates));
        free_cells_.push_back(cell);
    }
}

void Grid::link(EntityIndex entity, std::uint32_t cell) {
    Place& place = places_[entity];
    Cell& home = cells_[cell];
    place.cell = cell;
    place.offset = static_cast<std::uint32_t>(home.entities.size());
    home.x.push_back(place.anchor.x);
    home.y.push_back(place.anchor.y);
    home.z.push_back(place.anchor.z);
    home.entities.push_back(entity);
}

void Grid::unlink(EntityIndex entity) {
    const Place place = places_[entity];
    Cell& home = cells_[place.cell];
    places_[home.entities.back()].offset = place.offset;
    swap_out(home.x, place.offset);
    swap_out(home.y, place.offset);
    swap_out(home.z, place.offset);
    swap_out(home.entities, place.offset);
    places_[entity].cell = none;
    close_if_empty(place.cell);
}

void Grid::place(EntityIndex entity, glm::vec3 position) {
    if (entity >= places_.size()) {
        places_.resize(entity + 1);
    }
    Place& place = places_[entity];
    place.position = sanitise(position);
    if (place.cell == none) {
        place.anchor = place.position;
        link(entity, open_cell(cell_at(place.anchor)));
        return;
    }
    const float slack = least_radius_ * hysteresis_ * slack_share;
    if (squared_distance(place.position, place.anchor) <= slack * slack) {
        return;
    }
    const glm::vec3 from = std::exchange(place.anchor, place.position);
    Cell& home = cells_[place.cell];
    cross_entity(wide_eyes_, entity, from, place.anchor);
    cross_entity(home.eyes, entity, from, place.anchor);
    if (const glm::ivec3 coordinates = cell_at(place.anchor); coordinates != home.coordinates) {
        unlink(entity);
        link(entity, open_cell(coordinates));
        cross_entity(cells_[place.cell].eyes, entity, from, place.anchor);
    } else {
        home.x[place.offset] = place.anchor.x;
        home.y[place.offset] = place.anchor.y;
        home.z[place.offset] = place.anchor.z;
    }
}

void Grid::remove(EntityIndex entity) {
    if (contains(entity)) {
        unlink(entity);
    }
}

void Grid::cross_entity(const std::pmr::vector<EyeIndex>& eyes, EntityIndex entity, glm::vec3 from,
                        glm::vec3 to) {
    for (const EyeIndex index : eyes) {
        const Reach& reach = eyes_[index].reach;
        if (crosses(squared_distance(from, reach.anchor), reach, squared_distance(to, reach.anchor),
                    reach)) {
            pairs_.push_back({eyes_[index].viewer, entity});
        }
    }
}

EyeIndex Grid::add_eye(ViewerIndex viewer, glm::vec3 position, float radius) {
    if (free_eyes_.empty()) {
        free_eyes_.push_back(static_cast<EyeIndex>(eyes_.size()));
        eyes_.emplace_back();
    }
    const EyeIndex eye = free_eyes_.back();
    free_eyes_.pop_back();
    eyes_[eye] = {.viewer = viewer, .radius = -1};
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
    if (resized || squared_distance(moved.position, moved.reach.anchor) > slack * slack) {
        anchor_eye(eye);
    }
}

void Grid::remove_eye(EyeIndex eye) {
    list_near_eye(eye);
    list_eye(eye, {}, false);
    eyes_[eye] = {};
    free_eyes_.push_back(eye);
    radii_changed_ = true;
}

void Grid::anchor_eye(EyeIndex index) {
    Eye& eye = eyes_[index];
    const float slack = (eye.radius + least_radius_) * hysteresis_ * slack_share;
    const float enter = eye.radius + slack;
    const float leave = std::max(eye.radius * (1 + hysteresis_) - slack, enter);
    const Reach after{eye.position, enter * enter, leave * leave};
    const Reach before = std::exchange(eye.reach, after);

    const glm::vec3 extent{leave * 1.001F};
    const bool wide = leave > cell_size_ * max_cells_in_reach;
    const Box box =
        wide ? Box{} : Box{cell_at(eye.position - extent), cell_at(eye.position + extent)};
    if (box != eye.box || wide != eye.wide) {
        sweep(eye, before, after);
        list_eye(index, box, wide);
    }
    sweep(eye, before, after);
}

void Grid::list_eye(EyeIndex index, const Box& box, bool wide) {
    Eye& eye = eyes_[index];
    each_cell(eye.box, [&](glm::ivec3 coordinates) {
        if (!box.contains(coordinates)) {
            const std::uint32_t cell = open_cell(coordinates);
            swap_out_value(cells_[cell].eyes, index);
            close_if_empty(cell);
        }
    });
    each_cell(box, [&](glm::ivec3 coordinates) {
        if (!eye.box.contains(coordinates)) {
            cells_[open_cell(coordinates)].eyes.push_back(index);
        }
    });
    if (wide && !eye.wide) {
        wide_eyes_.push_back(index);
    } else if (eye.wide && !wide) {
        swap_out_value(wide_eyes_, index);
    }
    eye.box = box;
    eye.wide = wide;
}

void Grid::sweep(const Eye& eye, const Reach& before, const Reach& after) {
    if (eye.wide) {
        for (const Cell& cell : cells_) {
            sweep_cell(cell, eye.viewer, before, after);
        }
    }
    each_cell(eye.box, [&](glm::ivec3 coordinates) {
        sweep_cell(cells_[cell_index_.at(key_of(coordinates))], eye.viewer, before, after);
    });
}

void Grid::sweep_cell(const Cell& cell, ViewerIndex viewer, const Reach& before,
                      const Reach& after) {
    constexpr std::size_t batch = 64;
    const Reach from = before;
    const Reach to = after;
    for (std::size_t first = 0; first < cell.entities.size(); first += batch) {
        const std::size_t count = std::min(batch, cell.entities.size() - first);
        const float* xs = cell.x.data() + first;
        const float* ys = cell.y.data() + first;
        const float* zs = cell.z.data() + first;
        std::array<std::uint8_t, batch> crossed{};
        for (std::size_t index = 0; index < count; ++index) {
            const glm::vec3 anchor{xs[index], ys[index], zs[index]};
            crossed[index] =
                static_cast<std::uint8_t>(crosses(squared_distance(anchor, from.anchor), from,
                                                  squared_distance(anchor, to.anchor), to));
        }
        for (std::size_t group = 0; group < count; group += 8) {
            std::uint64_t flags = 0;
            std::memcpy(&flags, &crossed[group], sizeof flags);
            for (; flags != 0; flags &= flags - 1) {
                const std::size_t index =
                    group + static_cast<std::size_t>(std::countr_zero(flags)) / 8;
                pairs_.push_back({viewer, cell.entities[first + index]});
            }
        }
    }
}

void Grid::list_near_eye(EyeIndex eye) {
    sweep(eyes_[eye], eyes_[eye].reach, {});
}

void Grid::list_near_entity(EntityIndex entity) {
    const Place& place = places_[entity];
    for (const auto* eyes : {&wide_eyes_, &cells_[place.cell].eyes}) {
        for (const EyeIndex eye : *eyes) {
            if (is_near(eye, entity, true)) {
                pairs_.push_back({eyes_[eye].viewer, entity});
            }
        }
    }
}

bool Grid::is_near(EyeIndex eye, EntityIndex entity, bool seen) const {
    const Reach& reach = eyes_[eye].reach;
    return squared_distance(places_[entity].anchor, reach.anchor) <=
           (seen ? reach.leave : reach.enter);
}

Grid::Sight Grid::sight(EyeIndex eye, EntityIndex entity) const {
    return {std::sqrt(squared_distance(places_[entity].position, eyes_[eye].position)),
            eyes_[eye].radius};
}

float Grid::closeness(EyeIndex eye, EntityIndex entity) const {
    const auto [distance, radius] = sight(eye, entity);
    return distance < radius ? 1 - distance / radius : 0;
}

void Grid::tune() {
    if (!std::exchange(radii_changed_, false)) {
        return;
    }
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
        cell_size_ = std::max(typical, 1e-6F);
        rebuild();
    }
}

void Grid::rebuild() {
    for (EyeIndex eye = 0; eye < eyes_.size(); ++eye) {
        list_near_eye(eye);
        list_eye(eye, {}, false);
        eyes_[eye].reach = {};
    }
    for (EntityIndex entity = 0; entity < places_.size(); ++entity) {
        if (contains(entity)) {
            unlink(entity);
            place(entity, places_[entity].position);
        }
    }
    for (EyeIndex eye = 0; eye < eyes_.size(); ++eye) {
        if (eyes_[eye].viewer != none) {
            anchor_eye(eye);
        }
    }
}

} // namespace entangle::interest
