#include "support/game.hpp"

#include <random>
#include <stdexcept>

namespace entangle::test {
namespace {

template <typename Message>
MessageBuilder<Message> describe_words(SchemaBuilder& types, MessageId id, std::string name) {
    return types.message<Message>(id, std::move(name))
        .field("number", &Words::number)
        .field("text", &Words::text, max_length(max_text))
        .field("about", &Words::about);
}

void describe_components(SchemaBuilder& types) {
    types.component<Position>(1, "Position")
        .interest_position("value", &Position::value, precision(0.01F))
        .predicted()
        .interpolated();
    types.component<Velocity>(2, "Velocity")
        .field("value", &Velocity::value, precision(0.01F))
        .predicted();
    types.component<Health>(3, "Health").field("points", &Health::points);
    types.component<Label>(4, "Label").field("text", &Label::text, max_length(max_text));
    types.component<Shield>(5, "Shield");
    types.component<Target>(6, "Target").field("entity", &Target::entity);
    types.component<Leash>(7, "Leash").field("entity", &Leash::entity).waits_for_references();
    types.component<Ammo>(8, "Ammo").field("rounds", &Ammo::rounds).owner_only();
    types.component<Bounty>(9, "Bounty").field("gold", &Bounty::gold).except_owner();
    types.component<Skin>(10, "Skin").field("number", &Skin::number).sent_once();
}

void describe_archetypes(SchemaBuilder& types) {
    types.archetype(Kind::crate, "Crate")
        .updates<Health>()
        .may_have<Label, Shield, Target, Leash, Ammo, Bounty, Skin>();
    types.archetype(Kind::mover, "Mover").updates<Position, Health>().may_have<Velocity, Target>();
    types.archetype(Kind::statue, "Statue", {.freeze_out_of_view = true})
        .updates<Position, Health>()
        .may_have<Shield>();
    types.archetype(Kind::pawn, "Pawn").updates<Position, Velocity, Health>();
    types.archetype(Kind::rocket, "Rocket").updates<Position, Velocity>();
    types.archetype(Kind::ball, "Ball", {.predictable = true}).updates<Position, Velocity>();
    types.local_archetype(Kind::decal, "Decal");
}

} // namespace

Schema schema_of(const std::function<void(SchemaBuilder&)>& describe) {
    SchemaBuilder types;
    describe(types);
    Result<Schema> schema = types.build();
    if (!schema) {
        throw std::logic_error{schema.error().message};
    }
    return *std::move(schema);
}

Schema game_schema(const std::function<void(SchemaBuilder&)>& extend) {
    return schema_of([&](SchemaBuilder& types) {
        describe_components(types);
        describe_archetypes(types);
        describe_words<Chat>(types, 1, "Chat");
        describe_words<Notice>(types, 2, "Notice").unordered();
        describe_words<Ping>(types, 3, "Ping").unreliable();
        describe_words<Bang>(types, 4, "Bang").on_timeline();
        types.input<Controls>(1, "Controls")
            .field("run", &Controls::run, range(-1, 1))
            .field("fire", &Controls::fire, range(0, 8));
        if (extend) {
            extend(types);
        }
    });
}

void play(Step& step) {
    for (auto [pawn, position, velocity, controls] :
         step.view<Position, Velocity, Controls>().each()) {
        velocity.value.x = run_speed * static_cast<float>(controls.run);
        for (int shot = 0; shot < controls.fire; ++shot) {
            if (!step.spawn_for(pawn, Kind::rocket, position, Velocity{{0, rocket_speed, 0}})) {
                throw std::logic_error{"a rocket did not spawn"};
            }
        }
    }
    for (auto [entity, position, velocity] : step.view<Position, Velocity>().each()) {
        position.value += velocity.value * step.dt();
    }
}

std::string noise(std::size_t length, std::uint32_t seed) {
    std::mt19937 random{seed};
    std::string text(length, ' ');
    for (char& letter : text) {
        letter = static_cast<char>('!' + random() % 90);
    }
    return text;
}

} // namespace entangle::test
