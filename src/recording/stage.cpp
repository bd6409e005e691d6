#include "recording/stage.hpp"

namespace entangle::recording {
namespace {

/// The watcher's id comes after this, where no recorded owner's will be.
constexpr ClientId last_player{0xFFFF'0000};
/// Up to this many missed frames in a row are missed again, for the client to glide over.
constexpr std::int64_t max_silence = 8;

Schema stage_schema(const schema::Catalog& recorded) {
    auto catalog = std::make_shared<schema::Catalog>(recorded);
    catalog->reveals_all = true;
    // The recording has the singletons, so the server must not make its own.
    for (schema::Type& type : catalog->components) {
        type.behaviour.singleton = false;
    }
    return detail::Access::make<Schema>(std::move(catalog));
}

ServerSettings stage_settings(const Reader& reader, const Transport& transport, Tick start) {
    constexpr Duration never = std::chrono::hours{24 * 365};
    constexpr std::size_t plenty = std::size_t{1} << 28U;
    ServerSettings settings;
    settings.ticks_per_send = reader.ticks_per_frame();
    // Half of the packets that may be unacknowledged.
    settings.budget = 2000 * transport.max_datagram();
    settings.join_timeout = settings.timeout = never;
    settings.start_tick = start;
    settings.on_warning = {};
    settings.limits.max_message_bytes = settings.limits.max_queued_bytes = plenty;
    settings.limits.max_datagrams_per_second = settings.limits.max_messages_per_second = plenty;
    return settings;
}

} // namespace

Stage::Stage(Reader& reader, Transport& transport, Tick first, Tick messages_from)
    : reader_{&reader},
      tick_{first - std::int64_t{reader.ticks_per_frame()}},
      messages_from_{messages_from},
      server_{registry_, stage_schema(reader.catalog()), transport,
              stage_settings(reader, transport, tick_)} {
    host_->lobby.skip_ids_to(last_player);
    host_->replicator.set_feed([this](replication::Store& store) {
        for (const NetRef ref : touched_) {
            if (const Entity* recorded = find(ref)) {
                feed(store, *recorded);
            }
        }
    });
    reader.seek(first);
    for (const auto& [id, entity] : reader.entities()) {
        touched_.push_back(entity.ref);
    }
}

bool Stage::listen() {
    host_->lobby.update(now_);
    for (session::Session* session : host_->lobby.sessions()) {
        session->paced = false;
    }
    return std::ranges::any_of(host_->lobby.sessions(), &session::Session::confirmed);
}

void Stage::play(bool insist) {
    for (const NetRef ref : leaving_) {
        if (const entt::entity entity = server_.resolve(ref); entity != entt::null) {
            registry_.destroy(entity);
        }
    }
    leaving_.clear();
    const std::int64_t step = reader_->ticks_per_frame();
    tick_ = tick_ + step;
    const std::optional<Tick> upcoming = reader_->upcoming();
    if (upcoming == tick_) {
        reader_->read(*this);
    }
    for (const NetRef ref : touched_) {
        if (const Entity* recorded = find(ref)) {
            arrange(*recorded);
        }
    }

    const bool silent = !insist && upcoming > tick_ && *upcoming - tick_ <= max_silence * step;
    for (session::Session* session : host_->lobby.sessions()) {
        session->muted = silent;
    }
    const world::TickRate rate{reader_->catalog().tick_rate};
    for (std::int64_t count = 0; count < step; ++count) {
        now_ = Time{rate.span_of(server_.tick() - host_->cadence.start)};
        server_.update(now_);
    }
    touched_.swap(born_frozen_);
    born_frozen_.clear();
}

void Stage::skip_outage() {
    const std::int64_t kept = (max_silence + 1) * reader_->ticks_per_frame();
    tick_ = std::max(tick_, reader_->upcoming().value_or(tick_) - kept);
}

const Entity* Stage::find(NetRef ref) const {
    const auto found = reader_->entities().find(ref.id);
    return found != reader_->entities().end() && found->second.ref == ref ? &found->second
                                                                          : nullptr;
}

void Stage::changed(const Change& change) {
    const NetRef ref = change.entity->ref;
    const entt::entity entity = host_->lifecycle.population().directory().find(ref.id).entity;
    if (change.record == Record::spawn || change.record == Record::update) {
        touched_.push_back(ref);
    }
    if (entity == entt::null) {
        return;
    }
    if (change.record == Record::leave) {
        registry_.emplace_or_replace<OwnerOnly>(entity);
        leaving_.push_back(ref);
    } else if (change.record != Record::update) {
        // A despawn, or a spawn in place of one that has only just left.
        registry_.destroy(entity);
    } else if (change.teleported) {
        server_.teleport(entity);
    }
}

void Stage::sent(const Message& message) {
    if (tick_ >= messages_from_) {
        session::Letter letter{&detail::catalog_of(server_).messages[message.type->index],
                               message.tick};
        from_cells(message.type->root, message.cells, letter.value);
        host_->post.replay(std::move(letter));
    }
}

void Stage::arrange(const Entity& recorded) {
    world::Population& population = host_->lifecycle.population();
    entt::entity entity = server_.resolve(recorded.ref);
    if (entity == entt::null) {
        entity = population.create({&population.catalog().archetypes[recorded.archetype->index],
                                    recorded.ref, Role::authority, false});
        population.activate(entity);
    }
    if (recorded.owner == ClientId::none) {
        registry_.remove<Owner>(entity);
    } else {
        registry_.emplace_or_replace<Owner>(entity, recorded.owner);
    }
    // A client can keep an entity frozen only after it has seen it.
    if (!recorded.frozen) {
        registry_.remove<OwnerOnly>(entity);
    } else if (host_->replicator.store().index_of(entity) == replication::none) {
        born_frozen_.push_back(recorded.ref);
    } else {
        registry_.emplace_or_replace<OwnerOnly>(entity);
    }
}

void Stage::feed(replication::Store& store, const Entity& recorded) {
    const replication::EntityIndex index = store.index_of(server_.resolve(recorded.ref));
    replication::Store::State& state = store.state(index);
    const schema::Archetype& archetype = *state.layout->archetype;
    selection_.clear();
    for (std::uint32_t listing = 0; listing < recorded.values.size(); ++listing) {
        if (!recorded.values[listing].empty()) {
            selection_.push_back(listing);
        }
    }
    if (selection_ != state.layout->selection) {
        store.reshape(index, store.layouts().get(archetype, selection_));
    }

    const schema::Layout& layout = *state.layout;
    row_.resize(layout.lanes.size());
    parcels_.resize(std::max(parcels_.size(), layout.parcels.size()));
    for (const std::uint32_t listing : selection_) {
        from_cells(*layout.find(store.catalog().components[archetype.listings[listing].component]),
                   recorded.values[listing], row_.data(), parcels_.data());
    }
    if (!std::equal(row_.begin(), row_.end(), state.row)) {
        store.touch(index, replication::Concern::all);
        std::ranges::copy(row_, state.row);
    }
    for (std::size_t place = 0; place < layout.parcels.size(); ++place) {
        replication::Store::Parcel& parcel = store.details(index).parcels[place];
        if (parcel.changed == 0 || parcel.value != parcels_[place]) {
            store.touch(index, replication::Concern::all);
            parcel.value = parcels_[place];
            parcel.changed = state.parcel_change = store.frame();
        }
    }
}

} // namespace entangle::recording
