#include "world/lifecycle.hpp"

namespace entangle::world {

Lifecycle::Transaction::Transaction(Lifecycle& lifecycle)
    : lifecycle_{&lifecycle}, was_busy_{std::exchange(lifecycle.busy_, true)} {
    const std::scoped_lock lock{lifecycle.mutex_};
    queued_ = lifecycle.requests_.size();
    lifecycle.population_.registry().on_construct<entt::entity>().connect<&Transaction::created>(
        *this);
}

Lifecycle::Transaction::~Transaction() {
    entt::registry& registry = lifecycle_->population_.registry();
    registry.on_construct<entt::entity>().disconnect(this);
    lifecycle_->busy_ = was_busy_;
    if (committed_) {
        return;
    }
    for (const entt::entity entity : created_) {
        if (registry.valid(entity)) {
            registry.destroy(entity);
        }
    }
    const std::scoped_lock lock{lifecycle_->mutex_};
    for (Request& request : std::span{lifecycle_->requests_}.subspan(queued_)) {
        if (request.thread == std::this_thread::get_id()) {
            request.work = nullptr;
        }
    }
}

entt::entity Lifecycle::Transaction::create(const Birth& birth) {
    return births_.emplace_back(lifecycle_->population_.create(birth), birth).first;
}

Result<> Lifecycle::Transaction::commit() {
    for (const auto& [entity, birth] : births_) {
        if (Result<> made = lifecycle_->population_.construct(entity, birth); !made) {
            return made;
        }
    }
    for (const auto& [entity, birth] : births_) {
        if (lifecycle_->population_.registry().valid(entity)) {
            lifecycle_->population_.activate(entity);
        }
    }
    committed_ = true;
    return {};
}

Lifecycle::Lifecycle(entt::registry& registry, const Schema& schema, Side side,
                     OnWarning on_warning, IdRange ids)
    : population_{registry, schema, side, std::move(on_warning)},
      next_id_{to_number(ids.first)},
      last_id_{to_number(ids.last)} {
    registry.on_construct<Replicated>().connect<&Lifecycle::marked>(*this);
    if (side == Side::server) {
        const auto already = registry.view<Replicated>();
        marks_.assign(already.rbegin(), already.rend());
        population_.ensure_singletons();
    }
}

Lifecycle::~Lifecycle() {
    population_.registry().on_construct<Replicated>().disconnect(this);
}

Result<const schema::Archetype*>
Lifecycle::check_spawn(ArchetypeId id, std::span<const detail::AnyValue> values) const {
    for (const detail::AnyValue& value : values) {
        const schema::Type* type = schema::find(population_.catalog().components, value.type);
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
    const schema::Archetype* archetype = population_.catalog().find(id);
    if (archetype == nullptr) {
        return schema::not_registered("id " + std::to_string(id.value), "an archetype");
    }
    return archetype;
}

Result<NetRef> Lifecycle::allocate(const schema::Archetype& archetype) {
    if (archetype.local) {
        return allocate_local();
    }
    if (population_.side() == Side::client) {
        return Error{Cause::not_permitted,
                     "only the server spawns " + archetype.name + "; Step::spawn_for predicts it"};
    }
    const std::scoped_lock lock{mutex_};
    if (next_id_ > last_id_) {
        return Error{Cause::limit_exceeded, "all ids up to ServerSettings::last_id are used"};
    }
    return NetRef{NetId{next_id_++}, Epoch::first};
}

NetRef Lifecycle::allocate_local() {
    const std::scoped_lock lock{mutex_};
    return {NetId{next_local_id_++}, Epoch::first};
}

void Lifecycle::reserve(NetId id) {
    const std::scoped_lock lock{mutex_};
    if (const auto number = static_cast<std::uint64_t>(id);
        number >= next_id_ && number <= last_id_) {
        next_id_ = number + 1;
    }
}

Result<NetRef> Lifecycle::queue_spawn(const schema::Archetype& archetype,
                                      detail::Initialiser initial) {
    Result<NetRef> ref = allocate(archetype);
    if (ref) {
        queue(
            [this, birth = Birth{&archetype, *ref}, initial = std::move(initial)] {
                const Result<entt::entity> spawned = spawn(birth, initial);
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

void Lifecycle::queue_despawn(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    despawns_.push_back(entity);
}

void Lifecycle::queue_despawn(NetRef ref) {
    const std::scoped_lock lock{mutex_};
    if (const auto found = std::ranges::find(requests_, ref, &Request::ref);
        ref && found != requests_.end()) {
        found->work = nullptr;
    } else {
        despawn_refs_.push_back(ref);
    }
}

void Lifecycle::commit() {
    if (busy()) {
        return;
    }
    busy_ = true;
    population_.ensure_singletons();
    // What recipes queue goes in the same barrier, unless they never stop.
    constexpr int max_generations = 16;
    for (int generation = 0; generation < max_generations; ++generation) {
        {
            const std::scoped_lock lock{mutex_};
            running_.clear();
            std::swap(running_, requests_);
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
    // NOLINTNEXTLINE(modernize-loop-convert): a game's signal handlers may mark more meanwhile.
    for (std::size_t index = 0; index < marks_.size(); ++index) {
        succeeded(replicate_marked(marks_[index]));
    }
    marks_.clear();
    busy_ = false;
}

void Lifecycle::marked(entt::entity entity) {
    if (population_.side() == Side::server) {
        marks_.push_back(entity);
    } else {
        population_.warnings().once("Replicated does nothing on a client; in a step that both "
                                    "sides run, use Step::spawn_for");
    }
}

Result<> Lifecycle::replicate_marked(entt::entity entity) {
    const entt::registry& registry = population_.registry();
    if (!registry.all_of<Replicated>(entity) || registry.all_of<Despawning>(entity) ||
        population_.ref(entity)) {
        return {};
    }
    Birth birth{&population_.catalog().marked()};
    if (const auto* former = registry.try_get<Identity>(entity)) {
        birth = {&population_.archetype_of(entity),
                 {former->ref.id, Epoch{to_number(former->ref.epoch) + 1}}};
        reserve(birth.ref.id);
    }
    if (!birth.ref || birth.ref.epoch == Epoch{} ||
        population_.directory().judge(birth.ref, population_.tick()) != Novelty::fresh) {
        const Result<NetRef> ref = allocate(*birth.archetype);
        if (!ref) {
            return ref.error();
        }
        birth.ref = *ref;
    }
    population_.enrol(entity, birth);
    population_.activate(entity);
    return {};
}

void Lifecycle::dismiss(entt::entity entity, Event::Kind event) {
    population_.retire(entity);
    population_.end(entity);
    population_.registry().emplace_or_replace<Dismissed>(entity);
    events_.add(event, entity);
    dismissed_.push_back(entity);
}

void Lifecycle::destroy_all(std::vector<entt::entity>& entities) {
    for (const entt::entity entity : entities) {
        if (population_.registry().valid(entity)) {
            population_.registry().destroy(entity);
        }
    }
    entities.clear();
}

void Lifecycle::begin_update() {
    destroy_all(announced_);
}

void Lifecycle::end_update(Time now) {
    events_.publish();
    std::swap(announced_, dismissed_);
    probes_.each([&](Probe& probe) { probe.updated(now); });
}

void Lifecycle::run(const detail::Systems& systems, Step& step) {
    const bool was_busy = std::exchange(busy_, true);
    events_.begin_step();
    systems(step);
    events_.end_step();
    busy_ = was_busy;
}

void Lifecycle::retire_queued() {
    {
        const std::scoped_lock lock{mutex_};
        std::swap(retired_, despawns_);
        for (const NetRef ref : despawn_refs_) {
            retired_.push_back(population_.directory().resolve(ref));
        }
        despawn_refs_.clear();
    }
    const entt::registry& registry = population_.registry();
    for (entt::entity& entity : retired_) {
        if (population_.is_copy(entity)) {
            if (registry.all_of<OutOfView>(entity) && population_.ref(entity)) {
                dismiss(entity, Event::Kind::forgotten);
            } else if (!registry.all_of<Despawning>(entity)) {
                population_.warnings().once("a client cannot despawn a copy; the server does, or "
                                            "Step::despawn predicts it");
            }
            entity = entt::null;
        } else if (registry.valid(entity)) {
            population_.retire(entity);
        }
    }
}

void Lifecycle::begin_step(Tick tick) {
    population_.set_tick(tick);
    commit();
    busy_ = true;
    retire_queued();
    population_.ensure_singletons();
}

void Lifecycle::end_step() {
    busy_ = false;
    entt::registry& registry = population_.registry();
    destroy_all(retired_);
    commit();
    for (const auto [entity, expiry] : registry.view<const Expiry>().each()) {
        if (expiry.tick <= population_.tick() && !population_.is_copy(entity)) {
            queue_despawn(entity);
        }
    }
    if (population_.side() == Side::server) {
        // Long enough for an export that is on its way to be judged against them.
        const std::int64_t tombstone_ticks = 60 * std::int64_t{population_.catalog().tick_rate};
        population_.directory().forget_before(population_.tick() - tombstone_ticks);
    }
}

} // namespace entangle::world
