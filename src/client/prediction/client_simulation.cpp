#include "client/prediction/client_simulation.hpp"

namespace entangle::client {

bool is_confirmed(const Mirror& mirror, const schema::Type& type) {
    const std::vector<schema::Listing>& listings = mirror.layout->archetype->listings;
    const auto listing = std::ranges::find(listings, type.index, &schema::Listing::component);
    return type.category == schema::Category::component && listing != listings.end() &&
           !listing->once;
}

ClientSimulation::ClientSimulation(world::EntityTable& entities, ClientLifecycle& lifecycle,
                                   world::EventLog& events, world::Warnings& warnings,
                                   Replica& replica, Presenter& presenter, InputSender& inputs,
                                   const ClientId& self, const ExternalState& external)
    : Step{entities.registry(), world::TickRate{entities.catalog().tick_rate}.dt()},
      entities_{&entities},
      lifecycle_{&lifecycle},
      events_{&events},
      warnings_{&warnings},
      replica_{&replica},
      presenter_{&presenter},
      inputs_{&inputs},
      self_{&self},
      guard_{entities, warnings, replica},
      external_{external} {
    list_columns();
    for (const schema::Type& type : entities.catalog().locals) {
        entities.storage_check().add(type.storage->storage(registry()));
    }
}

void ClientSimulation::list_columns() {
    columns_.clear();
    for (const schema::Type& type : entities_->catalog().components) {
        if (type.behaviour.predicted && !type.refines) {
            columns_.push_back(entities_->column(type));
        }
    }
    for (const schema::Type& type : entities_->catalog().locals) {
        columns_.emplace_back(registry(), type);
    }
}

void ClientSimulation::change_schema() {
    ENTANGLE_ASSERT(predicted_.empty(), "no history outlives the columns that it saves");
    const schema::Catalog& catalog = entities_->catalog();
    set_dt(world::TickRate{catalog.tick_rate}.dt());
    spare_histories_.clear();
    list_columns();
    layouts_ = schema::Layouts{catalog};
    locals_.reset(history_depth(catalog));
}

void ClientSimulation::advance(const detail::Systems& systems) {
    if (!systems && !predicted_.empty() && !inputs_->empty()) {
        warnings_->once(
            "the client drives a predicted entity, but Client::update was given no systems");
    }
    lifecycle_->begin_step(entities_->tick() + 1);
    run(entities_->tick(), false, systems);
    lifecycle_->end_step();
}

void ClientSimulation::run(Tick tick, bool replaying, const detail::Systems& systems) {
    lifecycle_->safe_points().end_destroyed();
    begin(tick, replaying);
    entities_->set_tick(tick);
    for (const PredictedEntity& predicted : predicted_) {
        if (predicted.despawned_at && *predicted.despawned_at < tick) {
            entities_->retire(predicted.entity);
        }
        guard_.note(predicted.entity);
    }
    if (systems && !replaying) {
        guard_.note_one_unpredicted();
    }
    inputs_->apply(tick);
    // Without a predicted entity nothing rolls back.
    const bool may_roll_back = !predicted_.empty();
    if (may_roll_back) {
        locals_.before_step(tick);
    }
    presenter_->blender().before_step();
    counter_.clear();
    lifecycle_->run(systems, *this);
    lifecycle_->safe_points().end_destroyed();
    guard_.undo_changes();
    if (may_roll_back) {
        locals_.after_step(tick);
    }

    // NOLINTNEXTLINE(modernize-loop-convert): the game's listeners may queue more meanwhile.
    for (std::size_t index = 0; index < spawns_.size(); ++index) {
        commit_spawn(std::exchange(spawns_[index], {}));
    }
    spawns_.clear();
    for (PredictedEntity& predicted : predicted_) {
        if (predicted.awaits_respawn || predicted.sits_out) {
            continue;
        }
        // The systems, or a replayed spawn's initial values, may have stored an ended entity.
        lifecycle_->clear_dead_references(predicted.entity);
        // The server rounds too, so that both sides start the next tick from the same values.
        const bool has_owner = registry().all_of<Owner>(predicted.entity);
        for (const world::Column& column : columns_) {
            if (std::byte* object = column.find(predicted.entity)) {
                schema::round_to_wire(column.type(), has_owner, object, [](const schema::Leaf&) {});
            }
        }
        predicted.history.save(predicted.entity, tick);
    }
    for (const entt::entity entity : teleported_) {
        presenter_->blender().teleported(entity);
        if (PredictedEntity* predicted = find(entity)) {
            predicted->history.mark_jump(tick);
        }
    }
    teleported_.clear();
    external_.save(tick, history_depth(entities_->catalog()));
}

// Which entities are predicted.

PredictedEntity* ClientSimulation::find(entt::entity entity) {
    const auto found = places_.find(entity);
    return found == places_.end() ? nullptr : &predicted_[found->second];
}

PredictedEntity* ClientSimulation::find(const schema::Archetype& archetype, SpawnKey key) {
    PredictedEntity* oldest = nullptr;
    for (PredictedEntity& predicted : predicted_) {
        if (predicted.key == key && &entities_->archetype_of(predicted.entity) == &archetype &&
            (oldest == nullptr || predicted.number < oldest->number)) {
            oldest = &predicted;
        }
    }
    return oldest;
}

PredictedEntity& ClientSimulation::add(entt::entity entity) {
    ENTANGLE_ASSERT(find(entity) == nullptr, "an entity has one prediction history");
    if (spare_histories_.empty()) {
        spare_histories_.emplace_back(columns_, history_depth(entities_->catalog()));
    }
    places_.emplace(entity, predicted_.size());
    predicted_.push_back({entity, added_++, std::move(spare_histories_.back())});
    spare_histories_.pop_back();
    history_usage_.lend();
    entities_->set_tag<Active>(entity);
    return predicted_.back();
}

void ClientSimulation::forget(entt::entity entity) {
    if (PredictedEntity* predicted = find(entity)) {
        // The entity may have come back into view, and the request with it.
        request(*predicted, {});
        predicted->history.clear();
        spare_histories_.push_back(std::move(predicted->history));
        history_usage_.take_back();
        places_[predicted_.back().entity] = static_cast<std::size_t>(predicted - predicted_.data());
        places_.erase(entity);
        std::swap(*predicted, predicted_.back());
        predicted_.pop_back();
    }
}

void ClientSimulation::set_predicted(Mirror& mirror, bool predicted, Motion motion) {
    mirror.predicted = predicted;
    PredictedEntity* entry = find(mirror.entity);
    if (predicted && entry == nullptr) {
        entry = &add(mirror.entity);
        entry->is_guess = has_started_ = true;
        for (const world::Column& column : columns_) {
            entry->announced.push_back(column.has(mirror.entity));
        }
    } else if (predicted && !mirror.owned && !entry->requested && !entry->has_lapsed) {
        // The client owned it until now. No comparison would find the owner's finer digits, so the
        // prediction starts over without them.
        entry->history.clear();
        entry->is_guess = has_started_ = true;
    }
    if (entry == nullptr) {
        return;
    }
    // The server forgets a request when the entity leaves view, which the client may never hear of.
    if (const NetRef wanted = predicted && !mirror.owned ? mirror.ref : NetRef{};
        wanted != entry->requested || motion == Motion::jumped || entry->has_lapsed) {
        request(*entry, wanted);
    }
    if (!predicted) {
        announce_components(*entry, mirror);
        forget(mirror.entity);
        registry().remove<Active>(mirror.entity);
        entities_->revive(mirror.entity);
        write_confirmed(mirror);
    }
}

void ClientSimulation::request(PredictedEntity& predicted, NetRef ref) {
    const NetRef before = std::exchange(predicted.requested, ref);
    predicted.has_lapsed = false;
    predicted.still_since.reset();
    requests_ += ref ? 1U : 0U;
    requests_ -= before ? 1U : 0U;
    if (ref) {
        inputs_->commands().add({.kind = Command::Kind::predict, .ref = ref});
    } else if (before) {
        inputs_->commands().add({.kind = Command::Kind::stop_predicting, .ref = before});
    }
}

void ClientSimulation::set_lapsed(PredictedEntity& predicted, bool lapsed) {
    if (predicted.has_lapsed != lapsed) {
        request(predicted, lapsed ? NetRef{} : entities_->ref(predicted.entity));
        predicted.has_lapsed = lapsed;
    }
}

void ClientSimulation::renew_requests() {
    for (PredictedEntity& predicted : predicted_) {
        if (predicted.requested) {
            request(predicted, predicted.requested);
        }
    }
}

void ClientSimulation::announce_components(PredictedEntity& predicted, const Mirror& mirror) {
    // The components of a spawn are not announced.
    const bool is_spawn = predicted.announced.empty();
    predicted.announced.resize(columns_.size());
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        const schema::Type& type = columns_[index].type();
        if (!is_confirmed(mirror, type)) {
            continue;
        }
        const bool present = replica_->writer().has(mirror, type);
        if (present != predicted.announced[index] && !is_spawn) {
            events_->add(present ? Event::Kind::component_added : Event::Kind::component_removed,
                         mirror.entity, type.value->type);
        }
        predicted.announced[index] = present;
    }
}

void ClientSimulation::write_confirmed(const Mirror& mirror) {
    for (const world::Column& column : columns_) {
        if (is_confirmed(mirror, column.type())) {
            replica_->writer().restore(mirror, column.type());
        }
    }
}

entt::entity ClientSimulation::match_predicted_spawn(const schema::Archetype& archetype,
                                                     SpawnKey key) {
    PredictedEntity* predicted = find(archetype, {key.tick, key.digest});
    // A late press took a tick's place. That tick's spawns are made too, unless they are of a
    // press.
    if (predicted == nullptr) {
        predicted = find(archetype, {key.tick + key.delay, key.digest});
        predicted = predicted != nullptr && predicted->of_press ? nullptr : predicted;
    }
    if (predicted == nullptr) {
        return entt::null;
    }
    predicted->key.reset();
    return predicted->entity;
}

void ClientSimulation::refuse_spawns(const std::function<bool(const PredictedEntity&)>& condition) {
    // Backwards, since a dismissal puts the last entry in this one's place.
    for (std::size_t end = predicted_.size(); end > 0; --end) {
        const PredictedEntity& predicted = predicted_[end - 1];
        if (predicted.key && (!condition || condition(predicted))) {
            lifecycle_->dismiss(predicted.entity, Event::Kind::spawn_refused);
        }
    }
}

// What the game's systems ask of a step.

void ClientSimulation::teleport(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    teleported_.push_back(entity);
}

void ClientSimulation::despawn(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    if (PredictedEntity* predicted = find(entity)) {
        predicted->despawned_at = predicted->despawned_at.value_or(tick());
    } else if (!replaying() && !entities_->is_copy(entity)) {
        lifecycle_->queue_despawn(entity);
    }
}

/// A local entity is spawned once, and not again in a replay. A replicated one is predicted only
/// for a source that this client owns and predicts.
Result<> ClientSimulation::spawn_erased(entt::entity source, ArchetypeId id,
                                        std::span<const detail::AnyValue> values,
                                        detail::Initialiser initial) {
    const auto found = lifecycle_->check_spawn(id, values);
    if (!found) {
        return found.error();
    }
    const schema::Archetype& archetype = **found;
    if (archetype.local && !replaying()) {
        const Result<NetRef> ref = lifecycle_->queue_spawn(archetype, std::move(initial),
                                                           entities_->owner_component(source));
        return ref ? Result<>{} : ref.error();
    }
    if (!archetype.local && entities_->owner_of(source) == *self_ && find(source) != nullptr) {
        const Mirror* mirror = replica_->find(source);
        const std::uint32_t name = SpawnCounter::name_of(
            entities_->ref(source), mirror != nullptr ? mirror->meta.key : find(source)->key);
        const std::scoped_lock lock{mutex_};
        const std::optional<std::uint32_t> repeats = inputs_->press_for(source, tick());
        const SpawnKey key = counter_.next(tick(), name + repeats.value_or(0), archetype);
        spawns_.push_back({&archetype, key, repeats.has_value(), std::move(initial)});
    }
    return {};
}

void ClientSimulation::commit_spawn(const QueuedSpawn& spawn) {
    for (PredictedEntity& earlier : predicted_) {
        // A spawn from before a jump back may share its key with one that the tick makes this time.
        const bool is_same =
            earlier.key == spawn.key && &entities_->archetype_of(earlier.entity) == spawn.archetype;
        if (is_same && earlier.awaits_respawn) {
            respawn(earlier, spawn);
            return;
        }
    }
    if (replaying() && find(*spawn.archetype, spawn.key) != nullptr) {
        return;
    }
    const Result<entt::entity> entity = lifecycle_->spawn(
        {spawn.archetype, lifecycle_->allocate_local(), Role::autonomous, true, Owner{*self_}},
        spawn.initial);
    if (lifecycle_->succeeded(entity)) {
        PredictedEntity& added = add(*entity);
        added.key = spawn.key;
        added.of_press = spawn.of_press;
        schema::Selection selection;
        entities_->select(*entity, *spawn.archetype, selection);
        presenter_->show(*entity, layouts_.get(*spawn.archetype, selection), true, true,
                         Motion::continuous);
        events_->add(Event::Kind::spawned, *entity);
    }
}

/// A replay has repeated a spawn. The entity is kept, and only the components that roll back start
/// over: from their history, and then from the values that the game has given this time.
void ClientSimulation::respawn(PredictedEntity& predicted, const QueuedSpawn& spawn) {
    predicted.awaits_respawn = false;
    entities_->set_tag<Active>(predicted.entity);
    predicted.history.restore(predicted.entity, tick());
    const entt::handle model{scratch_, scratch_.create()};
    spawn.initial(model);
    for (const world::Column& column : columns_) {
        if (const world::Column given{scratch_, column.type()}; given.has(model)) {
            column.set(predicted.entity, given.find(model));
        }
    }
    scratch_.destroy(model);
}

/// Gives what the server will, from what the player saw when giving this tick's input.
bool ClientSimulation::rewind(entt::entity /*viewer*/, entt::entity target, entt::id_type type,
                              void* value) {
    const schema::Type* component = schema::find(entities_->catalog().components, type);
    if (component == nullptr || component->presented == nullptr) {
        return true;
    }
    const Sight& sight = inputs_->sight_at(tick());
    auto* object = static_cast<std::byte*>(value);
    if (const PredictedEntity* predicted = find(target);
        predicted != nullptr && component->behaviour.predicted) {
        return !predicted->requested || !sight.predicted_tick ||
               predicted->history.sample(*component, *sight.predicted_tick, object);
    }
    const std::scoped_lock lock{mutex_};
    rewinds_ = true;
    return presenter_->sample(target, *component, sight.tick, object);
}

std::optional<double> ClientSimulation::oldest_rewind(Tick confirmed) const {
    const Tick present = entities_->tick();
    const auto depth = static_cast<std::int64_t>(history_depth(entities_->catalog()));
    return rewinds_ && confirmed < present
               ? std::optional{inputs_->sight_at(std::max(confirmed, present - depth + 1)).tick}
               : inputs_->pending_view_tick();
}

} // namespace entangle::client
