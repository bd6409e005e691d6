// Stepping ahead: the subjects of prediction, and their spawns and despawns.

#include "prediction/predictor.hpp"

#include "world/dead_references.hpp"
#include "world/tick_rate.hpp"

namespace entangle::prediction {

Predictor::Predictor(const Parts& parts, std::size_t depth)
    : Step{parts.lifecycle->population().registry(),
           world::TickRate{parts.lifecycle->population().catalog().tick_rate}.dt()},
      parts_{parts},
      depth_{depth},
      layouts_{population().catalog()},
      judge_{population()},
      guard_{population(), *parts.replica} {
    for (const schema::Type& type : population().catalog().components) {
        if (type.behaviour.predicted) {
            columns_.push_back(population().column(type));
        }
    }
    for (const schema::Type& type : population().catalog().locals) {
        columns_.emplace_back(registry(), type);
    }
    population().on_end().connect<&Predictor::forget>(*this);
}

Predictor::~Predictor() {
    population().on_end().disconnect(this);
}

Predictor::Subject* Predictor::find(entt::entity entity) {
    const auto found = std::ranges::find(subjects_, entity, &Subject::entity);
    return found == subjects_.end() ? nullptr : &*found;
}

Predictor::Subject* Predictor::find(const schema::Archetype& archetype, replication::SpawnKey key) {
    const auto found = std::ranges::find_if(subjects_, [&](const Subject& subject) {
        return subject.key == key && &population().archetype_of(subject.entity) == &archetype;
    });
    return found == subjects_.end() ? nullptr : &*found;
}

Predictor::Subject& Predictor::add_subject(entt::entity entity) {
    if (spare_histories_.empty()) {
        spare_histories_.emplace_back(columns_, depth_);
    }
    subjects_.push_back({entity, std::move(spare_histories_.back())});
    spare_histories_.pop_back();
    registry().emplace_or_replace<Active>(entity);
    return subjects_.back();
}

void Predictor::forget(entt::entity entity) {
    if (Subject* subject = find(entity)) {
        subject->history.clear();
        spare_histories_.push_back(std::move(subject->history));
        subjects_.erase(subjects_.begin() + (subject - subjects_.data()));
    }
}

void Predictor::set_predicted(replication::Mirror& mirror, bool predicted) {
    mirror.held = predicted;
    if (predicted == (find(mirror.entity) != nullptr)) {
        return;
    }
    if (predicted) {
        add_subject(mirror.entity);
        return;
    }
    forget(mirror.entity);
    registry().remove<Active>(mirror.entity);
    population().revive(mirror.entity);
    write_confirmed(mirror);
}

entt::entity Predictor::claim(const schema::Archetype& archetype, replication::SpawnKey key) {
    Subject* subject = find(archetype, key);
    if (subject == nullptr) {
        return entt::null;
    }
    subject->key.reset();
    return subject->entity;
}

bool Predictor::owns_any() const {
    return std::ranges::any_of(subjects_, [&](const Subject& subject) {
        const replication::Mirror* mirror = parts_.replica->find(subject.entity);
        return mirror != nullptr && mirror->owned;
    });
}

void Predictor::advance(Tick tick, const detail::Systems& systems) {
    ++parts_.statistics->ticks;
    if (!systems && !subjects_.empty() && !parts_.inputs->empty()) {
        population().warnings().once(
            "the client drives a predicted entity, but Client::update was given no systems");
    }
    parts_.lifecycle->begin_step(tick);
    run(tick, false, systems);
    parts_.lifecycle->end_step();
}

void Predictor::run(Tick tick, bool replaying, const detail::Systems& systems) {
    begin(tick, replaying);
    population().set_tick(tick);
    for (const Subject& subject : subjects_) {
        if (subject.doomed && *subject.doomed < tick) {
            population().retire(subject.entity);
        }
        guard_.note(subject.entity);
    }
    if (systems && !replaying) {
        guard_.note_a_bystander();
    }
    parts_.inputs->apply(tick);
    parts_.presenter->before_step();
    counter_.clear();
    parts_.lifecycle->run(systems, *this);
    guard_.enforce();

    for (const Spawn& spawn : spawns_) {
        commit_spawn(spawn);
    }
    spawns_.clear();
    for (Subject& subject : subjects_) {
        if (subject.unborn) {
            continue;
        }
        // A replayed spawn starts from its history, and from what the game gives it again.
        world::clear_dead_references(population(), subject.entity);
        for (const world::Column& column : columns_) {
            if (std::byte* object = column.find(subject.entity)) {
                round_to_wire(column.type(), object, [](const schema::Leaf&) {});
            }
        }
        subject.history.save(subject.entity, tick);
    }
    for (const entt::entity entity : teleported_) {
        parts_.presenter->teleported(entity);
    }
    teleported_.clear();
}

void Predictor::teleport(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    teleported_.push_back(entity);
}

void Predictor::despawn(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    if (Subject* subject = find(entity)) {
        subject->doomed = subject->doomed.value_or(tick());
    } else if (!replaying() && !population().is_copy(entity)) {
        parts_.lifecycle->queue_despawn(entity);
    }
}

Result<> Predictor::spawn_erased(entt::entity source, ArchetypeId id,
                                 std::span<const detail::AnyValue> values,
                                 detail::Initialiser initial) {
    const auto archetype = parts_.lifecycle->check_spawn(id, values);
    if (!archetype) {
        return archetype.error();
    }
    if ((*archetype)->local) {
        if (const auto* owner = std::as_const(registry()).try_get<Owner>(source)) {
            initial = [owner = *owner, rest = std::move(initial)](entt::handle entity) {
                entity.emplace<Owner>(owner);
                rest(entity);
            };
        }
        if (!replaying()) {
            static_cast<void>(parts_.lifecycle->queue_spawn(**archetype, std::move(initial)));
        }
        return {};
    }
    if (population().owner_of(source) == population().self() && find(source) != nullptr) {
        const std::scoped_lock lock{mutex_};
        spawns_.push_back({*archetype,
                           {tick(), counter_.next(population().self(), **archetype)},
                           std::move(initial)});
    }
    return {};
}

void Predictor::commit_spawn(const Spawn& spawn) {
    if (Subject* earlier = find(*spawn.archetype, spawn.key)) {
        respawn(*earlier, spawn);
        return;
    }
    const world::Birth birth{spawn.archetype, parts_.lifecycle->allocate_local(), Role::autonomous};
    const Result<entt::entity> entity = parts_.lifecycle->spawn(birth, [&](entt::handle made) {
        made.emplace<Owner>(population().self());
        spawn.initial(made);
    });
    if (!parts_.lifecycle->succeeded(entity)) {
        return;
    }
    add_subject(*entity).key = spawn.key;
    schema::Selection selection;
    population().select(*entity, *spawn.archetype, selection);
    parts_.presenter->follow(*entity, layouts_.get(*spawn.archetype, selection), true, false);
    parts_.lifecycle->events().add(Event::Kind::spawned, *entity);
}

/// The entity is kept with its local components. Only its predicted ones start over.
void Predictor::respawn(Subject& subject, const Spawn& spawn) {
    subject.unborn = false;
    registry().emplace_or_replace<Active>(subject.entity);
    if (subject.history.has(tick())) {
        subject.history.restore(subject.entity, tick());
    }
    const entt::handle model{scratch_, scratch_.create()};
    spawn.initial(model);
    for (const world::Column& column : columns_) {
        if (const world::Column given{scratch_, column.type()}; given.has(model)) {
            column.set(subject.entity, given.find(model));
        }
    }
    scratch_.destroy(model);
}

bool Predictor::rewind(entt::entity /*viewer*/, entt::entity target, entt::id_type type,
                       void* value) {
    const schema::Type* component = schema::find(population().catalog().components, type);
    if (component == nullptr || component->presented == nullptr || find(target) != nullptr) {
        return true;
    }
    const entt::sparse_set& presented = component->presented(registry());
    if (presented.contains(target)) {
        component->value->assign(value, presented.value(target));
    }
    return presented.contains(target);
}

} // namespace entangle::prediction
