#include "game_types.hpp"

entangle::ArchetypeBuilder game::declare_types(entangle::SchemaBuilder& types) {
    types.component<Place>(1, "Place")
        .field("x", &Place::x, entangle::precision(0.01F))
        .predicted()
        .interpolated();
    types.component<Name>(2, "Name")
        .field("text", &Name::text, entangle::max_length(16))
        .field("friend_of", &Name::friend_of);
    types.component<Mood>(3, "Mood").field("level", &Mood::level);
    types.input<Walk>(1, "Walk").field("way", &Walk::way);
    types.message<Hello>(1, "Hello").field("number", &Hello::number);
    return types.archetype(walker, "Walker")
        .updates<Place>()
        .in_role<Sound>(entangle::Role::autonomous);
}

void game::play(entangle::Step& step) {
    for (auto [entity, place, walk] : step.view<Place, const Walk>().each()) {
        place.x += static_cast<float>(walk.way);
    }
}
