#include "recording/frame_encoder.hpp"

namespace entangle::recording {
namespace {

void put_cells(Buffer& out, const Cells& cells) {
    put_number(out, cells.size());
    for (const Cell cell : cells) {
        put_change(out, Cell{0}, cell);
    }
}

std::uint64_t flag_if(bool condition, std::uint64_t flag) {
    return condition ? flag : 0;
}

} // namespace

void FrameEncoder::put_head(Record record, std::uint64_t flags, const Entity& entity) {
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
}

void FrameEncoder::put_component(std::size_t listing, const Cells& before, const Cells& after) {
    Form form = after.size() == before.size() ? Form::changes : Form::whole;
    form = after.empty() ? Form::removed : form;
    put_number(records_, listing << form_bits | static_cast<std::uint64_t>(form));
    if (form == Form::whole) {
        put_cells(records_, after);
        return;
    }
    for (std::size_t index = 0; index < after.size(); ++index) {
        put_change(records_, before[index], after[index]);
    }
}

void FrameEncoder::put_changes(Record record, Known& known, const Sighting& sighting) {
    Entity& entity = known.entity;
    const replication::Profile& profile = *sighting.profile;
    const std::uint64_t flags =
        flag_if(std::exchange(entity.owner, profile.owner) != profile.owner, owner_flag) |
        flag_if(std::exchange(known.jumps, profile.jumps) != profile.jumps, teleport_flag);
    const bool thawed_or_froze = std::exchange(entity.frozen, sighting.frozen) != sighting.frozen;
    const std::size_t start = records_.size();
    const std::uint64_t id_before = previous_id_;
    put_head(record, flags, entity);
    const std::size_t head_end = records_.size();

    for (std::size_t listing = 0; listing < entity.values.size(); ++listing) {
        Cells& value = entity.values[listing];
        const schema::Layout::Part* part = sighting.layout->find(
            catalog_->components[entity.archetype->listings[listing].component]);
        if (part == nullptr) {
            cells_.clear();
        } else if (part->once && !value.empty() && source_ == Source::server) {
            // The store has the newest value, for late joiners, but a watcher keeps the first.
            continue;
        } else {
            to_cells(*part, sighting.row, sighting.parcels, cells_);
        }
        if (cells_ != value) {
            put_component(listing, value, cells_);
            value = cells_;
        }
    }
    if (record == Record::update && flags == 0 && !thawed_or_froze && records_.size() == head_end) {
        records_.resize(start);
        previous_id_ = id_before;
    } else {
        put_number(records_, static_cast<std::uint64_t>(Form::end));
    }
}

void FrameEncoder::see(const Sighting& sighting) {
    Known& known = known_[sighting.ref.id];
    const schema::Archetype* archetype = sighting.layout->archetype;
    if (known.entity.ref != sighting.ref || known.entity.archetype != archetype) {
        if (known.entity.ref) {
            put_head(Record::despawn, 0, known.entity);
        }
        known = {{sighting.ref, archetype}, sighting.profile->jumps};
        known.entity.values.resize(archetype->listings.size());
        put_changes(Record::spawn, known, sighting);
    } else if (known.version != sighting.version || known.entity.frozen != sighting.frozen) {
        put_changes(Record::update, known, sighting);
    }
    known.version = sighting.version;
    known.seen = frames_;
}

void FrameEncoder::add_message(const session::Letter& letter, ClientId to) {
    put_number(messages_, static_cast<std::uint64_t>(Record::message));
    put_number(messages_, letter.type->index);
    put_number(messages_, static_cast<std::uint32_t>(to));
    if (letter.type->behaviour.on_timeline) {
        put_number(messages_, static_cast<std::uint64_t>(letter.tick));
    }
    to_cells(letter.type->root, letter.value, cells_);
    put_cells(messages_, cells_);
}

void FrameEncoder::end_frame(const std::function<bool(NetRef)>& left_view, Buffer& out) {
    for (auto entry = known_.begin(); entry != known_.end();) {
        if (const Entity& entity = entry->second.entity; entry->second.seen == frames_) {
            ++entry;
        } else {
            put_head(left_view(entity.ref) ? Record::leave : Record::despawn, 0, entity);
            entry = known_.erase(entry);
        }
    }
    ++frames_;
    records_.insert(records_.end(), messages_.begin(), messages_.end());
    messages_.clear();
    flush(out);
}

void FrameEncoder::write_keyframe(Buffer& out) {
    for (const auto& [id, known] : known_) {
        const Entity& entity = known.entity;
        put_head(Record::spawn, flag_if(entity.owner != ClientId::none, owner_flag), entity);
        for (std::size_t listing = 0; listing < entity.values.size(); ++listing) {
            if (!entity.values[listing].empty()) {
                put_component(listing, {}, entity.values[listing]);
            }
        }
        put_number(records_, static_cast<std::uint64_t>(Form::end));
    }
    flush(out);
}

void FrameEncoder::flush(Buffer& out) {
    put_number(records_, static_cast<std::uint64_t>(Record::end));
    out.insert(out.end(), records_.begin(), records_.end());
    records_.clear();
    previous_id_ = 0;
}

} // namespace entangle::recording
