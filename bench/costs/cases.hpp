#pragma once

#include "costs/rig.hpp"

namespace bench::costs {

/// Something that a game may have or do a lot of.
struct Case {
    std::string_view name;
    /// The usual size. The case also runs at ten times that.
    std::size_t size;
    Cost (*measure)(std::size_t size);
};

/// Of what entities hold, of who sees what, of awkward rooms, of finding a few things among many,
/// and of the other calls.
std::span<const Case> data_cases();
std::span<const Case> interest_cases();
std::span<const Case> room_cases();
std::span<const Case> search_cases();
std::span<const Case> call_cases();

/// Fills a square with entities that have only numbers, at the density of `crowd`.
std::vector<entt::entity> add_bodies(Rig& rig, std::size_t count, Kind kind = Kind::body);
/// The side of that square.
double side_for(std::size_t count);
/// Returns what moves each entity a walker's step, to and fro.
std::function<void()> pace_about(Rig& rig, std::vector<entt::entity> entities);
/// Gives each entity a name, a reference and, unless it is one of every tenth, a parent.
void add_names_and_links(Rig& rig, std::span<const entt::entity> entities);

} // namespace bench::costs
