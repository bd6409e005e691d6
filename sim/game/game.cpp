#include "game/game.hpp"

#include "report.hpp"

namespace sim {
namespace {

using entangle::precision;
using entangle::range;
using entangle::SchemaBuilder;

/// An input that is never given.
struct Lever {
    bool down = false;
};

/// The options are none, or how finely an owner predicts a position, a rotation and an angle.
void declare_movement(SchemaBuilder& types, Patch patch, const auto&... finer) {
    const float step = position_step * (patch == Patch::behind  ? 3
                                        : patch == Patch::ahead ? 0.4F
                                                                : 1);
    const unsigned fewer_bits = patch == Patch::behind ? 2 : 0;
    types.component<Position>(1, "Position")
        .interest_position("value", &Position::value, precision(step), finer[0]...)
        .predicted()
        .interpolated();
    auto motion = types.component<Motion>(15, "Motion").predicted();
    const auto add_yaw = [&] {
        motion.field("yaw", &Motion::yaw, entangle::angle(yaw_bits - fewer_bits), finer[2]...);
    };
    if (patch == Patch::ahead) {
        motion.field("rolls", &Motion::rolls);
        add_yaw();
    }
    motion.field("velocity", &Motion::velocity, precision(step))
        .field("rotation", &Motion::rotation, entangle::rotation(rotation_bits - fewer_bits),
               finer[1]...);
    if (patch != Patch::ahead) {
        add_yaw();
    }
}

void declare_stats(SchemaBuilder& types, Patch patch) {
    auto stats = types.component<Stats>(3, "Stats");
    if (patch >= Patch::current) {
        stats.field("mass", &Stats::mass).field("seniority", &Stats::seniority);
    }
    stats.field(patch >= Patch::current ? "awake" : "alert", &Stats::alert);
    if (patch >= Patch::current) {
        stats.formerly("alert");
    }
    const int wider = patch == Patch::behind || patch == Patch::ahead ? 200 : 0;
    stats.field("level", &Stats::level, range(lowest_level - wider, highest_level + wider))
        .field("balance", &Stats::balance)
        .field("token", &Stats::token)
        .field("mood", &Stats::mood, range(Mood::calm, Mood::angry))
        .field("ratio", &Stats::ratio);
    if (patch < Patch::current) {
        stats.field("mass", &Stats::mass);
    }
    stats.field("extent", &Stats::extent);
}

void declare_values(SchemaBuilder& types, Patch patch) {
    const std::size_t longer = patch == Patch::ahead ? 3 : 1;
    types.component<Pose>(2, "Pose")
        .field("yaw", &Pose::yaw, entangle::angle(yaw_bits))
        .field("rotation", &Pose::rotation, entangle::rotation(rotation_bits))
        .field("aim", &Pose::aim, precision(aim_step), range(-aim_limit, aim_limit))
        .interpolated();
    auto item = types.structure<Item>("Item");
    if (patch >= Patch::current) {
        item.field("wear", &Item::wear);
    }
    item.field("count", &Item::count).field("maker", &Item::maker);
    auto cargo = types.component<Cargo>(4, "Cargo")
                     .field("label", &Cargo::label, entangle::max_length(longest_label))
                     .field("items", &Cargo::items, entangle::max_size(most_items))
                     .field("price", &Cargo::price)
                     .field("slots", &Cargo::slots);
    if (patch == Patch::ahead) {
        cargo.version(2).upgrade_from<Cargo>(
            1, [](const Cargo& old, Cargo& now) { now.items = old.items; });
    }
    types.component<Hoard>(17, "Hoard")
        .field("shelf", &Hoard::shelf, entangle::max_size(most_hoarded))
        .field("tiles", &Hoard::tiles)
        .field("notes", &Hoard::notes, entangle::max_size(most_hoarded * longer),
               entangle::max_length(longest_label * longer))
        .field("perks", &Hoard::perks, entangle::max_size(most_hoarded))
        .field("grudges", &Hoard::grudges, entangle::max_size(most_hoarded * longer))
        .field("held", &Hoard::held);
    types.component<Blob>(5, "Blob").serializer(
        1, largest_value,
        [](const Blob& blob, std::vector<std::byte>& out) {
            const auto bytes = std::as_bytes(std::span{blob.bytes});
            out.insert(out.end(), bytes.begin(), bytes.end());
        },
        [](Blob& blob, entangle::Bytes in) {
            blob.bytes.assign(reinterpret_cast<const char*>(in.data()), in.size());
            return true;
        });
    types.component<Flight>(6, "Flight")
        .field("velocity", &Flight::velocity, precision(position_step))
        .field("fuse", &Flight::fuse)
        .predicted();
    types.component<Badge>(16, "Badge")
        .field("title", &Badge::title, entangle::max_length(longest_label))
        .field("mate", &Badge::mate)
        .field("rank", &Badge::rank)
        .interpolated();
}

void declare_behaviours(SchemaBuilder& types, Patch patch) {
    types.component<Link>(7, "Link").field("target", &Link::target);
    types.component<Tether>(8, "Tether").field("ends", &Tether::ends).waits_for_references();
    auto secret = types.component<Secret>(9, "Secret")
                      .field("value", &Secret::value)
                      .field("word", &Secret::word, entangle::max_length(longest_label));
    // What a client's schema says must get it nothing.
    if (patch != Patch::ahead) {
        secret.owner_only();
    }
    if (patch == Patch::current) {
        types.saved<Dossier>(18, "Dossier")
            .field("word", &Dossier::word, entangle::max_length(longest_label));
    } else if (patch != Patch::none) {
        types.component<Dossier>(18, "Dossier")
            .field("word", &Dossier::word, entangle::max_length(longest_label));
    }
    // The lowest ids, so that every index differs.
    if (patch >= Patch::current) {
        types.component<Dents>(0, "Dents")
            .field("by", &Dents::by, entangle::max_size(most_items))
            .field("depth", &Dents::depth, precision(aim_step));
        types.archetype(0, "Reserved");
        types.input<Lever>(0, "Lever").field("down", &Lever::down);
    }
    types.component<Rumour>(10, "Rumour")
        .field("value", &Rumour::value)
        .field("word", &Rumour::word, entangle::max_length(longest_label))
        .except_owner();
    types.component<Birthmark>(11, "Birthmark")
        .field("insertion", &Birthmark::insertion)
        .field("value", &Birthmark::value)
        .sent_once();
    types.component<Origin>(12, "Origin").field("value", &Origin::value);
    types.component<Flag>(13, "Flag");
    types.singleton<Score>(14, "Score").field("value", &Score::value);
    auto command = types.input<Command>(1, "Command");
    if (patch >= Patch::current) {
        command.field("stance", &Command::stance, range(0, 9));
    }
    command.field("author", &Command::author)
        .field("stamp", &Command::stamp)
        .field("east", &Command::east, range(-1, 1))
        .field("north", &Command::north, range(-1, 1))
        .field("shots", &Command::shots, range(0, 3))
        .press("fire", &Command::fire);
}

template <Channel channel>
auto declare_note(SchemaBuilder& types, std::string title, Patch patch) {
    using Message = Note<channel>;
    auto note = types.message<Message>(channel, std::move(title));
    if (patch >= Patch::current) {
        note.field("witness", &Message::witness);
    }
    return note.field("serial", &Message::serial)
        .field("about", &Message::about)
        .field("text", &Message::text, entangle::max_length(largest_value));
}

entangle::ArchetypeBuilder declare_kind(SchemaBuilder& types, Patch patch, Kind kind,
                                        std::string title,
                                        entangle::ArchetypeSettings settings = {}) {
    auto archetype = types.archetype(kind, std::move(title), settings);
    types.recipe(kind, [](entt::handle entity, entangle::Role) -> entangle::Result<> {
        entity.emplace_or_replace<Scripted>();
        return {};
    });
    if (patch >= Patch::current) {
        archetype.may_have<Dents>();
    }
    if (patch == Patch::behind || patch == Patch::ahead) {
        archetype.may_have<Dossier>();
    }
    return archetype
        .may_have<Cargo, Blob, Link, Tether, Secret, Rumour, Birthmark, Flag, Badge, Hoard>();
}

void fire(entangle::Step& step, entt::entity pawn, const Position& from, const Command& command) {
    const entt::registry& registry = step.registry();
    const Flight flight{{12, 0, 5}, static_cast<std::uint8_t>(2 + command.stamp % 10)};
    if (const auto* turret = registry.try_get<Turret>(pawn);
        turret != nullptr && registry.valid(turret->entity)) {
        require(step.spawn_for(turret->entity, Kind::bullet, Position{}, flight, Shot{}),
                "Step::spawn_for");
    }
    const Shot shot{registry.get<entangle::Identity>(pawn).ref, command.stamp};
    require(step.spawn_for(pawn, Kind::bullet, from, flight, shot), "Step::spawn_for");
}

void walk(entangle::Step& step) {
    constexpr float speed = 9;
    for (auto [pawn, position, command] : step.view<Position, const Command>().each()) {
        const glm::vec3 heading{command.east, 0, command.north};
        position.value += heading * speed * step.dt();
        position.value = glm::clamp(position.value, -world_edge, world_edge);
        // The shots are held for a frame, which at a high tick rate is very many ticks.
        const bool is_loaded = step.tick() % (1 + static_cast<int>(0.03F / step.dt())) == 0;
        const int shots = is_loaded && !step.registry().all_of<Jammed>(pawn) ? command.shots : 0;
        for (int shot = 0; shot < shots; ++shot) {
            const Flight flight{heading * 2.F * speed,
                                static_cast<std::uint8_t>(2 + command.stamp % 24)};
            require(step.spawn_for(pawn, Kind::rocket, position, flight), "Step::spawn_for");
        }
        if (command.fire) {
            fire(step, pawn, position, command);
        }
    }
}

void roll(entangle::Step& step) {
    for (auto [ball, position, motion] : step.view<Position, Motion>().each()) {
        position.value += motion.velocity * step.dt();
        ++motion.rolls;
        if (glm::length(position.value) > world_edge &&
            glm::dot(position.value, motion.velocity) > 0) {
            motion.velocity = -motion.velocity;
        }
    }
}

void fly(entangle::Step& step) {
    for (auto [rocket, position, flight] : step.view<Position, Flight>().each()) {
        position.value += flight.velocity * step.dt();
        if (flight.fuse > 0) {
            --flight.fuse;
        } else if (step.registry().remove<Dud>(rocket) != 0) {
            flight.fuse = 20;
        } else {
            step.despawn(rocket);
        }
    }
}

} // namespace

entangle::Schema make_schema(std::uint32_t tick_rate, Prediction prediction, Intervals intervals,
                             Patch patch) {
    SchemaBuilder types;
    types.tick_rate(patch == Patch::behind ? tick_rate / 2 : tick_rate);
    if ((prediction == Prediction::finer) != (patch == Patch::ahead)) {
        using entangle::predicted_at;
        declare_movement(types, patch,
                         std::array{predicted_at(precision(fine_position_step)),
                                    predicted_at(entangle::rotation(rotation_bits + 4)),
                                    predicted_at(entangle::angle(yaw_bits + 4))});
    } else {
        declare_movement(types, patch);
    }
    declare_stats(types, patch);
    declare_values(types, patch);
    declare_behaviours(types, patch);

    declare_note<Channel::ordered>(types, "Ordered", patch);
    declare_note<Channel::timed>(types, "Timed", patch).on_timeline();
    declare_note<Channel::unordered>(types, "Unordered", patch).unordered();
    declare_note<Channel::unreliable>(types, "Unreliable", patch).unreliable();

    declare_kind(types, patch, Kind::pawn, "Pawn")
        .updates<Position, Stats>()
        .may_have<Pose, Motion>();
    declare_kind(types, patch, Kind::prop, "Prop", {.predictable = true})
        .updates<Position, Pose>()
        .at_spawn<Origin>()
        .may_have<Stats, Motion>();
    auto statue = declare_kind(types, patch, Kind::statue, "Statue", {.freeze_out_of_view = true})
                      .updates<Position>()
                      .may_have<Pose, Stats, Motion>();
    auto placeless =
        declare_kind(types, patch, Kind::placeless, "Placeless", {.signals_only = true})
            .updates<Stats>()
            .may_have<Pose>();
    if (intervals == Intervals::on) {
        statue.send_interval(2, 10).send_interval(longest_interval, 30);
        placeless.send_interval(3);
    }
    declare_kind(types, patch, Kind::rocket, "Rocket", {.lifetime = 40})
        .updates<Position, Flight>()
        .may_have<Pose, Stats, Motion>();
    types.archetype(Kind::bullet, "Bullet").updates<Position, Flight>();
    types.archetype(Kind::mover, "Mover")
        .updates<Position>()
        .may_have<Motion, Badge, Link, Secret>();

    const auto schema = types.build();
    require(schema, "SchemaBuilder::build");
    return *schema;
}

void play(entangle::Step& step) {
    walk(step);
    roll(step);
    fly(step);
}

} // namespace sim
