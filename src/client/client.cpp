#include "client/client_host.hpp"

namespace entangle {

using client::Mirror;
using client::Motion;
using detail::ClientHost;

ClientHost::ClientHost(entt::registry& registry, const Schema& schema, Transport& transport,
                       ClientSettings given)
    : settings{std::move(given)},
      entities{registry, schema, warnings},
      session{transport, schema, settings, *this} {}

/// The client's whole update.
void ClientHost::update(Time now, const Systems& systems) {
    entities.storage_check().run();
    const client::SafePoints::Hold hold{lifecycle.safe_points()};

    // 1. Receive. Each packet goes through `Receiver::take_packet` and into the registry.
    lifecycle.begin_update();
    lifecycle.safe_points().end_destroyed();
    session.update(now);
    crossing.update(now);
    replica.fill_in_references();
    if (session.state() == client::ClientSession::State::connected) {
        payloads.take_deliveries(now);
    }

    // 2. Advance the clocks: the view clock behind the server, and the input clock ahead of it.
    advance_view(now);

    if (timeline.running()) {
        const client::ClientTimeline::DueTicks due =
            timeline.advance_input(now, session.connection()->rate().loss(), entities.tick());
        if (due.jump_to) {
            inputs.jump(*due.jump_to, timeline.server_tick(), sight());
            rollback.jump_to(*due.jump_to);
        }

        inputs.take_written(sight(), max_input_bytes());

        // 3. Reconcile: compare the prediction with the server's state, and replay if it was wrong.
        if (due.count > 0) {
            choose_nearby();
        }
        rollback.reconcile(timeline, systems);

        // 4. Step the ticks that are due.
        for (std::int64_t count = 0; count < due.count; ++count) {
            inputs.sample(entities.tick() + 1, sight());
            ++statistics.ticks;
            simulation.advance(systems);
        }
        inputs.put_back_written();
        replica.fill_in_references();
        if (due.count > 0) {
            nearby.lapse_resting();
        }
        presenter.end_update();
    } else {
        // Local entities come and go even before there is a server to keep time with.
        lifecycle.begin_step(entities.tick());
        lifecycle.end_step();
        replica.fill_in_references();
    }

    // 5. Deliver the messages whose tick the view clock has reached.
    messages.deliver_until(timeline.view_tick());

    // 6. Send the inputs, the game's messages and an acknowledgement.
    if (session.state() == client::ClientSession::State::connected) {
        payloads.send(now);
    }
    crossing.send(now);

    // 7. Show the game what has happened.
    forget_destroyed();
    if (adaptation_ && adaptation_->losses().total() != losses_counted_) {
        warn_of_losses();
    }
    events.publish(now);
    simulation.free_spares(now);
    lifecycle.end_update();
    observers.notify(&world::Observer::update_ended, now);
}

void ClientHost::advance_view(Time now) {
    timeline.advance_view(now);
    presenter.end_until(timeline.view_tick());
    clear_dead_references();
}

void ClientHost::forget_destroyed() {
    replica.fill_in_references();
    if (lifecycle.safe_points().any_destroyed()) {
        clear_dead_references();
    }
}

void ClientHost::clear_dead_references() {
    lifecycle.safe_points().end_destroyed();
    lifecycle.safe_points().reset_any_destroyed();
    // The replica does not write to lingering or predicted entities, so cannot null these for them.
    for (const entt::entity entity : entities.registry().view<Despawning, SimulatedProxy>()) {
        lifecycle.clear_dead_references(entity);
    }
    for (const entt::entity entity : entities.registry().view<AutonomousProxy>()) {
        lifecycle.clear_dead_references(entity);
    }
}

protocol::Sight ClientHost::sight() const {
    protocol::Sight sight = timeline.sight();
    sight.predicted_tick = simulation.predicts_unowned() ? sight.predicted_tick : std::nullopt;
    return sight;
}

// What the session, the receiver and the replica report.

/// Drops all that came from any earlier server.
void ClientHost::joined(const protocol::Welcome& welcome) {
    observers.notify(&world::Observer::snapshot_ended);
    simulation.refuse_spawns();
    presenter.end_until(std::numeric_limits<double>::infinity());
    replica.stop();
    if (adaptation_ != session.adaptation()) {
        change_schema();
    }
    replica.start(welcome.cadence, adaptation_.get());
    id_ = welcome.token.client;
    timeline.start(welcome.cadence, welcome.max_rewind_ticks);
    inputs.start();
    rollback.start();
    simulation.external().clear();
    payloads.start();
    messages.start();
    crossing.start();

    events.add(Event::Kind::joined, id_);
}

void ClientHost::packet_arrived(protocol::SnapshotNumber snapshot,
                                const protocol::SnapshotHeader& header, Time now) {
    if (snapshot > timeline.newest_snapshot() && timeline.end_snapshot()) {
        observers.notify(&world::Observer::snapshot_ended);
    }
    timeline.packet_arrived(snapshot, header, now);
}

void ClientHost::change_schema() {
    adaptation_ = session.adaptation();
    entities.set_schema(adaptation_ ? Access::make<Schema>(adaptation_->adapted())
                                    : entities.own_schema());
    timeline = {entities.catalog(), settings, statistics, warnings};
    inputs.change_schema(adaptation_.get());
    simulation.change_schema();
    losses_told_.clear();
    if (adaptation_) {
        for (const std::string& guess : adaptation_->inbound().guesses()) {
            warnings.say(guess);
        }
        warn_of_losses();
    }
}

void ClientHost::warn_of_losses() {
    losses_counted_ = adaptation_->losses().total();
    if (adaptation_->losses().count_certain() == losses_told_.size()) {
        return;
    }
    std::vector<Loss> news = adaptation_->losses().certain();
    std::erase_if(news,
                  [&](const Loss& loss) { return !losses_told_.insert(loss.message).second; });
    warnings.say(mapping::summarise(news) + "; see Client::losses");
}

void ClientHost::mirror_reshaped(Mirror& mirror, Motion motion) {
    const bool predicted = settings.smoothing.prediction && mirror.layout->predicted &&
                           mirror.role() == Role::autonomous && mirror.in_view();
    // A former owner's input is blanked now, before the replica writes the shared one.
    if (!mirror.owned && inputs.drives(mirror.entity)) {
        inputs.drop_lost_streams();
    }
    simulation.set_predicted(mirror, predicted, motion);
    presenter.show(mirror.entity, *mirror.layout, predicted, mirror.owned, motion);
}

void ClientHost::apply_role(entt::entity entity) {
    if (Mirror* mirror = replica.find(entity)) {
        entities.set_role(entity, mirror->role());
        mirror_reshaped(*mirror, Motion::continuous);
    }
}

void ClientHost::choose_nearby() {
    for (const entt::entity entity : nearby.choose(timeline.view_tick())) {
        apply_role(entity);
        presenter.ease(entity);
        lifecycle.safe_points().end_destroyed();
    }
}

// The game may call these two from a listener, while it is destroying an entity that they would
// change. They then wait for the next update.

void ClientHost::choose_role(entt::entity entity) {
    lifecycle.safe_points().when_safe(entities.is_copy_in_destroy(entity),
                                      [this, entity] { apply_role(entity); });
}

void ClientHost::switch_prediction() {
    const auto is_affected = [](const Mirror& mirror) {
        return mirror.in_view() && mirror.role() == Role::autonomous;
    };
    const auto is_ending = [&](const auto& each) {
        return entities.is_copy_in_destroy(each.entity);
    };
    const bool waits = std::ranges::any_of(simulation.predicted(), is_ending) ||
                       std::ranges::any_of(replica.mirrors(), [&](const Mirror& mirror) {
                           return is_affected(mirror) && is_ending(mirror);
                       });
    lifecycle.safe_points().when_safe(waits, [this, is_affected] {
        simulation.refuse_spawns();
        for (Mirror& mirror : replica.mirrors()) {
            if (is_affected(mirror)) {
                mirror_reshaped(mirror, Motion::continuous);
            }
        }
    });
}

void ClientHost::state_received(const Mirror& mirror, protocol::SnapshotNumber snapshot,
                                const wire::Lane* lanes) {
    ENTANGLE_ASSERT(snapshot <= timeline.newest_snapshot(),
                    "the timeline hears of a packet before the replica applies it");
    rollback.state_received(mirror, snapshot);
    const double tick =
        mirror.last_tick ? static_cast<double>(*mirror.last_tick) : timeline.tick_of(snapshot);
    presenter.add_state(mirror, tick, std::min(timeline.rested_until(snapshot), tick - 1), lanes,
                        snapshot == mirror.snapshot, timeline.cadence());
}

// The rest passes `Client`'s calls on to the parts. `explain` is in diagnostics/.

Client::Client(entt::registry& registry, const Schema& schema, Transport& transport,
               ClientSettings settings)
    : host_{std::make_unique<ClientHost>(registry, schema, transport, std::move(settings))} {
    bind(host_->entities, host_->lifecycle);
    host_->simulation.bind(*this, nullptr);
}

Client::~Client() {
    disconnect();
}

void Client::update_erased(Time now, detail::Systems systems) {
    host_->update(now, systems);
}

void Client::present(Time now) {
    host_->entities.storage_check().run();
    const client::SafePoints::Hold hold{host_->lifecycle.safe_points()};
    if (host_->timeline.newest_snapshot() != 0) {
        host_->advance_view(now);
        client::FrameTiming frame = host_->timeline.begin_frame(now, tick());
        if (const schema::TimeScale* scale = host_->entities.time_scale()) {
            frame.extrapolation.slowed_after = scale->slowed_after(frame.view_tick);
        }
        const Tick reconciled = host_->timeline.cadence().tick_of(host_->rollback.reconciled());
        const auto newest = static_cast<double>(server_tick());
        host_->presenter.present(
            frame, std::min(newest, host_->simulation.oldest_rewind(reconciled).value_or(newest)));
        host_->attacher.present(frame);
        host_->timeline.end_frame(frame);
        host_->forget_destroyed();
    }
}

std::span<const Event> Client::events() const {
    return host_->events.published();
}

ClientState Client::state() const {
    return host_->session.client_state();
}

const Error& Client::disconnect_reason() const {
    return host_->session.reason();
}

ClientId Client::id() const {
    return host_->id();
}

float Client::progress() const {
    return host_->session.progress();
}

void Client::disconnect(std::string reason) {
    host_->session.close({Cause::closed, std::move(reason)});
    host_->crossing.update(host_->session.now());
}

void Client::disconnect(std::string reason, Duration patience) {
    host_->session.drain({Cause::closed, std::move(reason)}, patience);
}

void Client::set_ticket(std::vector<std::byte> ticket) {
    host_->settings.ticket = std::move(ticket);
}

Result<> Client::send_erased(detail::AnyValue message) {
    return host_->messages.send(message);
}

Result<> Client::set_input_erased(entt::entity entity, detail::AnyValue input) {
    return host_->inputs.set(entity, input, host_->sight(), host_->max_input_bytes());
}

Result<> Client::predict(entt::entity entity, bool enabled) {
    host_->entities.storage_check().run();
    Mirror* mirror = host_->replica.find(entity);
    if (mirror == nullptr) {
        return Error{Cause::unknown_entity,
                     "only an entity that the server has sent can be predicted"};
    }
    if (host_->lifecycle.busy()) {
        return Error{Cause::not_permitted,
                     "prediction cannot be switched inside a step or a spawn"};
    }
    if (enabled && !mirror->layout->predicted) {
        return Error{Cause::not_permitted,
                     mirror->layout->archetype->name + " has no predicted component"};
    }
    if (const schema::Archetype& archetype = *mirror->layout->archetype;
        enabled && !archetype.settings.predictable && mirror->meta.owner == ClientId::none) {
        host_->warnings.once(&archetype, &archetype.settings, [&] {
            return archetype.name +
                   " is predicted with Client::predict, but the server does not round it, so it "
                   "will keep rolling back; set ArchetypeSettings::predictable";
        });
    }
    mirror->prediction_requested = enabled;
    host_->choose_role(entity);
    return {};
}

void Client::set_smoothing(const SmoothingSettings& smoothing) {
    host_->entities.storage_check().run();
    if (std::exchange(host_->settings.smoothing, smoothing).prediction == smoothing.prediction) {
        return;
    }
    host_->switch_prediction();
}

bool Client::read_confirmed(entt::entity entity, entt::id_type type, void* value) const {
    return host_->replica.read(entity, type, value);
}

std::optional<Tick> Client::confirmed_tick(entt::entity entity) const {
    const Mirror* mirror = host_->replica.find(entity);
    return mirror != nullptr ? std::optional{host_->timeline.cadence().tick_of(mirror->snapshot)}
                             : std::nullopt;
}

Tick Client::server_tick() const {
    return host_->timeline.server_tick();
}

double Client::view_tick() const {
    return host_->timeline.presented_tick();
}

double Client::view_tick_of(entt::entity entity) const {
    return view_tick() - host_->presenter.lag_of(entity);
}

std::vector<Loss> Client::losses() const {
    const auto& adaptation = host_->session.adaptation();
    return adaptation ? adaptation->losses().certain() : std::vector<Loss>{};
}

ClientStatistics Client::statistics() const {
    const auto& connection = host_->session.connection();
    return {connection ? connection->statistics() : ConnectionStatistics{}, host_->statistics};
}

} // namespace entangle
