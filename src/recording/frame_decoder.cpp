#include "recording/frame_decoder.hpp"

#include "world/population.hpp"

namespace entangle::recording {
namespace {

/// What a record and an entity count for besides their values: about what a playback keeps of them.
constexpr std::size_t record_bytes = 64;
constexpr std::size_t bare_entity_bytes = 256;
/// No registry holds more.
constexpr std::size_t max_entities = entt::entt_traits<entt::entity>::entity_mask - 1;

std::size_t bytes_of(const Cells& cells) {
    return cells.size() * sizeof(Cell);
}

std::size_t bare_bytes(const schema::Archetype& archetype) {
    return bare_entity_bytes + archetype.listings.size() * sizeof(Cells);
}

std::uint32_t get_word(NumberReader& in) {
    return static_cast<std::uint32_t>(in.number(~std::uint32_t{0}));
}

} // namespace

bool FrameDecoder::has_room(NumberReader& in, std::size_t bytes) {
    too_large_ |= !in.failed() && entity_bytes_ + frame_bytes_ + bytes > max_bytes_;
    return in.require(!too_large_);
}

void FrameDecoder::read_cells(NumberReader& in, Cells& cells) {
    const std::size_t count = in.number(in.remaining());
    cells = Cells(has_room(in, count * sizeof(Cell)) ? count : 0);
    for (Cell& cell : cells) {
        cell = in.changed(cell);
    }
}

Entity* FrameDecoder::read_subject(NumberReader& in, Record record) {
    previous_id_ = in.changed(previous_id_);
    const NetId id{previous_id_};
    const auto found = entities_.find(id);
    if (!in.require((found == entities_.end()) == (record == Record::spawn))) {
        return nullptr;
    }
    if (record != Record::spawn) {
        return &found->second;
    }
    const NetRef ref{id, Epoch{get_word(in)}};
    const schema::Archetype& archetype =
        catalog_->archetypes[in.number(catalog_->archetypes.size() - 1)];
    in.require(ref && !world::is_local(ref) && ref.epoch >= Epoch::first &&
               entities_.size() + ended_ < max_entities);
    if (!has_room(in, bare_bytes(archetype))) {
        return nullptr;
    }
    entity_bytes_ += bare_bytes(archetype);
    return &(entities_[id] = {.ref = ref,
                              .archetype = &archetype,
                              .values = std::vector<Cells>(archetype.listings.size())});
}

void FrameDecoder::read_components(NumberReader& in, Entity& entity) {
    for (std::uint64_t head = in.number(); head != 0; head = in.number()) {
        const auto form = static_cast<Form>(head & wire::low_bits(form_bits));
        const std::uint64_t listing = head >> form_bits;
        if (!in.require(form != Form::end && listing < entity.values.size() &&
                        (listings_.empty() || listing > listings_.back()))) {
            return;
        }
        listings_.push_back(static_cast<std::uint32_t>(listing));
        Cells& value = entity.values[listing];
        entity_bytes_ -= bytes_of(value);
        if (form == Form::whole) {
            read_cells(in, value);
        } else if (form == Form::changes) {
            for (Cell& cell : value) {
                cell = in.changed(cell);
            }
        }
        const std::uint32_t component = entity.archetype->listings[listing].component;
        if (form == Form::removed ||
            !in.require(fits(catalog_->components[component].root, value))) {
            value = Cells{};
        }
        entity_bytes_ += bytes_of(value);
    }
}

void FrameDecoder::read_change(NumberReader& in, std::uint64_t head, FrameListener& listener) {
    const auto record = static_cast<Record>(head & record_mask);
    Entity* entity = read_subject(in, record);
    if (entity == nullptr) {
        return;
    }
    if (record == Record::despawn || record == Record::leave) {
        listener.changed({record, entity});
        entity_bytes_ -= bare_bytes(*entity->archetype);
        for (const Cells& value : entity->values) {
            entity_bytes_ -= bytes_of(value);
        }
        entities_.erase(NetId{previous_id_});
        ++ended_;
        return;
    }
    const bool owner_changed = (head & owner_flag) != 0;
    const bool frozen = (head & frozen_flag) != 0;
    const bool frozen_changed = std::exchange(entity->frozen, frozen) != frozen;
    entity->owner = owner_changed ? ClientId{get_word(in)} : entity->owner;
    listings_.clear();
    read_components(in, *entity);
    if (!in.failed()) {
        listener.changed({record, entity, owner_changed, (head & teleport_flag) != 0,
                          frozen_changed, listings_});
    }
}

void FrameDecoder::read_message(NumberReader& in, FrameListener& listener) {
    const std::uint64_t index = in.number();
    if (!in.require(index < catalog_->messages.size())) {
        return;
    }
    Message message{&catalog_->messages[index], ClientId{get_word(in)}};
    if (message.type->behaviour.on_timeline) {
        message.tick = static_cast<Tick>(in.number());
    }
    read_cells(in, message.cells);
    frame_bytes_ += bytes_of(message.cells);
    if (in.require(fits(message.type->root, message.cells))) {
        listener.sent(message);
    }
}

FrameDecoder::Outcome FrameDecoder::read(NumberReader& in, FrameListener& listener) {
    constexpr std::uint64_t max_head = record_mask | owner_flag | teleport_flag | frozen_flag;
    frame_bytes_ = ended_ = previous_id_ = 0;
    too_large_ = false;
    for (std::uint64_t head = in.number(max_head); head != 0; head = in.number(max_head)) {
        const auto record = static_cast<Record>(head & record_mask);
        if (in.require(record != Record::end && record <= Record::message) &&
            has_room(in, record_bytes)) {
            frame_bytes_ += record_bytes;
            record == Record::message ? read_message(in, listener)
                                      : read_change(in, head, listener);
        }
    }
    if (too_large_) {
        return Outcome::too_large;
    }
    return in.failed() ? Outcome::nonsense : Outcome::sound;
}

void FrameDecoder::clear() {
    entities_.clear();
    entity_bytes_ = 0;
}

} // namespace entangle::recording
