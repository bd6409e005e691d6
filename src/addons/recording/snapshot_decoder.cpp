#include "addons/recording/snapshot_decoder.hpp"

#include "world/entity_table.hpp"

namespace entangle::recording {
namespace {

/// The memory charged for a record and for an entity, besides their values. These are roughly what
/// a playback keeps of each.
constexpr std::size_t record_bytes = 64;
constexpr std::size_t bare_entity_bytes = 256;
/// The most entities that a registry holds.
constexpr std::size_t max_entities = entt::entt_traits<entt::entity>::entity_mask - 1;

std::size_t bytes_of(const Words& words) {
    return words.size() * sizeof(Word);
}

std::size_t bare_bytes(const schema::Archetype& archetype) {
    return bare_entity_bytes + archetype.listings.size() * sizeof(Words);
}

} // namespace

bool SnapshotDecoder::has_room(NumberReader& in, std::size_t bytes) {
    too_large_ |= !in.failed() && entity_bytes_ + snapshot_bytes_ + bytes > max_bytes_;
    return in.require(!too_large_);
}

void SnapshotDecoder::read_words(NumberReader& in, Words& words) {
    const std::size_t count = in.size(in.remaining());
    words = Words(has_room(in, count * sizeof(Word)) ? count : 0);
    for (Word& word : words) {
        word = in.changed(word);
    }
}

/// Finds the entity that a record names, or creates it for a spawn. Null if the record is invalid.
Entity* SnapshotDecoder::read_entity(NumberReader& in, Record record) {
    previous_id_ = in.changed(previous_id_);
    const NetId id{previous_id_};
    const auto found = entities_.find(id);
    if (!in.require((found == entities_.end()) == (record == Record::spawn))) {
        return nullptr;
    }
    if (record != Record::spawn) {
        return &found->second;
    }
    const NetRef ref{id, Epoch{in.uint32()}};
    const schema::Archetype& archetype =
        catalog_->archetypes[in.size(catalog_->archetypes.size() - 1)];
    in.require(ref && !world::is_local(ref) && ref.epoch >= Epoch::first &&
               entities_.size() + ended_ < max_entities);
    if (!has_room(in, bare_bytes(archetype))) {
        return nullptr;
    }
    entity_bytes_ += bare_bytes(archetype);
    return &(entities_[id] = {.ref = ref,
                              .archetype = &archetype,
                              .values = std::vector<Words>(archetype.listings.size())});
}

void SnapshotDecoder::read_components(NumberReader& in, Entity& entity) {
    for (std::uint64_t head = in.number(); head != 0; head = in.number()) {
        const auto form = static_cast<Form>(head & wire::low_bits(form_bits));
        const auto listing = static_cast<std::size_t>(head >> form_bits);
        if (!in.require(form != Form::end && head >> form_bits < entity.values.size() &&
                        (listings_.empty() || listing > listings_.back()))) {
            return;
        }
        listings_.push_back(static_cast<std::uint32_t>(listing));
        Words& value = entity.values[listing];
        entity_bytes_ -= bytes_of(value);
        if (form == Form::whole) {
            read_words(in, value);
        } else if (form == Form::changes) {
            for (Word& word : value) {
                word = in.changed(word);
            }
        }
        const std::uint32_t component = entity.archetype->listings[listing].component;
        if (form == Form::removed ||
            !in.require(fits(catalog_->components[component].root, value))) {
            value = Words{};
        }
        entity_bytes_ += bytes_of(value);
    }
}

void SnapshotDecoder::read_change(NumberReader& in, std::uint64_t head,
                                  SnapshotListener& listener) {
    const auto record = static_cast<Record>(head & record_mask);
    Entity* entity = read_entity(in, record);
    if (entity == nullptr) {
        return;
    }
    if (record == Record::despawn || record == Record::leave) {
        listener.changed({record, entity});
        entity_bytes_ -= bare_bytes(*entity->archetype);
        for (const Words& value : entity->values) {
            entity_bytes_ -= bytes_of(value);
        }
        entities_.erase(NetId{previous_id_});
        ++ended_;
        return;
    }
    const bool owner_changed = (head & owner_flag) != 0;
    const bool frozen = (head & frozen_flag) != 0;
    const bool frozen_changed = std::exchange(entity->frozen, frozen) != frozen;
    entity->owner = owner_changed ? ClientId{in.uint32()} : entity->owner;
    if ((head & interval_flag) != 0) {
        entity->interval = static_cast<std::uint8_t>(1 + in.number(schema::max_interval - 1));
    }
    listings_.clear();
    read_components(in, *entity);
    if (!in.failed()) {
        listener.changed({record, entity, owner_changed, (head & teleport_flag) != 0,
                          frozen_changed, listings_});
    }
}

void SnapshotDecoder::read_message(NumberReader& in, SnapshotListener& listener) {
    const std::size_t index = in.size(catalog_->messages.size());
    if (!in.require(index < catalog_->messages.size())) {
        return;
    }
    Message message{&catalog_->messages[index], ClientId{in.uint32()}};
    if (message.type->behaviour.on_timeline) {
        message.tick = static_cast<Tick>(in.number());
    }
    read_words(in, message.words);
    snapshot_bytes_ += bytes_of(message.words);
    if (in.require(fits(message.type->root, message.words))) {
        listener.sent(message);
    }
}

void SnapshotDecoder::read(NumberReader& in, SnapshotListener& listener) {
    constexpr std::uint64_t max_head =
        record_mask | owner_flag | teleport_flag | frozen_flag | interval_flag;
    previous_id_ = snapshot_bytes_ = ended_ = 0;
    too_large_ = false;
    for (std::uint64_t head = in.number(max_head); head != 0; head = in.number(max_head)) {
        const auto record = static_cast<Record>(head & record_mask);
        if (in.require(record != Record::end && record <= Record::message) &&
            has_room(in, record_bytes)) {
            snapshot_bytes_ += record_bytes;
            record == Record::message ? read_message(in, listener)
                                      : read_change(in, head, listener);
        }
    }
}

void SnapshotDecoder::clear() {
    entities_.clear();
    entity_bytes_ = 0;
}

} // namespace entangle::recording
