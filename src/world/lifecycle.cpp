#include "world/lifecycle.hpp"

namespace entangle::world {

Lifecycle::Transaction::Transaction(Lifecycle& lifecycle)
    : lifecycle_{&lifecycle}, was_busy_{std::exchange(lifecycle.busy_, true)} {
    const std::scoped_lock lock{lifecycle.mutex_};
    queued_ = lifecycle.requests_.size();
    lifecycle.entities_->registry().on_construct<entt::entity>().connect<&Transaction::created>(
        *this);
}

Lifecycle::Transaction::~Transaction() {
    lifecycle_->entities_->registry().on_construct<entt::entity>().disconnect(this);
    lifecycle_->busy_ = was_busy_;
    if (committed_) {
        return;
    }
    for (const entt::entity entity : created_) {
        lifecycle_->entities_->destroy(entity);
    }
    const std::scoped_lock lock{lifecycle_->mutex_};
    for (Request& request : std::span{lifecycle_->requests_}.subspan(queued_)) {
        if (request.thread == std::this_thread::get_id()) {
            request.work = nullptr;
        }
    }
}

Result<entt::entity> Lifecycle::Transaction::create(const SpawnSpec& spec) {
    if (Result<> room = lifecycle_->entities_->capacity().check(1); !room) {
        return room.error();
    }
    return specs_.emplace_back(lifecycle_->entities_->create(spec), spec).first;
}

Result<> Lifecycle::Transaction::commit(IfDestroyed if_destroyed) {
    for (const auto& [entity, spec] : specs_) {
        if (Result<> made = lifecycle_->entities_->construct(entity, spec); !made) {
            return made;
        }
    }
    for (const auto& [entity, spec] : specs_) {
        if (if_destroyed == IfDestroyed::fail && !lifecycle_->entities_->registry().valid(entity)) {
            return destroyed_error(*spec.archetype);
        }
    }
    for (const auto& [entity, spec] : specs_) {
        lifecycle_->entities_->activate(entity);
    }
    committed_ = true;
    return {};
}

Error Lifecycle::destroyed_error(const schema::Archetype& archetype) {
    return {Cause::recipe_failed, archetype.name + ": a listener destroyed it as it spawned"};
}

Result<const schema::Archetype*>
Lifecycle::check_spawn(ArchetypeId id, std::span<const detail::AnyValue> values) const {
    for (const detail::AnyValue& value : values) {
        const schema::Type* type = schema::find(entities_->catalog().components, value.type);
        if (type == nullptr || type->parcels.empty()) {
            continue;
        }
        schema::Codec codec;
        schema::Value encoded;
        codec.encode(type->root, value.data, encoded, [](entt::entity) { return NetRef{}; });
        if (codec.too_long() != nullptr) {
            return schema::misfit_error(*codec.too_long());
        }
    }
    const schema::Archetype* archetype = entities_->catalog().find(id);
    if (archetype == nullptr) {
        return schema::not_registered("id " + std::to_string(id.value), "an archetype");
    }
    return archetype;
}

Result<NetRef> Lifecycle::queue_spawn(const schema::Archetype& archetype,
                                      detail::Initialiser initial, std::optional<Owner> owner) {
    {
        const std::scoped_lock lock{mutex_};
        if (Result<> room = entities_->capacity().check_on_any_thread(requests_.size() + 1);
            !room) {
            return room.error();
        }
    }
    Result<NetRef> ref = allocate(archetype);
    if (ref) {
        queue(
            [this, spec = SpawnSpec{.archetype = &archetype, .ref = *ref, .owner = owner},
             initial = std::move(initial)] {
                const Result<entt::entity> spawned = spawn(spec, initial);
                return spawned ? Result<>{} : spawned.error();
            },
            *ref);
    }
    return ref;
}

void Lifecycle::queue(std::function<Result<>()> work, NetRef ref) {
    const std::scoped_lock lock{mutex_};
    requests_.push_back({std::move(work), ref, std::this_thread::get_id()});
}

std::vector<NetId> Lifecycle::promised_ids() {
    const std::scoped_lock lock{mutex_};
    std::vector<NetId> ids;
    for (const Request& request : requests_) {
        if (request.work && request.ref) {
            ids.push_back(request.ref.id);
        }
    }
    std::ranges::sort(ids);
    return ids;
}

entt::sparse_set Lifecycle::queued_despawns() {
    const std::scoped_lock lock{mutex_};
    entt::sparse_set queued;
    const auto add = [&](entt::entity entity) {
        if (entities_->registry().valid(entity) && !queued.contains(entity)) {
            queued.push(entity);
        }
    };
    std::ranges::for_each(despawns_, add);
    for (const NetRef ref : despawn_refs_) {
        add(entities_->directory().resolve(ref));
    }
    return queued;
}

void Lifecycle::drop_dead_despawns() {
    const std::scoped_lock lock{mutex_};
    for (std::vector<entt::entity>* list : {&despawns_, &retired_}) {
        for (entt::entity& entity : *list) {
            entities_->references().null_if_dead(entity);
        }
    }
}

void Lifecycle::queue_despawn(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    despawns_.push_back(entity);
}

void Lifecycle::queue_despawn(NetRef ref) {
    const std::scoped_lock lock{mutex_};
    for (; indexed_ < requests_.size(); ++indexed_) {
        places_.emplace(requests_[indexed_].ref.id, indexed_);
    }
    if (const auto found = places_.find(ref.id);
        ref && found != places_.end() && requests_[found->second].ref == ref) {
        requests_[found->second].work = nullptr;
    } else {
        despawn_refs_.push_back(ref);
    }
}

void Lifecycle::commit() {
    if (!std::exchange(busy_, true)) {
        commit_spawns();
        busy_ = false;
    }
}

void Lifecycle::commit_spawns() {
    // Spawns that recipes queue go in the same barrier, up to a depth that ends a runaway chain.
    constexpr int max_generations = 16;
    for (int generation = 0; generation < max_generations; ++generation) {
        {
            const std::scoped_lock lock{mutex_};
            running_.clear();
            std::swap(running_, requests_);
            for (const Request& request : std::span{running_}.first(std::exchange(indexed_, 0))) {
                places_.erase(request.ref.id);
            }
        }
        if (running_.empty()) {
            break;
        }
        for (Request& request : running_) {
            if (const auto work = std::exchange(request.work, nullptr)) {
                succeeded(work());
            }
        }
    }
}

void Lifecycle::destroy_all(std::vector<entt::entity>& entities) {
    for (const entt::entity entity : entities) {
        entities_->destroy(entity);
    }
    entities.clear();
}

void Lifecycle::run(const detail::Systems& systems, Step& step) {
    const bool was_busy = std::exchange(busy_, true);
    events_->begin_step();
    systems(step);
    entities_->storage_check().run();
    events_->end_step();
    busy_ = was_busy;
}

void Lifecycle::retire_queued() {
    {
        const std::scoped_lock lock{mutex_};
        std::swap(retired_, despawns_);
        for (const NetRef ref : despawn_refs_) {
            retired_.push_back(entities_->directory().resolve(ref));
        }
        despawn_refs_.clear();
    }
    for (entt::entity& entity : retired_) {
        entity = entities_->registry().valid(entity) && begin_despawn(entity) ? entity : entt::null;
    }
}

bool Lifecycle::begin_despawn(entt::entity entity) {
    entities_->retire(entity);
    return true;
}

void Lifecycle::begin_step(Tick tick) {
    entities_->set_tick(tick);
    commit();
    busy_ = true;
    retire_queued();
}

void Lifecycle::end_step() {
    ENTANGLE_ASSERT(busy_, "a step ends only after it has begun");
    busy_ = false;
    destroy_all(retired_);
    commit();
    for (const auto [entity, expiry] : entities_->registry().view<const Expiry>().each()) {
        if (expiry.tick <= entities_->tick() && !entities_->is_copy(entity)) {
            queue_despawn(entity);
        }
    }
}

} // namespace entangle::world
