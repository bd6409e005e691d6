// Spawns the entities of a save, and leaves all that are here alone.

#include "migration/arrival.hpp"

namespace entangle {
namespace {

using migration::Archive;
using migration::Arrival;

/// Until its first update, a server's singletons are only defaults, unless they have been loaded.
void plan_singletons(const detail::ServerHost& host, const Archive& archive, Arrival& arrival,
                     mapping::LossList& losses) {
    for (const auto& [here, place] : arrival.find_singletons()) {
        if (host.ticks.has_started() || std::ranges::count(host.loaded_singletons, here) > 0) {
            arrival.skipped.emplace(place, here);
        } else {
            arrival.replaced.emplace(here, place);
        }
    }
    for (const migration::SavedColumn& column : archive.components) {
        for (const auto& [place, here] : arrival.skipped) {
            if (std::ranges::count(column.holders, place) > 0) {
                losses.count(losses.add(column.type->name,
                                        "is not loaded, as this server has its own",
                                        mapping::LossList::Odds::certain));
            }
        }
    }
}

Result<> plan_ids(const detail::ServerHost& host, const Archive& archive, Arrival& arrival) {
    const world::Directory& directory = host.entities.directory();
    for (std::size_t place = 0; place < archive.entities.size(); ++place) {
        const NetRef saved = archive.entities[place].ref;
        if (world::is_local(saved) || arrival.skipped.contains(place)) {
            continue;
        }
        const entt::entity here = directory.find(saved.id).entity;
        const NetRef ref = directory.next_life(saved);
        if ((here != entt::null && !arrival.replaced.contains(here)) ||
            arrival.is_promised(saved.id) || !ref) {
            return Error{Cause::not_permitted,
                         arrival.name_of(place) +
                             " cannot keep its id, since an entity here has that; load a world "
                             "before anything is spawned, or load with Ids::fresh"};
        }
        arrival.refs[place] = ref;
    }
    return {};
}

/// The entities that are here already keep the time that they have to live.
void move_clock(detail::ServerHost& host, Tick tick) {
    const std::int64_t shift = tick - host.entities.tick();
    for (Expiry& expiry : host.entities.registry().storage<Expiry>()) {
        const bool is_never = to_number(expiry.tick) > std::int64_t{1} << 62;
        expiry.tick += is_never ? 0 : shift;
    }
    host.entities.set_tick(tick);
    host.history.start_at(tick);
}

Result<std::vector<entt::entity>> carry_on(detail::ServerHost& host, const Archive& archive,
                                           Arrival& arrival) {
    const Tick before = host.entities.tick();
    const bool takes_tick = !host.ticks.has_started();
    if (takes_tick && archive.tick > Tick{protocol::max_start_tick}) {
        return Error{Cause::limit_exceeded, "the save's tick is past the limit of 2^40"};
    }
    if (takes_tick) {
        move_clock(host, archive.tick);
    }
    const auto reservation = host.lifecycle.reserve({&archive.world->last_id, 1});
    Result<std::vector<entt::entity>> spawned = arrival.perform();
    if (spawned) {
        host.sessions.reserve(archive.world->last_client);
        return spawned;
    }
    host.lifecycle.unreserve(reservation);
    if (takes_tick) {
        move_clock(host, before);
    }
    return spawned;
}

} // namespace

Result<Loaded> Server::load(Bytes saved, const LoadSettings& settings) {
    finish_send();
    mapping::LossList losses;
    const Result<Archive> archive = migration::open_archive(*host_, saved, settings, losses);
    if (!archive) {
        return archive.error();
    }
    Arrival arrival{*host_, *archive, losses};
    plan_singletons(*host_, *archive, arrival, losses);
    const bool keeps_ids = settings.ids == Ids::keep;
    if (Result<> planned = keeps_ids ? plan_ids(*host_, *archive, arrival) : Result<>{}; !planned) {
        return planned.error();
    }
    Result<std::vector<entt::entity>> spawned =
        keeps_ids && archive->world ? carry_on(*host_, *archive, arrival) : arrival.perform();
    if (!spawned) {
        return spawned.error();
    }
    if (!host_->ticks.has_started()) {
        for (const auto& [here, place] : arrival.find_singletons()) {
            host_->loaded_singletons.push_back(here);
        }
    }
    Loaded loaded{*std::move(spawned), losses.met()};
    if (!loaded.losses.empty()) {
        host_->warnings.say("a load has lost something: " + mapping::summarise(loaded.losses));
    }
    return loaded;
}

} // namespace entangle
