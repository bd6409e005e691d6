#include "oracle/play/timeline_check.hpp"

#include <numbers>

namespace sim {
namespace {

/// By then a correction across the whole world has faded to less than a step of the wire.
constexpr std::chrono::milliseconds fading_time{1400};

constexpr std::array timed_parts{part_of<Position>, part_of<Pose>, part_of<Badge>,
                                 part_of<entangle::Parent>};

Tick floor_of(double view_tick) {
    return Tick{static_cast<std::int64_t>(std::floor(view_tick))};
}

bool has_interpolated(const State& state) {
    return std::ranges::any_of(interpolated_parts,
                               [&](std::size_t part) { return state[part].present; });
}

} // namespace

void TimelineCheck::follow_send() {
    const auto session = context_.harness.server.statistics(context_.client.id());
    if (!session) {
        return;
    }
    // A send that has all but used up its budget may have left out a removal. One that has used
    // most may hold part of the transfer of an entity that has ended.
    constexpr std::size_t room = 32;
    const entangle::ConnectionStatistics& connection = session->connection;
    const std::uint64_t bytes =
        connection.bytes_sent - std::exchange(bytes_sent_, connection.bytes_sent);
    // A late update sends only its last snapshot.
    const Tick sent = context_.plan.last_send(context_.harness.server.tick());
    const bool has_skipped =
        sent > std::exchange(last_sent_, sent) + context_.plan.ticks_per_send();
    if (has_skipped || session->waiting_entities > 0 || bytes + room > connection.budget ||
        bytes * 10 >= connection.budget * 7 || has_transfer()) {
        note_gap();
    }
}

void TimelineCheck::follow_link(bool on_schedule) {
    if (!on_schedule || !context_.harness.server.statistics(context_.client.id()) ||
        !context_.conditions.is_settled(context_.harness.now()) ||
        context_.client.state() != entangle::ClientState::playing) {
        note_gap();
    }
}

void TimelineCheck::note_gap() {
    // After a round trip what was left out has come, and then an extrapolation has to turn back.
    const Duration wait =
        context_.conditions.round_trip() + 2 * context_.plan.client.smoothing.max_extrapolation;
    whole_after_ =
        std::max(whole_after_, context_.harness.server.tick() + context_.plan.ticks_in(wait));
}

bool TimelineCheck::has_transfer() const {
    const entangle::Server& server = context_.harness.server;
    return std::ranges::any_of(context_.history.latest().entries, [&](const Entry& entry) {
        if (!context_.history.latest().may_see(session_, entry.ref)) {
            return false;
        }
        const auto why = server.explain(session_, server.resolve(entry.ref));
        return why && why->reason == entangle::Reason::in_transfer;
    });
}

void TimelineCheck::note_predicted(entt::entity copy) {
    Copy& noted = copies_[copy];
    noted = {.blended_at = context_.harness.now() + fading_time,
             .blended_tick = context_.client.tick() + 1};
}

void TimelineCheck::forget() {
    for (auto& [entity, copy] : copies_) {
        copy.matched.reset();
    }
}

void TimelineCheck::follow_view() {
    const entangle::Client& client = context_.client;
    const double before = std::exchange(view_, client.view_tick());
    if (std::exchange(session_, client.id()) != client.id()) {
        copies_.clear();
        highest_view_ = view_;
    }
    highest_view_ = std::max(highest_view_, view_);
    if (view_ < before) {
        for (auto& [entity, copy] : copies_) {
            copy.earliest.reset();
        }
    }
    if (view_ < before || view_ > static_cast<double>(client.server_tick())) {
        whole_after_ = std::max(whole_after_, floor_of(highest_view_));
    }
}

void TimelineCheck::check_frame() {
    const entangle::Client& client = context_.client;
    const entt::registry& registry = client.registry();
    follow_view();
    sightings_.clear();
    std::erase_if(copies_, [&](const auto& entry) { return !registry.valid(entry.first); });
    for (const entangle::Event& event : client.events()) {
        // The client may have owned the entity between two frames.
        if ((event.kind == entangle::Event::Kind::owner_changed && event.client == session_) ||
            event.kind == entangle::Event::Kind::spawn_confirmed) {
            note_predicted(event.entity);
        }
    }
    for (const entt::entity entity : registry.view<entangle::Identity>()) {
        if (const NetRef ref = identity_of(registry, entity)) {
            check_copy(entity, ref);
        }
    }
    context_.findings.count("drawn states checked", std::exchange(drawn_count_, 0));
    context_.findings.count("drawn states checked exactly", std::exchange(exact_count_, 0));
}

void TimelineCheck::check_copy(entt::entity entity, NetRef ref) {
    const Time now = context_.harness.now();
    Copy& copy = copies_[entity];
    if (context_.client.registry().all_of<entangle::AutonomousProxy>(entity)) {
        const Time since = copy.predicted_since.value_or(now);
        note_predicted(entity);
        copy.predicted_since = since;
        sight_predicted(entity, ref, copy);
        return;
    }
    copy.predicted_since.reset();
    if (now < copy.blended_at || floor_of(view_) < copy.blended_tick) {
        return;
    }
    read_drawn(context_.client, entity, drawn_);
    check_not_early(copy, ref, context_.client.registry().all_of<entangle::OutOfView>(entity));

    const std::int64_t stride = context_.plan.ticks_per_send();
    const Tick first = context_.plan.last_send(floor_of(view_));
    // One that is sent less often is drawn between other states.
    const entangle::ArchetypeId archetype =
        context_.client.registry().get<entangle::Identity>(entity).archetype;
    if (context_.plan.extra_wait(archetype) > 0 || first <= whole_after_ ||
        first + stride > context_.client.server_tick()) {
        return;
    }
    const auto from = context_.history.at(first);
    const auto to = context_.history.at(first + stride);
    if (from && to) {
        const double fraction = (view_ - static_cast<double>(first)) / static_cast<double>(stride);
        check_exact(entity, ref, {*from, *to, fraction});
    }
}

/// A ball that nothing has disturbed for long is drawn where the server will have it.
void TimelineCheck::sight_predicted(entt::entity entity, NetRef ref, const Copy& copy) {
    const entangle::Client& client = context_.client;
    const Time now = context_.harness.now();
    const Duration quiet = fading_time + context_.conditions.round_trip();
    const Position* drawn = client.shown<Position>(entity);
    const Motion* motion = client.registry().try_get<Motion>(entity);
    if (client.owner_of(entity) == session_ ||
        !context_.plan.is_predictable(session_, client.owner_of(entity)) || drawn == nullptr ||
        motion == nullptr || now < *copy.predicted_since + quiet ||
        !context_.conditions.has_recovered(now)) {
        return;
    }
    const Tick latest = context_.history.latest().tick;
    const Tick first = latest - context_.plan.ticks_in(quiet);
    if (first > whole_after_ && context_.history.always_seen(session_, ref, first, latest) &&
        !context_.history.any(first, latest, [&](const TickState& tick_state) {
            return tick_state.find(ref)->disturbed || tick_state.find(ref)->teleported;
        })) {
        const float speed =
            glm::length(motion->velocity) / static_cast<float>(context_.plan.tick_rate);
        sightings_.push_back({ref, entity, drawn->value, view_, speed, true});
    }
}

/// The script may have written to the entity between its last tick and its end.
bool TimelineCheck::may_show_last_state(NetRef ref, Tick view) const {
    return context_.history.last_with(ref, std::min(view + 1, context_.history.latest().tick)) ==
           nullptr;
}

/// An entity that leaves view and comes back has two copies for a while.
bool TimelineCheck::has_twin(entt::entity copy, NetRef ref) const {
    const entt::registry& registry = context_.client.registry();
    return std::ranges::any_of(registry.view<entangle::Identity>(), [&](entt::entity other) {
        return other != copy && identity_of(registry, other) == ref;
    });
}

bool TimelineCheck::is_drawn() const {
    return has_interpolated(drawn_);
}

/// All that cannot be blended must be of one tick, which is neither after the view tick nor before
/// what has been drawn already.
void TimelineCheck::check_not_early(Copy& copy, NetRef ref, bool is_frozen) {
    if (std::exchange(copy.was_frozen, is_frozen)) {
        copy.returned_by = context_.client.server_tick();
    }
    // A frozen copy may be older than the history, until the view reaches its return.
    if (!copy.matched && (!is_drawn() || is_frozen || floor_of(view_) < copy.returned_by)) {
        return;
    }
    ++drawn_count_;
    if (copy.matched && agrees(*copy.matched, ref)) {
        return;
    }
    const History& history = context_.history;
    const Tick last = std::min(floor_of(highest_view_), history.latest().tick);
    const Tick first = is_drawn() ? history.first_with(ref) : history.oldest();
    for (Tick tick = std::max(copy.earliest.value_or(first), first); tick <= last; tick += 1) {
        if (auto tick_state = history.at(tick); agrees(*tick_state, ref)) {
            copy.earliest = tick;
            copy.matched = std::move(tick_state);
            return;
        }
    }
    if (last < history.oldest() || may_show_last_state(ref, last)) {
        return;
    }
    const Entry* entry = history.at(last) ? history.at(last)->find(ref) : nullptr;
    const bool is_early = history.any(last + 1, history.latest().tick,
                                      [&](const TickState& later) { return agrees(later, ref); });
    reject(ref, fmt::format("is drawn {}. {}",
                            is_early ? "in a state that is yet to come"
                                     : "in no state that it had, or in an older one than before",
                            entry != nullptr ? step_mismatch(*entry) : "It is not there"));
}

bool TimelineCheck::agrees(const TickState& tick_state, NetRef ref) const {
    if (!is_drawn() && !tick_state.must_see(session_, ref)) {
        return true;
    }
    return tick_state.may_see(session_, ref) && step_mismatch(*tick_state.find(ref)).empty();
}

/// Compares what changes in steps: which components there are, their references, the badge, and a
/// mover's height. A reference may be null.
std::string TimelineCheck::step_mismatch(const Entry& entry) const {
    const State& actual = *entry.state;
    for (const std::size_t part : timed_parts) {
        if (part == part_of<entangle::Parent> && !is_drawn()) {
            continue;
        }
        const Value& drawn = drawn_[part];
        if (drawn.present != actual[part].present) {
            return std::string{part_name(part)} + (drawn.present ? " is drawn" : " is not drawn");
        }
        if (!drawn.references.empty() && !drawn.references[0].is_null &&
            (!drawn.references[0].target ||
             drawn.references[0].target != actual[part].references[0].target)) {
            return fmt::format("{} names {}, not {}", part_name(part),
                               name(drawn.references[0].target),
                               name(actual[part].references[0].target));
        }
    }
    if (entry.archetype == Kind::mover && is_drawn() &&
        std::abs(place_in(drawn_).y - place_in(actual).y) > position_step) {
        return fmt::format("its height is {}, not {}", place_in(drawn_).y, place_in(actual).y);
    }
    return number_mismatch(actual[part_of<Badge>], drawn_[part_of<Badge>]);
}

void TimelineCheck::check_exact(entt::entity entity, NetRef ref, const Interval& interval) {
    const History& history = context_.history;
    const Tick first = interval.from.tick;
    const Entry* from = interval.from.find(ref);
    if (!interval.from.may_see(session_, ref)) {
        if (is_drawn() &&
            context_.client.registry().get<entangle::Identity>(entity).archetype != Kind::statue) {
            reject(ref, "is still drawn, though it is gone or hidden");
        }
        return;
    }
    const Tick last = history.last_with(ref, first)->tick;
    if (!history.always_seen(session_, ref, first, last) ||
        may_show_last_state(ref, floor_of(view_)) || (!is_drawn() && has_twin(entity, ref))) {
        return;
    }
    ++exact_count_;
    const Entry* to = interval.to.find(ref);
    const bool jumps =
        history.any(first + 1, std::min(interval.to.tick, last),
                    [&](const TickState& tick_state) { return tick_state.find(ref)->teleported; });
    std::string wrong = step_mismatch(*from);
    wrong = wrong.empty() ? null_reference(*from, first) : wrong;
    if (wrong.empty() && to != nullptr) {
        wrong = blend_mismatch(*from, jumps ? *from : *to, interval.fraction);
    }
    if (!wrong.empty()) {
        reject(ref, "is not drawn as it was, though every snapshot was there. " + wrong);
        return;
    }
    // The server learns the view tick to 1/64, which must not take it to another interval.
    const auto stride = static_cast<double>(interval.to.tick - first);
    if (to != nullptr && drawn_[part_of<Position>].present &&
        (*to->state)[part_of<Position>].present &&
        std::min(interval.fraction, 1 - interval.fraction) * stride > 1.0 / 32) {
        const float moved = jumps ? 0 : glm::distance(place_in(*from->state), place_in(*to->state));
        sightings_.push_back(
            {ref, entity, place_in(drawn_), view_, moved / static_cast<float>(stride)});
    }
}

std::string TimelineCheck::blend_mismatch(const Entry& from, const Entry& to,
                                          double fraction) const {
    for (const std::size_t part : {part_of<Position>, part_of<Pose>}) {
        const std::vector<Number>& starts = (*from.state)[part].numbers;
        const std::vector<Number>& ends = (*to.state)[part].numbers;
        const auto is_rotation = [](const Number& each) {
            return std::string_view{each.field} == "rotation";
        };
        const bool turns =
            !std::ranges::equal(starts, ends, [&](const Number& one, const Number& other) {
                return !is_rotation(one) || one == other;
            });
        for (std::size_t index = 0; index < std::min(starts.size(), ends.size()); ++index) {
            const Number& start = starts[index];
            const auto wrapped = [&](double value) {
                return start.is_angle ? std::remainder(value, 2 * std::numbers::pi) : value;
            };
            const double change = wrapped(ends[index].value - start.value);
            // Near half a turn, rounding decides which way is the short one.
            if ((turns && is_rotation(start)) || (start.is_angle && std::abs(change) > 3.1)) {
                continue;
            }
            const double wanted = start.value + change * fraction;
            const double drawn = drawn_[part].numbers[index].value;
            if (std::abs(wrapped(drawn - wanted)) > 0.52 * start.step + 1e-3 * std::abs(change)) {
                return fmt::format("{}.{} is {}, not {} on the way from {} to {}", part_name(part),
                                   start.field, drawn, wanted, start.value, ends[index].value);
            }
        }
    }
    return {};
}

/// Describes a reference that is null, though its target was in view and is being drawn.
std::string TimelineCheck::null_reference(const Entry& entry, Tick tick) const {
    const entt::registry& registry = context_.client.registry();
    for (const std::size_t part : {part_of<Badge>, part_of<entangle::Parent>}) {
        if (!is_drawn() || !drawn_[part].present || !drawn_[part].references[0].is_null) {
            continue;
        }
        const NetRef target = (*entry.state)[part].references[0].target;
        const TickState* last = target ? context_.history.last_with(target, tick) : nullptr;
        if (last == nullptr || !context_.history.always_seen(session_, target, tick, last->tick)) {
            continue;
        }
        for (const entt::entity copy : registry.view<entangle::Presented<Position>>()) {
            if (identity_of(registry, copy) == target) {
                return fmt::format("{} is null, though {} is drawn", part_name(part), name(target));
            }
        }
    }
    return {};
}

void TimelineCheck::reject(NetRef ref, const std::string& what) const {
    if (!context_.findings.is_broken(promise::timeline)) {
        context_.findings.add(promise::timeline, "client {}: at view tick {:.3f}, entity {} {}\n{}",
                              number(session_), view_, name(ref), what,
                              context_.history.describe_changes(session_, ref));
    }
}

} // namespace sim
