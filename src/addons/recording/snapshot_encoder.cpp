#include "addons/recording/snapshot_encoder.hpp"

#include "base/assert.hpp"

namespace entangle::recording {
namespace {

void put_words(Buffer& out, const Words& words) {
    put_number(out, words.size());
    for (const Word word : words) {
        put_change(out, Word{0}, word);
    }
}

std::uint64_t flag_if(bool condition, std::uint64_t flag) {
    return condition ? flag : 0;
}

} // namespace

void SnapshotEncoder::put_head(Record record, std::uint64_t flags, const Entity& entity) {
    const auto id = to_number(entity.ref.id);
    put_number(records_,
               static_cast<std::uint64_t>(record) | flags | flag_if(entity.frozen, frozen_flag));
    put_change(records_, std::exchange(previous_id_, id), id);
    if (record == Record::spawn) {
        put_number(records_, to_number(entity.ref.epoch));
        put_number(records_, entity.archetype->index);
    }
    if ((flags & owner_flag) != 0) {
        put_number(records_, static_cast<std::uint32_t>(entity.owner));
    }
    if ((flags & interval_flag) != 0) {
        put_number(records_, entity.interval - 1U);
    }
}

void SnapshotEncoder::put_component(std::size_t listing, const Words& before, const Words& after) {
    Form form = after.size() == before.size() ? Form::changes : Form::whole;
    form = after.empty() ? Form::removed : form;
    put_number(records_, listing << form_bits | static_cast<std::uint64_t>(form));
    if (form == Form::whole) {
        put_words(records_, after);
        return;
    }
    for (std::size_t index = 0; index < after.size(); ++index) {
        put_change(records_, before[index], after[index]);
    }
}

void SnapshotEncoder::put_changes(Record record, Known& known, const EntityState& state) {
    Entity& entity = known.entity;
    const protocol::EntityMeta& meta = *state.meta;
    const std::uint64_t flags =
        flag_if(std::exchange(entity.owner, meta.owner) != meta.owner, owner_flag) |
        flag_if(std::exchange(known.teleports, meta.teleports) != meta.teleports, teleport_flag) |
        flag_if(std::exchange(entity.interval, state.interval) != state.interval, interval_flag);
    const bool thawed_or_froze = std::exchange(entity.frozen, state.frozen) != state.frozen;
    const std::size_t start = records_.size();
    const std::uint64_t id_before = previous_id_;
    put_head(record, flags, entity);
    const std::size_t head_end = records_.size();

    for (std::size_t listing = 0; listing < entity.values.size(); ++listing) {
        Words& value = entity.values[listing];
        const schema::Layout::Part* part =
            state.layout->find(catalog_->components[entity.archetype->listings[listing].component]);
        if (part == nullptr) {
            words_.clear();
        } else if (part->once && !value.empty() && source_ == Source::server) {
            // The history has the newest value, for late joiners, but a client keeps the first.
            continue;
        } else {
            to_words(*part, state.row, state.parcels, words_);
        }
        if (words_ != value) {
            put_component(listing, value, words_);
            value = words_;
        }
    }
    // An update that turned out to change nothing is taken back.
    if (record == Record::update && flags == 0 && !thawed_or_froze && records_.size() == head_end) {
        records_.resize(start);
        previous_id_ = id_before;
    } else {
        put_number(records_, static_cast<std::uint64_t>(Form::end));
    }
}

void SnapshotEncoder::see(const EntityState& state) {
    Known& known = known_[state.ref.id];
    const schema::Archetype* archetype = state.layout->archetype;
    if (known.entity.ref != state.ref || known.entity.archetype != archetype) {
        if (known.entity.ref) {
            put_head(Record::despawn, 0, known.entity);
        }
        known = {{state.ref, archetype}, state.meta->teleports};
        known.entity.values.resize(archetype->listings.size());
        put_changes(Record::spawn, known, state);
    } else if (known.version != state.version || known.entity.frozen != state.frozen) {
        put_changes(Record::update, known, state);
    }
    known.version = state.version;
    known.seen = snapshots_;
}

void SnapshotEncoder::see_last(const EntityState& state) {
    if (const auto found = known_.find(state.ref.id); found != known_.end() &&
                                                      found->second.entity.ref == state.ref &&
                                                      found->second.version != state.version) {
        put_changes(Record::update, found->second, state);
    }
}

void SnapshotEncoder::add_message(const protocol::EncodedMessage& message, ClientId to) {
    put_number(messages_, static_cast<std::uint64_t>(Record::message));
    put_number(messages_, message.type->index);
    put_number(messages_, static_cast<std::uint32_t>(to));
    if (message.type->behaviour.on_timeline) {
        put_number(messages_, static_cast<std::uint64_t>(message.tick));
    }
    to_words(message.type->root, message.value, words_);
    put_words(messages_, words_);
}

void SnapshotEncoder::end_snapshot(const std::function<bool(NetRef)>& left_view, Buffer& out) {
    for (auto entry = known_.begin(); entry != known_.end();) {
        if (const Entity& entity = entry->second.entity; entry->second.seen == snapshots_) {
            ++entry;
        } else {
            put_head(left_view(entity.ref) ? Record::leave : Record::despawn, 0, entity);
            entry = known_.erase(entry);
        }
    }
    ++snapshots_;
    records_.insert(records_.end(), messages_.begin(), messages_.end());
    messages_.clear();
    flush(out);
}

void SnapshotEncoder::write_keyframe(Buffer& out) {
    ENTANGLE_ASSERT(records_.empty(), "a keyframe is written between snapshots");
    for (const auto& [id, known] : known_) {
        const Entity& entity = known.entity;
        put_head(Record::spawn,
                 flag_if(entity.owner != ClientId::none, owner_flag) |
                     flag_if(entity.interval != 1, interval_flag),
                 entity);
        for (std::size_t listing = 0; listing < entity.values.size(); ++listing) {
            if (!entity.values[listing].empty()) {
                put_component(listing, {}, entity.values[listing]);
            }
        }
        put_number(records_, static_cast<std::uint64_t>(Form::end));
    }
    flush(out);
}

void SnapshotEncoder::flush(Buffer& out) {
    put_number(records_, static_cast<std::uint64_t>(Record::end));
    out.insert(out.end(), records_.begin(), records_.end());
    records_.clear();
    previous_id_ = 0;
}

} // namespace entangle::recording
