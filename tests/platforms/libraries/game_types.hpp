#pragma once

// One shared library of a game: its types and its systems.

#include "export.hpp"

#include <entangle/entangle.hpp>

#ifdef game_types_EXPORTS
#define TYPES_API GAME_EXPORT
#else
#define TYPES_API
#endif

namespace game {

struct Place {
    float x = 0;
};
struct Name {
    std::string text;
    entt::entity friend_of = entt::null;
};
/// Registered, but kept local by the archetype.
struct Mood {
    int level = 0;
};
/// Local, in two roles.
struct Sound {
    int volume = 0;
};
struct Walk {
    int way = 0;
};
struct Hello {
    int number = 0;
};

inline constexpr entangle::ArchetypeId walker{1};

/// Registers the types, and begins the archetype.
TYPES_API entangle::ArchetypeBuilder declare_types(entangle::SchemaBuilder& types);
TYPES_API void play(entangle::Step& step);

} // namespace game
