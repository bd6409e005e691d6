#include "prediction/foresight.hpp"

#include "world/dead_references.hpp"

namespace entangle::prediction {
namespace {

using replication::Frame;
using replication::Mirror;

/// Two seconds or more.
std::size_t history_depth(const schema::Catalog& catalog) {
    return std::bit_ceil(std::max<std::size_t>(std::size_t{2} * catalog.tick_rate, 64));
}

bool needs_lead(const schema::Catalog& catalog) {
    return !catalog.inputs.empty() || catalog.has_prediction();
}

} // namespace

Foresight::Foresight(world::Lifecycle& lifecycle, const ClientSettings& settings)
    : lifecycle_{&lifecycle},
      rate_{lifecycle.population().catalog().tick_rate},
      smoothing_{settings.smoothing},
      max_catch_up_{std::max(settings.max_catch_up, 1U)},
      runs_ahead_{needs_lead(lifecycle.population().catalog())},
      replica_{lifecycle, settings.limits, *this},
      presenter_{lifecycle},
      inputs_{lifecycle.population(), history_depth(lifecycle.population().catalog())},
      predictor_{
          {&lifecycle, &replica_, &presenter_, &inputs_, &statistics_, &settings.on_rollback},
          history_depth(lifecycle.population().catalog())},
      input_clock_{rate_.per_second()},
      view_clock_{rate_.per_second()} {}

void Foresight::start(const replication::Cadence& cadence, ClientId self) {
    predictor_.refuse_all();
    presenter_.end_until(std::numeric_limits<double>::infinity());
    replica_.clear();
    lifecycle_->population().set_self(self);
    cadence_ = cadence;
    input_clock_ = InputClock{rate_.per_second()};
    view_clock_ = ViewClock{rate_.per_second()};
    presented_.reset();
    ticking_ = false;
    newest_frame_ = last_trimmed_ = last_complete_ = owned_frame_ = reconciled_frame_ = 0;
}

void Foresight::packet_arrived(Frame frame, bool trimmed, std::optional<std::uint16_t> lead,
                               Time now) {
    origin_ = origin_.value_or(now);
    Frame& last_alike = trimmed ? last_trimmed_ : last_complete_;
    last_alike = std::max(last_alike, frame);
    if (frame > newest_frame_) {
        newest_frame_ = frame;
        view_clock_.arrived(tick_of(frame), cadence_.ticks_per_frame, local(now));
        if (!runs_ahead_) {
            input_clock_.add_sample(tick_of(frame) - local(now));
        }
    }
    if (lead) {
        input_clock_.report(*lead, tick_of(frame) - local(now));
    }
}

void Foresight::shaped(Mirror& mirror, bool jumped) {
    const bool predicted = smoothing_.prediction && mirror.layout->predicted &&
                           (mirror.owned || mirror.chosen) && mirror.slot != Mirror::no_slot;
    predictor_.set_predicted(mirror, predicted);
    presenter_.follow(mirror.entity, *mirror.layout, predicted, jumped);
}

void Foresight::sampled(const Mirror& mirror, Frame frame, const wire::Lane* lanes) {
    if (mirror.owned && mirror.layout->predicted) {
        owned_frame_ = std::max(owned_frame_, frame);
    }
    // While changes are waiting for room, silence does not show that an entity was at rest.
    const bool all_fitted = last_trimmed_ == 0 || last_trimmed_ + 1 < frame;
    presenter_.add_state(mirror, tick_of(frame),
                         all_fitted ? tick_of(frame - 1) : -std::numeric_limits<double>::infinity(),
                         lanes);
}

void Foresight::froze(Mirror& mirror) {
    shaped(mirror, false);
    presenter_.halt(mirror.entity);
}

bool Foresight::ending(entt::entity entity, Frame frame, Event::Kind event) {
    return smoothing_.interpolation && presenter_.end_at(entity, tick_of(frame), event);
}

double Foresight::timeline() const {
    return smoothing_.interpolation ? view_clock_.tick() : view_clock_.newest();
}

void Foresight::advance_timeline(Time now) {
    view_clock_.advance(local(now), rate_.ticks_in(smoothing_.max_added_delay));
}

void Foresight::end_passed() {
    presenter_.end_until(timeline());
    const world::Population& population = lifecycle_->population();
    for (const entt::entity entity : population.registry().view<Despawning, SimulatedProxy>()) {
        world::clear_dead_references(population, entity);
    }
    for (const entt::entity entity : population.registry().view<AutonomousProxy>()) {
        world::clear_dead_references(population, entity);
    }
}

std::int64_t Foresight::take_due_ticks(Time now, double loss) {
    const bool jumped = input_clock_.advance(local(now), loss);
    const Tick target{static_cast<std::int64_t>(std::floor(input_clock_.at(local(now))))};
    const std::int64_t due = target - lifecycle_->population().tick();
    if (!jumped && due <= max_catch_up_) {
        return std::max<std::int64_t>(due, 0);
    }
    statistics_.resynchronisations += std::exchange(ticking_, true) ? 1U : 0U;
    predictor_.jump_to(target - 1);
    reconciled_frame_ = 0;
    return 1;
}

bool Foresight::update(Time now, double loss, const detail::Systems& systems) {
    origin_ = origin_.value_or(now);
    replica_.relink();
    advance_timeline(now);
    end_passed();
    if (!input_clock_.running()) {
        // Local entities come and go even before there is a server to keep time with.
        lifecycle_->begin_step(lifecycle_->population().tick());
        lifecycle_->end_step();
        replica_.relink();
        return false;
    }
    const std::int64_t due = take_due_ticks(now, loss);
    if (const Frame confirmed = predictor_.owns_any() ? owned_frame_ : newest_frame_;
        confirmed > reconciled_frame_) {
        reconciled_frame_ = confirmed;
        predictor_.reconcile(cadence_.tick_of(confirmed), systems);
    }
    for (std::int64_t count = 0; count < due; ++count) {
        const Tick tick = lifecycle_->population().tick() + 1;
        inputs_.sample(tick, presented_tick());
        predictor_.advance(tick, systems);
    }
    replica_.relink();
    presenter_.end_update();
    return due > 0;
}

void Foresight::present(Time now) {
    if (newest_frame_ == 0) {
        return;
    }
    advance_timeline(now);
    end_passed();
    ++statistics_.frames;
    statistics_.starved_frames += timeline() > view_clock_.newest() ? 1U : 0U;

    const Duration elapsed = std::max(now - (presented_ ? presented_->time : now), Duration{});
    const double half_lives =
        rate_.ticks_in(elapsed) / std::max(rate_.ticks_in(smoothing_.correction_half_life), 1e-9);
    const double share =
        input_clock_.at(local(now)) - static_cast<double>(lifecycle_->population().tick());
    presenter_.present(
        {.view = timeline(),
         .reach = smoothing_.interpolation ? rate_.ticks_in(smoothing_.max_extrapolation) : 0,
         // An entity that is waiting for room has not stopped, but none waits for long.
         .heard = std::max(tick_of(last_complete_), view_clock_.newest() - 2 * rate_.per_second()),
         .share = std::clamp(share, 0.0, 1.0),
         .fade = std::exp2(-half_lives)});
    presented_ = {now, timeline()};
}

void Foresight::write(wire::BitWriter& out, std::size_t max_bits, Time now) const {
    const std::size_t end = out.size() + max_bits;
    const Tick tick = lifecycle_->population().tick();
    out.flag(runs_ahead_);
    if (runs_ahead_) {
        // The stamp is of when the tick fell due, so that a slow frame counts as delay too.
        const double late =
            ticking_ ? std::clamp(input_clock_.at(local(now)) - static_cast<double>(tick), 0.0, 1.0)
                     : 0;
        out.put(InputClock::stamp_of(local(now) - late), InputClock::stamp_bits);
    }
    inputs_.write(out, tick, cadence_.tick_of(newest_frame_), end - std::min(end, out.size()));
}

Result<> Foresight::set_input(entt::entity entity, detail::AnyValue input, std::size_t max_bytes) {
    return inputs_.set(entity, input, presented_tick(), max_bytes);
}

Result<> Foresight::choose(entt::entity entity, bool predicted) {
    Mirror* mirror = replica_.find(entity);
    if (mirror == nullptr) {
        return Error{Cause::unknown_entity,
                     "only an entity that the server has sent can be predicted"};
    }
    if (lifecycle_->busy() || (predicted && !mirror->layout->predicted)) {
        return Error{Cause::not_permitted,
                     lifecycle_->busy()
                         ? "prediction cannot be switched inside a step"
                         : mirror->layout->archetype->name + " has no predicted component"};
    }
    mirror->chosen = predicted;
    lifecycle_->population().set_role(entity, mirror->owned || predicted ? Role::autonomous
                                                                         : Role::simulated);
    shaped(*mirror, false);
    return {};
}

void Foresight::set_smoothing(const SmoothingSettings& smoothing) {
    if (std::exchange(smoothing_, smoothing).prediction == smoothing.prediction) {
        return;
    }
    predictor_.refuse_all();
    for (Mirror& mirror : replica_.mirrors()) {
        if (mirror.entity != entt::null && mirror.slot != Mirror::no_slot &&
            (mirror.owned || mirror.chosen)) {
            shaped(mirror, false);
        }
    }
}

} // namespace entangle::prediction
