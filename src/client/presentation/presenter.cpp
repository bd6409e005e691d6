#include "client/presentation/presenter.hpp"

namespace entangle::client {
namespace {

/// The entity's presented value, or null. A `Presented<T>` starts with its `T`.
std::byte* value_in(entt::sparse_set& presented, entt::entity entity) {
    return presented.contains(entity) ? static_cast<std::byte*>(presented.value(entity)) : nullptr;
}

/// Whether the type has no byte that its lanes do not set.
bool is_all_lanes(const schema::Type& type) {
    std::size_t bytes = 0;
    for (const schema::Leaf& leaf : type.leaves) {
        bytes += leaf.scalar.bytes * (leaf.scalar.kind == wire::Scalar::Kind::rotation ? 4U : 1U);
    }
    return type.value->trivially_copyable && type.parcels.empty() && bytes == type.value->size;
}

} // namespace

Presenter::Presenter(world::EntityTable& entities, ClientLifecycle& lifecycle)
    : entities_{&entities}, lifecycle_{&lifecycle} {
    for (const schema::Type& type : entities.catalog().components) {
        scratch_.emplace_back(type, 4);
        lanes_.reserve(type.lanes.size());
        if (type.presented != nullptr) {
            entities.storage_check().add(type.presented->storage(entities.registry()));
        }
    }
}

void Presenter::forget(entt::entity entity) {
    if (const auto found = shown_.find(entity); found != shown_.end()) {
        for (const ShownComponent& component : found->second.components) {
            component.presented->remove(entity);
        }
        asleep_ -= shown_.at(entity).awake ? 0U : 1U;
        shown_.erase(entity);
    }
    blender_.set_predicted(entity, false);
    watch_.note_end(entity, [&](entt::entity referrer) { wake(referrer); });
    entities_->registry().remove<world::OnTimeline>(entity);
}

void Presenter::wake(entt::entity entity, ShownEntity& shown) {
    if (std::exchange(shown.awake, true)) {
        return;
    }
    --asleep_;
    // A client that draws no frames would otherwise list every entity that it has ever had.
    if (awake_.size() > 2 * shown_.size()) {
        std::erase_if(awake_, [&](entt::entity each) { return !shown_.contains(each); });
    }
    awake_.push_back(entity);
}

void Presenter::wake(entt::entity entity) {
    if (const auto found = shown_.find(entity); found != shown_.end()) {
        wake(entity, found->second);
    }
}

const FrameTiming& Presenter::frame_of(const ShownEntity& shown) {
    if (shown.lag == 0 && shown.extra_interval == 0) [[likely]] {
        return frame_;
    }
    lagging_frame_ = frame_;
    lagging_frame_.view_tick -= shown.lag;
    lagging_frame_.extrapolation.complete_tick -= shown.extra_interval;
    lagging_frame_.extrapolation.interval += shown.extra_interval;
    return lagging_frame_;
}

void Presenter::add_component(ShownEntity& shown, const schema::Type& type, bool once) {
    if (std::ranges::count(shown.components, &type, &ShownComponent::type) > 0) {
        return;
    }
    ShownComponent& component = shown.components.emplace_back(
        ShownComponent{.type = &type,
                       .presented = &type.presented->storage(entities_->registry()),
                       .track = Track{type},
                       .once = once,
                       .is_all_lanes = is_all_lanes(type)});
    // A component that comes after the entity's first state was not there before.
    if (std::isfinite(shown.last_step)) {
        component.steps.add(-std::numeric_limits<double>::infinity(), false, {});
    }
}

void Presenter::show(entt::entity entity, const Layout& layout, bool predicted, bool owned,
                     Motion motion) {
    if (!layout.interpolated && !predicted && !shown_.contains(entity)) {
        return;
    }
    const auto [place, is_new] = shown_.try_emplace(entity);
    ShownEntity& shown = place->second;
    asleep_ += is_new ? 1 : 0;
    wake(entity, shown);
    bool predicts_any = false;
    for (const schema::Listing& listing : layout.archetype->listings) {
        const schema::Type& type = entities_->catalog().components[listing.component];
        // A step may add a predicted component before the server does.
        const bool is_predicted = predicted && type.behaviour.predicted && !listing.once;
        if (type.behaviour.interpolated && (is_predicted || layout.find(type) != nullptr)) {
            add_component(shown, type, listing.once);
            predicts_any |= is_predicted;
        }
    }
    for (const Layout::Part& part : layout.parts) {
        if (part.type->presented != nullptr && !shown.components.empty()) {
            add_component(shown, *part.type, part.once);
        }
    }
    entities_->set_tag<world::OnTimeline>(entity, !shown.components.empty());
    for (ShownComponent& component : shown.components) {
        const detail::Behaviour& behaviour = component.type->behaviour;
        // A parent changes together with the position that may be relative to it.
        blender_.set_predicted(entity, component,
                               behaviour.interpolated
                                   ? predicted && (behaviour.predicted || component.once)
                                   : predicts_any);
        component.is_written_here = owned && component.type->is_written_by_owner();
        if (motion == Motion::jumped) {
            component.track.cut();
            component.source_changed = false;
        }
    }
    shown.frozen = motion == Motion::frozen;
    shown.jumped = predicted && (shown.jumped || motion == Motion::jumped);
    shown.predicted = predicted;
    blender_.set_predicted(entity, predicted);
}

/// Entities are mostly visited in the order in which they were first shown. The tracks are loaded
/// later than the components, which hold their addresses.
ENTANGLE_INLINE void Presenter::prefetch_after(ShownEntities::const_iterator place) const {
    constexpr std::ptrdiff_t ahead = 4;
    if (shown_.cend() - place <= 2 * ahead) {
        return;
    }
    const std::span later{place[2 * ahead].second.components};
    base::prefetch(later.data(), later.size_bytes());
    for (const ShownComponent& component : place[ahead].second.components) {
        component.track.prefetch();
    }
}

void Presenter::add_state(const Mirror& mirror, double tick, double rested_until, const Lane* lanes,
                          bool newest, const Cadence& cadence) {
    const auto found = shown_.find(mirror.entity);
    if (found == shown_.end() || tick < found->second.last_step) {
        return;
    }
    prefetch_after(found);
    ShownEntity& shown = found->second;
    wake(mirror.entity, shown);
    // The gap up to this state is of the interval before it.
    const FrameTiming frame = frame_of(shown);
    rested_until -= shown.extra_interval;
    const double extra_interval = (mirror.interval - 1.0) * cadence.ticks_per_snapshot;
    if (std::exchange(shown.extra_interval, extra_interval) != extra_interval) {
        shown.slews_from = tick;
    }
    shown.lag = std::isfinite(shown.last_step) ? shown.lag : shown.extra_interval;
    // A game that draws no frames moves no view tick, so the tracks need a bound of their own.
    const double too_old = tick - 8.0 * entities_->catalog().tick_rate;
    for (ShownComponent& component : shown.components) {
        const Layout::Part* part = mirror.layout->find(*component.type);
        const auto parcels = part != nullptr ? std::span{mirror.parcels}.subspan(part->first_parcel,
                                                                                 part->parcel_count)
                                             : std::span<const schema::Value>{};
        // Most components have no step but their first, and for those the call is worth saving.
        const bool is_same = part != nullptr && parcels.empty() && component.steps.is_constant();
        if (newest && !is_same && component.steps.add(tick, part != nullptr, parcels)) {
            shown.last_step = tick;
            // Places on two different parents do not blend.
            if (component.type->attachment) {
                component.track.cut();
            }
            component.steps.forget_before(too_old);
        }
        if (part == nullptr) {
            component.track.cut();
        } else if (part->lane_count > 0) {
            const Lane* own = lanes + part->first_lane;
            if (!component.track.try_append(tick, rested_until, frame.view_tick, own)) {
                add_lanes(mirror.entity, component, frame, tick, rested_until, own);
            }
            if (component.track.is_long()) [[unlikely]] {
                component.track.forget_before(too_old);
            }
        }
    }
}

void Presenter::add_lanes(entt::entity entity, ShownComponent& component, const FrameTiming& frame,
                          double tick, double rested_until, const Lane* lanes) {
    // If the last frame ran past the newest state, the track goes on from what it showed.
    const bool extrapolated = !component.track.empty() &&
                              frame.view_tick > component.track.last_tick() &&
                              !component.predicted && component.presented->contains(entity);
    if (extrapolated) {
        const world::Objects& scratch = scratch_[component.type->index];
        component.track.sample(frame.view_tick, frame.extrapolation, scratch[0], scratch[1]);
        lanes_.resize(component.type->lanes.size());
        component.type->quantise(scratch[0], lanes_.data(), [](const schema::Leaf&) {});
    }
    component.track.bridge_to(tick, rested_until, frame, extrapolated ? lanes_.data() : nullptr);
    component.track.add(tick, lanes);
}

bool Presenter::end_at(entt::entity entity, Tick tick, Event::Kind event) {
    const auto found = shown_.find(entity);
    if (found == shown_.end() || found->second.predicted || found->second.components.empty()) {
        return false;
    }
    // A despawn comes with the last state, so there is nothing to carry the entity on to.
    found->second.frozen |= event == Event::Kind::despawned;
    wake(entity, found->second);
    pending_ends_.push_back({static_cast<double>(tick) + found->second.lag, entity, event});
    return true;
}

void Presenter::end_until(double view_tick) {
    std::erase_if(pending_ends_, [&](const PendingEnd& end) {
        if (end.tick <= view_tick && entities_->registry().valid(end.entity)) {
            lifecycle_->dismiss(end.entity, end.event);
        }
        return end.tick <= view_tick;
    });
}

bool Presenter::evaluate(entt::entity entity, const ShownEntity& shown, ShownComponent& component,
                         const FrameTiming& frame, std::byte* out) {
    const schema::Type& type = *component.type;
    const std::byte* object = entities_->column(type).find(entity);
    if (shown.predicted && entities_->registry().all_of<Despawning>(entity)) {
        return false;
    }
    const std::byte* visible = value_in(*component.presented, entity);
    if (object == nullptr && (component.predicted || component.steps.empty())) {
        return false;
    }
    // The members that are not sent outlast a component that is gone, but still drawn.
    if (const std::byte* source = object != nullptr ? object : visible) {
        type.value->assign(out, source);
    } else {
        type.value->assign(out, blanks_[type.index][0]);
    }
    if (component.predicted) {
        blender_.blend(component, object, out);
        return true;
    }
    if (component.is_written_here) {
        return object != nullptr;
    }
    if (component.steps.empty()) {
        return true;
    }
    // A new entity stays hidden until the view tick reaches its first state.
    const bool has_begun = shown.predicted || visible != nullptr ||
                           frame.view_tick >= component.steps.at(frame.view_tick).tick;
    return has_begun && interpolate(shown, component, frame.view_tick, frame.extrapolation, out);
}

bool Presenter::interpolate(const ShownEntity& shown, const ShownComponent& component,
                            double view_tick, const Extrapolation& limits, std::byte* out) {
    const schema::Type& type = *component.type;
    const StepTrack::Step& step = component.steps.at(view_tick);
    if (!step.present) {
        return false;
    }
    bool is_waiting = false;
    const auto resolve = [&](NetRef ref) {
        const entt::entity named = entities_->directory().resolve_drawn(ref);
        named_.push_back(named);
        is_waiting |= type.behaviour.waits && ref != NetRef{} && named == entt::null;
        return named;
    };
    for (std::size_t index = 0; index < step.parcels.size(); ++index) {
        // The component in the registry has the newest parcels, though its references may differ.
        const schema::Value& parcel = step.parcels[index];
        if (&step != &component.steps.newest() || !parcel.refs.empty() || type.behaviour.waits ||
            shown.predicted) {
            codec_.decode(component.once ? type.root : type.parcels[index], parcel, out, resolve);
        }
    }
    if (!component.track.empty()) {
        component.track.sample(view_tick, shown.frozen ? Extrapolation{} : limits, out,
                               scratch_[type.index][1]);
    }
    return !is_waiting;
}

bool Presenter::sample(entt::entity entity, const schema::Type& type, double view_tick,
                       std::byte* out) {
    const auto found = shown_.find(entity);
    if (found == shown_.end()) {
        return true;
    }
    const ShownEntity& shown = found->second;
    const auto component = std::ranges::find(shown.components, &type, &ShownComponent::type);
    if (component == shown.components.end() || component->predicted || component->is_written_here ||
        component->steps.empty()) {
        return true;
    }
    view_tick -= shown.lag;
    named_.clear();
    return view_tick >= component->steps.at(view_tick).tick &&
           interpolate(shown, *component, view_tick, frame_of(shown).extrapolation, out);
}

/// Draws a component that consists of its lanes, and is on its way between two received states.
/// Returns false for any other.
bool Presenter::glide(entt::entity entity, ShownComponent& component, double view_tick) {
    if (!component.is_all_lanes || component.predicted || component.source_changed ||
        component.is_written_here || !component.smoother.is_clear() ||
        !component.steps.is_constant() || component.track.empty() ||
        view_tick >= component.track.last_tick()) {
        return false;
    }
    std::byte* visible = value_in(*component.presented, entity);
    if (visible != nullptr) {
        component.track.sample(view_tick, {}, visible, scratch_[component.type->index][1]);
    }
    return visible != nullptr;
}

void Presenter::change_source(entt::entity entity, const ShownEntity& shown,
                              ShownComponent& component, std::byte* visible,
                              const std::byte* value) {
    const schema::Type& type = *component.type;
    const FrameTiming& frame = frame_of(shown);
    component.smoother.clear();
    // Prediction may start beyond a teleport that the view had yet to reach.
    if ((component.predicted && component.track.last_cut_tick() > frame.view_tick - elapsed_) ||
        !have_one_parent(type, visible, value)) {
        component.jump_frame = frames_;
        return;
    }
    if (!shown.eases) {
        component.smoother.correct(type, visible, value);
        return;
    }
    // The entity goes on as its received states do, or it would stand still for this frame.
    if (!component.track.empty() && !type.attachment) {
        const world::Objects& scratch = scratch_[type.index];
        component.track.sample(frame.view_tick, frame.extrapolation, scratch[2], scratch[1]);
        component.track.sample(frame.view_tick - elapsed_, frame.extrapolation, scratch[3],
                               scratch[1]);
        motion_.set(type, scratch[2], scratch[3]);
        motion_.apply(type, visible);
    }
    component.smoother.hand_over(type, visible, value,
                                 seconds_between(*entities_, entity, type, visible, value));
}

void Presenter::ease(entt::entity entity) {
    if (const auto found = shown_.find(entity); found != shown_.end()) {
        found->second.eases = true;
    }
}

bool Presenter::awaits_jump(entt::entity entity, double view_tick) const {
    const auto found = shown_.find(entity);
    return found != shown_.end() &&
           std::ranges::any_of(found->second.components, [&](const ShownComponent& component) {
               return component.track.last_cut_tick() > view_tick - found->second.lag;
           });
}

bool Presenter::has_jumped(entt::entity entity, const schema::Type& type) const {
    const auto found = shown_.find(entity);
    if (found == shown_.end()) {
        return false;
    }
    const ShownEntity& shown = found->second;
    const auto component = std::ranges::find(shown.components, &type, &ShownComponent::type);
    return component != shown.components.end() && component->jump_frame == frames_;
}

bool Presenter::draw(entt::entity entity, const ShownEntity& shown, ShownComponent& component) {
    const FrameTiming frame = frame_of(shown);
    const schema::Type& type = *component.type;
    std::byte* value = scratch_[type.index][0];
    const bool is_settled =
        component.track.is_settled(frame.view_tick, frame.extrapolation) &&
        (component.steps.empty() || component.steps.newest().tick <= frame.view_tick) &&
        SleepWatch::can_watch(type);
    if (!evaluate(entity, shown, component, frame, value)) {
        component.presented->remove(entity);
        component.smoother.clear();
        return is_settled;
    }
    std::byte* visible = value_in(*component.presented, entity);
    if (std::exchange(component.source_changed, false) && visible != nullptr) {
        change_source(entity, shown, component, visible, value);
    }
    component.smoother.draw(type, frame, value);
    const bool has_faded = component.smoother.is_clear();
    if (visible != nullptr) {
        type.value->assign(visible, value);
    } else {
        component.jump_frame = frames_;
        world::ensure(entities_->registry(), *component.presented, entity, value);
    }
    return is_settled && has_faded;
}

ENTANGLE_FLATTEN bool Presenter::present(entt::entity entity, ShownEntity& shown,
                                         double keep_from) {
    const double view_tick = frame_.view_tick - shown.lag;
    const double oldest = std::min(view_tick, keep_from - shown.lag);
    bool is_settled = !shown.predicted;
    named_.clear();
    for (ShownComponent& component : shown.components) {
        if (component.track.passes_cut(view_tick) && !component.predicted) [[unlikely]] {
            component.jump_frame = frames_;
            component.source_changed = false;
            component.smoother.clear();
        }
        component.track.forget_before(oldest);
        component.steps.forget_before(oldest);
        const bool is_gliding = !shown.predicted && glide(entity, component, view_tick);
        is_settled &= !is_gliding && draw(entity, shown, component);
    }
    shown.eases = false;
    return is_settled;
}

void Presenter::present(const FrameTiming& frame, double keep_from) {
    const double elapsed = frame.view_tick - frame_.view_tick;
    if (elapsed < 0 || frame.interpolates != frame_.interpolates ||
        frame.extrapolation.max_ticks != frame_.extrapolation.max_ticks) {
        for (auto [entity, shown] : shown_) {
            wake(entity, shown);
        }
    }
    frame_ = frame;
    elapsed_ = elapsed;
    ++frames_;
    // While all are awake, nothing needs watching.
    const bool is_watching = asleep_ > 0;
    if (is_watching) {
        watch_.take([&](entt::entity entity) { wake(entity); });
    }

    std::erase_if(awake_, [&](entt::entity entity) {
        const auto found = shown_.find(entity);
        if (found == shown_.end()) {
            return true;
        }
        prefetch_after(found);
        ShownEntity& shown = found->second;
        const double wanted = frame.interpolates ? shown.extra_interval : 0;
        const double slewing = std::min(elapsed, frame.view_tick - shown.slews_from);
        shown.lag = frame.interpolates ? protocol::lag_after(slewing, shown.lag, wanted) : 0;
        shown.awake = !present(entity, shown, keep_from) || shown.lag != wanted;
        if (!shown.awake) {
            watch_.set_named(entity, named_);
            ++asleep_;
        }
        return !shown.awake;
    });
    if (!is_watching && asleep_ > 0) {
        watch_.take([&](entt::entity entity) { wake(entity); });
    }
}

} // namespace entangle::client
