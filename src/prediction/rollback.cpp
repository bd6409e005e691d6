// Correcting a prediction: comparing it with the server's word, restoring, and replaying.

#include "prediction/predictor.hpp"

#include "world/dead_references.hpp"

namespace entangle::prediction {
namespace {

/// Whether the server's word decides this component on entities of the archetype.
bool is_confirmed(const schema::Archetype& archetype, const schema::Type& type) {
    const auto listing =
        std::ranges::find(archetype.listings, type.index, &schema::Listing::component);
    return type.category == schema::Category::component && listing != archetype.listings.end() &&
           !listing->once;
}

RollbackReport presence_report(std::string what, bool predicted) {
    return {.field = std::move(what),
            .predicted = predicted ? "present" : "absent",
            .confirmed = predicted ? "absent" : "present"};
}

} // namespace

template <typename Condition>
void Predictor::refuse_if(const Condition& condition) {
    for (std::size_t index = subjects_.size(); index > 0;
         index = std::min(index - 1, subjects_.size())) {
        if (const Subject& subject = subjects_[index - 1]; subject.key && condition(subject)) {
            parts_.lifecycle->dismiss(subject.entity, Event::Kind::spawn_refused);
        }
    }
}

void Predictor::refuse_all() {
    refuse_if([](const Subject&) { return true; });
}

void Predictor::jump_to(Tick tick) {
    refuse_all();
    for (Subject& subject : subjects_) {
        subject.history.clear();
        subject.doomed.reset();
    }
    population().set_tick(tick);
}

std::optional<RollbackReport> Predictor::find_mismatch(const Subject& subject, Tick tick) {
    const replication::Mirror& mirror = *parts_.replica->find(subject.entity);
    if (subject.doomed && *subject.doomed < tick) {
        return presence_report(mirror.layout->archetype->name, false);
    }
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        const schema::Type& type = columns_[index].type();
        if (!is_confirmed(*mirror.layout->archetype, type)) {
            continue;
        }
        const schema::Layout::Part* part = mirror.layout->find(type);
        const bool had = subject.history.had(index, tick);
        if (had != (part != nullptr && !parts_.replica->writer().is_waiting(mirror, *part))) {
            return presence_report(type.name, had);
        }
        if (auto report = had ? judge_.compare(subject.history.value(index, tick), mirror, *part)
                              : std::nullopt) {
            return report;
        }
    }
    return std::nullopt;
}

void Predictor::write_confirmed(const replication::Mirror& mirror) {
    for (const world::Column& column : columns_) {
        if (is_confirmed(*mirror.layout->archetype, column.type())) {
            parts_.replica->writer().restore(mirror, column.type());
        }
    }
}

void Predictor::restore(Subject& subject, Tick tick) {
    // The server marks a despawn a tick after the step that asks for it, so one at `tick` stands.
    subject.doomed = subject.doomed == tick ? subject.doomed : std::nullopt;
    subject.unborn = subject.key.has_value();
    population().revive(subject.entity);
    if (subject.unborn) {
        registry().remove<Active>(subject.entity);
        return;
    }
    registry().emplace_or_replace<Active>(subject.entity);
    if (subject.history.has(tick)) {
        subject.history.restore(subject.entity, tick);
    }
    write_confirmed(*parts_.replica->find(subject.entity));
    world::clear_dead_references(population(), subject.entity);
    subject.history.save(subject.entity, tick);
}

void Predictor::reconcile(Tick confirmed, const detail::Systems& systems) {
    refuse_if([&](const Subject& subject) { return subject.key->tick <= confirmed; });
    const Tick present = population().tick();
    bool unchecked = false;
    std::optional<RollbackReport> report;
    for (const Subject& subject : subjects_) {
        if (subject.key || report) {
            continue;
        }
        if (confirmed > present || !subject.history.has(confirmed)) {
            unchecked = true;
            continue;
        }
        report = find_mismatch(subject, confirmed);
        if (report) {
            report->entity = subject.entity;
            report->tick = confirmed;
        }
    }
    if (!report && !unchecked) {
        return;
    }
    if (report) {
        ++parts_.statistics->rollbacks;
        if (*parts_.on_rollback) {
            (*parts_.on_rollback)(*report);
        }
        parts_.lifecycle->probes().each([&](world::Probe& probe) { probe.rolled_back(*report); });
    }

    parts_.presenter->before_correction();
    for (Subject& subject : subjects_) {
        restore(subject, confirmed);
    }
    parts_.presenter->before_step();
    if (confirmed > present || present - confirmed >= static_cast<std::int64_t>(depth_)) {
        // There are no inputs to replay with, so the server's word is taken as it stands.
        ++parts_.statistics->resynchronisations;
        population().set_tick(std::max(present, confirmed));
    } else {
        for (Tick tick = confirmed + 1; tick <= present; tick = tick + 1) {
            run(tick, true, systems);
            ++parts_.statistics->ticks_replayed;
        }
    }
    refuse_if([](const Subject& subject) { return subject.unborn; });
    parts_.presenter->after_correction();
}

} // namespace entangle::prediction
