// Takes over the entities of an export, each as the next life of itself.

#include "migration/arrival.hpp"

namespace entangle {
namespace {

/// Finds what the entity replaces, and changes nothing.
Result<> plan_adoption(const detail::ServerHost& host, const migration::SavedEntity& entity,
                       std::size_t place, migration::Arrival& arrival) {
    const world::EntityTable& table = host.entities;
    const NetRef ref{entity.ref.id, Epoch{to_number(entity.ref.epoch) + 1}};
    if (world::is_local(ref)) {
        return {};
    }
    const entt::entity here = table.directory().find(ref.id).entity;
    const bool is_stranger = here != entt::null && !arrival.replaced.contains(here) &&
                             (migration::find_here(host, {ref, entity.lineage}) != here ||
                              &table.archetype_of(here) != entity.lineage.archetype);
    if (is_stranger || arrival.is_promised(ref.id)) {
        return Error{Cause::not_permitted,
                     arrival.name_of(place) +
                         " cannot be adopted, since another entity has that id here; give "
                         "each server, and each run of one, its own ids with "
                         "ServerSettings::first_id, or adopt before anything is spawned"};
    }
    if (ref.epoch == Epoch{}) {
        return Error{Cause::bad_data, arrival.name_of(place) + " has had its last life"};
    }
    const world::SpawnStatus status = table.directory().status_of(ref, table.tick());
    if (status == world::SpawnStatus::stale || status == world::SpawnStatus::duplicate) {
        return Error{Cause::stale,
                     arrival.name_of(place) + " has already been here in this or a later life"};
    }
    if (here != entt::null) {
        arrival.replaced.emplace(here, place);
    }
    arrival.refs[place] = ref;
    return {};
}

} // namespace

Result<std::vector<entt::entity>> Server::adopt(Bytes exported) {
    mapping::LossList losses;
    const Result<migration::Archive> archive = migration::open_archive(
        *host_, exported,
        {.refuse_losses = true, .max_bytes = std::max(LoadSettings{}.max_bytes, exported.size())},
        losses);
    if (!archive) {
        return archive.error();
    }
    migration::Arrival arrival{*host_, *archive, losses};
    arrival.replaced = arrival.find_singletons();
    for (std::size_t place = 0; place < archive->entities.size(); ++place) {
        if (Result<> planned = plan_adoption(*host_, archive->entities[place], place, arrival);
            !planned) {
            return planned.error();
        }
    }
    return arrival.perform();
}

} // namespace entangle
