#pragma once

// The records of a snapshot, as docs/recording.md describes them: what the encoder and the decoder
// share.

#include "addons/recording/format/blocks.hpp"
#include "addons/recording/format/words.hpp"

namespace entangle::recording {

/// A record starts with its kind plus any of the flags.
enum class Record : std::uint8_t { end, spawn, update, despawn, leave, message };
inline constexpr std::uint64_t record_mask = 7;
inline constexpr std::uint64_t owner_flag = 8;
inline constexpr std::uint64_t teleport_flag = 16;
inline constexpr std::uint64_t frozen_flag = 32;
inline constexpr std::uint64_t interval_flag = 64;

/// How a record stores a component. A record's list of components ends with `end`.
enum class Form : std::uint8_t { end, whole, changes, removed };
inline constexpr unsigned form_bits = 2;

/// An entity's state in a recording.
struct Entity {
    NetRef ref;
    const schema::Archetype* archetype = nullptr;
    ClientId owner{};
    /// The entity left the recording client's view, and the client kept its last state.
    bool frozen = false;
    /// For each listing of the archetype; empty where the entity lacks the component.
    std::vector<Words> values;
    /// The snapshots from one state to the next, as the recording client was sent them.
    std::uint8_t interval = 1;
};

} // namespace entangle::recording
