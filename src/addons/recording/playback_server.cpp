#include "addons/recording/playback_server.hpp"

#include "server/sessions/outcomes.hpp"

namespace entangle::recording {
namespace {

/// The client's id comes after this one, where no recorded owner's will be.
constexpr ClientId last_player{0xFFFF'0000};
/// Up to this many missed snapshots in a row are missed again, for the client to glide over.
constexpr std::int64_t max_silence = 8;

ServerSettings playback_settings(const Reader& reader, const Transport& transport, Tick start) {
    constexpr Duration never = std::chrono::hours{24 * 365};
    constexpr std::size_t plenty = std::size_t{1} << 28U;
    ServerSettings settings;
    settings.ticks_per_send = reader.ticks_per_snapshot();
    // Half of the packets that may be unacknowledged.
    settings.budget = 2000 * transport.max_datagram();
    settings.join_timeout = settings.timeout = never;
    settings.start_tick = start;
    settings.on_warning = {};
    settings.allows_schema = [](std::uint64_t /*hash*/) { return true; };
    settings.interest.max_entries = plenty;
    settings.limits.max_message_bytes = settings.limits.max_queued_bytes = plenty;
    settings.limits.max_datagrams_per_second = settings.limits.max_messages_per_second = plenty;
    return server::within_range(std::move(settings));
}

} // namespace

PlaybackServer::PlaybackServer(Reader& reader, Transport& transport, Tick first, Tick messages_from)
    : reader_{&reader},
      transport_{&transport},
      tick_{first - std::int64_t{reader.ticks_per_snapshot()}},
      messages_from_{messages_from},
      settings_{playback_settings(reader, transport, tick_)},
      sessions_{transport, reader.catalog(), settings_, history_.cadence(), events_,
                *this,     last_player} {
    reader.seek(first);
    for (const auto& [id, entity] : reader.entities()) {
        changed_.push_back(entity.ref);
    }
}

PlaybackServer::~PlaybackServer() {
    sessions_.stop({Cause::server_stopped, "the server has stopped"});
    sessions_.close_all();
}

bool PlaybackServer::listen() {
    sessions_.update(now_, history_.cadence().tick_of(history_.newest()));
    events_.publish(now());
    return std::ranges::any_of(sessions_.all(), &server::Session::answered);
}

/// There is no game to hear the client's inputs and messages.
Result<> PlaybackServer::accepted(server::Session& session, protocol::InputPacket& /*inputs*/) {
    while (!session.connection.inbox().deliveries().empty()) {
        session.connection.inbox().pop_delivery();
    }
    return {};
}

void PlaybackServer::play(bool insist) {
    const std::int64_t step = reader_->ticks_per_snapshot();
    tick_ = tick_ + step;
    now_ = Time{rate_.span_of((history_.newest() + 1) * step - 1)};
    listen();
    const std::optional<Tick> upcoming = reader_->upcoming();
    const bool silent = !insist && upcoming > tick_ && *upcoming - tick_ <= max_silence * step;

    write_snapshot();
    scopes_.update();
    announce_intervals();
    sender_.begin();
    for (server::Session* session : sessions_.all()) {
        for (const protocol::EncodedMessage& message : messages_) {
            sender_.send(session, message);
        }
    }
    messages_.clear();
    sender_.end();
    for (server::Session* session : sessions_.all()) {
        server::take_outcomes(*session, scopes_);
        if (session->is_reachable() && !silent) {
            writer_.write(*session, session->budget, now_);
        }
    }
    writer_.flush(*transport_);
    transport_->flush();
}

void PlaybackServer::skip_outage() {
    const std::int64_t kept = (max_silence + 1) * reader_->ticks_per_snapshot();
    tick_ = std::max(tick_, reader_->upcoming().value_or(tick_) - kept);
}

void PlaybackServer::write_snapshot() {
    history_.begin_snapshot();
    scopes_.ended().release(history_);
    for (const NetRef ref : std::exchange(leaving_, {})) {
        remove(scopes_.index_of(ref));
    }
    if (reader_->upcoming() == tick_) {
        reader_->read(*this);
    }
    scopes_.ended().add({});
    for (const NetRef ref : changed_) {
        if (const auto found = reader_->entities().find(ref.id);
            found != reader_->entities().end() && found->second.ref == ref) {
            write_entity(found->second);
        }
    }
    for (const NetRef ref : std::exchange(teleported_, {})) {
        if (const server::EntityIndex index = scopes_.index_of(ref); index != server::none) {
            history_.teleport(index);
        }
    }
    changed_.swap(added_frozen_);
    added_frozen_.clear();
    for (const auto& [ref, paced] : paced_) {
        if (const server::EntityIndex index = scopes_.index_of(ref);
            index != server::none && history_.newest() < paced.written + paced.interval) {
            history_.keep_moving(index);
        }
    }
    history_.end_snapshot();
}

void PlaybackServer::announce_intervals() {
    for (auto entry = paced_.begin(); entry != paced_.end();) {
        const server::EntityIndex index = scopes_.index_of(entry->first);
        if (index != server::none) {
            for (const auto [viewer, slot] : scopes_.interest().watchers(index)) {
                scopes_[viewer].announce_interval(slot, entry->second.interval, history_.newest());
            }
        }
        entry =
            index == server::none || entry->second.interval == 1 ? paced_.erase(entry) : entry + 1;
    }
}

void PlaybackServer::changed(const Change& change) {
    const NetRef ref = change.entity->ref;
    const server::EntityIndex index = history_.index_of(directory_.find(ref.id).entity);
    if (change.record == Record::spawn || change.record == Record::update) {
        changed_.push_back(ref);
    }
    if (index == server::none) {
        return;
    }
    if (change.record == Record::leave) {
        // Hidden first, so that the client is told that it left and not that it despawned.
        scopes_.interest().book().set_rules(index, {.owner_only = true});
        leaving_.push_back(ref);
    } else if (change.record == Record::despawn) {
        end(index, *change.entity);
    } else if (change.record == Record::spawn) {
        // A spawn in place of an entity that has only just left.
        remove(index);
    } else if (change.teleported) {
        teleported_.push_back(ref);
    }
}

void PlaybackServer::sent(const Message& message) {
    if (tick_ >= messages_from_) {
        messages_.push_back({message.type, message.tick});
        from_words(message.type->root, message.words, messages_.back().value);
    }
}

void PlaybackServer::forget(server::EntityIndex index) {
    sender_.last_watchers().note(index);
    directory_.remove(history_.info(index).ref.id);
    registry_.destroy(history_.info(index).entity);
}

void PlaybackServer::remove(server::EntityIndex index) {
    if (index != server::none) {
        forget(index);
        scopes_.remove_entity(index);
        history_.remove(index);
    }
}

/// The snapshot may also have updated the entity, to its last state.
void PlaybackServer::end(server::EntityIndex index, const Entity& recorded) {
    write_entity(recorded);
    forget(index);
    history_.end(index, history_.cadence().tick_of(history_.newest()));
}

void PlaybackServer::write_entity(const Entity& recorded) {
    selection_.clear();
    for (std::uint32_t listing = 0; listing < recorded.values.size(); ++listing) {
        if (!recorded.values[listing].empty()) {
            selection_.push_back(listing);
        }
    }
    const schema::Layout& layout = history_.layout_of(*recorded.archetype, selection_);
    server::EntityIndex index = scopes_.index_of(recorded.ref);
    if (index == server::none) {
        index = history_.add(registry_.create(), recorded.ref, layout);
        directory_.add(recorded.ref, history_.info(index).entity);
        scopes_.interest().add(index);
    }
    history_.set_layout(index, layout);

    lanes_.resize(layout.lanes.size());
    parcels_.resize(std::max(parcels_.size(), layout.parcels.size()));
    for (const std::uint32_t listing : selection_) {
        const schema::Type& type =
            history_.catalog().components[recorded.archetype->listings[listing].component];
        from_words(*layout.find(type), recorded.values[listing], lanes_.data(), parcels_.data());
    }
    history_.write_lanes(index, 0, layout.lanes, lanes_.data(), server::Concern::all);
    for (std::uint32_t place = 0; place < layout.parcels.size(); ++place) {
        history_.write_parcel(index, place, parcels_[place], server::Concern::all);
    }
    history_.set_owner(index, recorded.owner);
    if (recorded.interval > 1 || paced_.contains(recorded.ref)) {
        paced_[recorded.ref] = {recorded.interval, history_.newest()};
    }

    // A client can keep an entity frozen only after it has seen it, so a new one is hidden later.
    const bool is_new = history_.info(index).added == history_.newest();
    scopes_.interest().book().set_rules(index, {.owner_only = recorded.frozen && !is_new});
    if (recorded.frozen && is_new) {
        added_frozen_.push_back(recorded.ref);
    }
}

} // namespace entangle::recording
