#include "addons/recording/random_game.hpp"

namespace entangle::test::random_game {
namespace {

constexpr std::uint32_t max_types = 6;

template <std::uint32_t Id>
struct Bag : Slots {};

/// Calls `visit` with a default of the C++ type that has this id.
template <std::uint32_t Id = 1>
void with_bag(std::uint32_t id, const auto& visit) {
    if (id == Id) {
        visit(Bag<Id>{});
    } else if constexpr (Id < max_types) {
        with_bag<Id + 1>(id, visit);
    }
}

/// Calls `visit` with the pointer to the member.
void with_member(Slot slot, const auto& visit) {
    std::apply(
        [&, place = 0](auto... members) mutable {
            ((place++ == static_cast<int>(slot) ? visit(members) : void()), ...);
        },
        std::tuple{&Slots::tiny, &Slots::natural, &Slots::whole, &Slots::wide, &Slots::real,
                   &Slots::other_real, &Slots::precise, &Slots::text, &Slots::list, &Slots::link});
}

bool is_real(Slot slot) {
    return slot >= Slot::real && slot <= Slot::precise;
}

bool is_free(const Type& type, Slot slot) {
    return std::ranges::count(type.fields, slot, &Field::slot) == 0;
}

template <typename Builder, typename Member>
void describe_field(Builder builder, const Field& field, Member Slots::* member) {
    const std::string& name = field.names.back();
    const FieldOption limits = range(field.low, field.high);
    if constexpr (std::is_integral_v<Member>) {
        builder.field(name, member, limits);
    } else if constexpr (std::is_floating_point_v<Member>) {
        builder.field(name, member, limits, precision(field.step));
    } else if constexpr (std::is_same_v<Member, std::string>) {
        builder.field(name, member, max_length(field.bound));
    } else if constexpr (std::is_same_v<Member, entt::entity>) {
        builder.field(name, member);
    } else {
        builder.field(name, member, limits, max_size(field.bound));
    }
    for (const std::string& former : std::span{field.names}.first(field.names.size() - 1)) {
        builder.formerly(former);
    }
}

void describe_fields(auto builder, const Type& type) {
    for (const Field& field : type.fields) {
        with_member(field.slot, [&](auto member) { describe_field(builder, field, member); });
    }
}

} // namespace

Game::Game(std::mt19937& random) : random_{&random} {
    while (types.size() < 3) {
        add_type();
    }
}

void Game::add_type() {
    if (last_id_ < max_types) {
        Type& type = types.emplace_back(++last_id_, new_name("Type"), between(0, 4) == 0);
        for (int left = between(2, 9); left > 0; --left) {
            add_field(type);
        }
    }
}

void Game::add_field(Type& type) {
    const auto slot = static_cast<Slot>(between(0, static_cast<int>(Slot::link)));
    if (is_free(type, slot)) {
        Field field{.names = {new_name("field")}, .slot = slot};
        field.identity = made_;
        choose_bounds(field);
        type.fields.insert(type.fields.begin() + between(0, static_cast<int>(type.fields.size())),
                           field);
    }
}

void Game::choose_bounds(Field& field) {
    const int reach = field.slot == Slot::tiny ? 127 : 1 << between(3, 11);
    field.low = field.slot == Slot::natural ? 0 : between(-reach, 0);
    field.high = between(4, reach);
    field.step = std::array{0.5F, 0.1F, 0.01F, 0.002F}[(*random_)() % 4];
    field.bound = static_cast<std::size_t>(between(3, 12));
}

/// Gives a number another width, or makes an integer a float.
void Game::move_number(Type& type) {
    Field& field = any(type.fields);
    const auto slot = static_cast<Slot>(between(
        is_real(field.slot) ? static_cast<int>(Slot::real) : 0, static_cast<int>(Slot::precise)));
    if (field.slot <= Slot::precise && is_free(type, slot)) {
        field.slot = slot;
        choose_bounds(field);
    }
}

void Game::patch() {
    Type& type = any(types);
    const auto remove_any = [&](auto& list, std::size_t least) {
        if (list.size() > least) {
            list.erase(list.begin() + between(0, static_cast<int>(list.size()) - 1));
        }
    };
    switch (between(0, 13)) {
    case 0:
        return add_type();
    case 1:
        return remove_any(types, 2);
    case 2:
        return remove_any(archetypes, 1);
    case 3:
        return add_field(type);
    case 4:
        return remove_any(type.fields, 1);
    case 5:
        return any(type.fields).names.push_back(new_name("field"));
    case 6:
        type.name = new_name("Type");
        return;
    case 7:
        std::ranges::shuffle(type.fields, *random_);
        return;
    case 8:
        tick_rate = static_cast<std::uint32_t>(between(10, 128));
        return;
    case 9:
        type.is_only_saved = true;
        return;
    case 10:
    case 11:
        return move_number(type);
    default:
        return choose_bounds(any(type.fields));
    }
}

Schema Game::schema() const {
    return schema_of([&](SchemaBuilder& builder) {
        builder.tick_rate(tick_rate);
        std::vector<ArchetypeBuilder> listers;
        listers.reserve(archetypes.size());
        for (const ArchetypeId id : archetypes) {
            listers.push_back(builder.archetype(id, "Kind" + std::to_string(id.value)));
        }
        for (const Type& type : types) {
            with_bag(type.id, [&]<typename T>(const T& /*bag*/) {
                if (type.is_only_saved) {
                    return describe_fields(builder.saved<T>(type.id, type.name), type);
                }
                describe_fields(builder.component<T>(type.id, type.name), type);
                for (ArchetypeBuilder& lister : listers) {
                    lister.may_have<T>();
                }
            });
        }
    });
}

const Type* Game::find(std::uint32_t id) const {
    const auto found = std::ranges::find(types, id, &Type::id);
    return found != types.end() ? &*found : nullptr;
}

const Slots* find_slots(entt::const_handle entity, const Type& type) {
    const Slots* found = nullptr;
    with_bag(type.id, [&]<typename T>(const T& /*bag*/) { found = entity.try_get<T>(); });
    return found;
}

Slots& add_slots(entt::handle entity, const Type& type) {
    Slots* found = nullptr;
    with_bag(type.id, [&]<typename T>(const T& /*bag*/) { found = &entity.get_or_emplace<T>(); });
    return *found;
}

Content read(const Slots& slots, const Field& field, const World& world) {
    Content content;
    with_member(field.slot, [&]<typename Member>(Member Slots::* member) {
        if constexpr (std::is_arithmetic_v<Member>) {
            content.numbers = {static_cast<double>(slots.*member)};
        } else if constexpr (std::is_same_v<Member, entt::entity>) {
            content.link = world.ref(slots.*member);
        } else {
            content.numbers.assign((slots.*member).begin(), (slots.*member).end());
        }
    });
    return content;
}

void shuffle(Slots& slots, const Field& field, entt::entity link, std::mt19937& random) {
    std::uniform_int_distribution number{field.low, field.high};
    const std::size_t size = random() % (field.bound + 1);
    with_member(field.slot, [&]<typename Member>(Member Slots::* member) {
        Member& value = slots.*member;
        if constexpr (std::is_integral_v<Member>) {
            value = static_cast<Member>(number(random));
        } else if constexpr (std::is_floating_point_v<Member>) {
            // A float holds it exactly, and no rounding takes it to the end of a range.
            const double part = 0.375 + static_cast<double>(random() % 256) / 1024;
            value = static_cast<Member>(std::min(number(random), field.high - 1) + part);
        } else if constexpr (std::is_same_v<Member, entt::entity>) {
            value = link;
        } else if constexpr (std::is_same_v<Member, std::string>) {
            value = noise(size, static_cast<std::uint32_t>(random()));
        } else {
            value.resize(size);
            std::ranges::generate(value, [&] { return number(random); });
        }
    });
}

std::uint64_t fit(Content& content, const Field& field) {
    std::uint64_t cuts = 0;
    if (content.numbers.size() > field.bound) {
        content.numbers.resize(field.bound);
        ++cuts;
    }
    for (double& number : content.numbers) {
        const double kept = std::clamp<double>(number, field.low, field.high);
        if (field.slot != Slot::text && kept != number) {
            number = kept;
            ++cuts;
        }
    }
    return cuts;
}

} // namespace entangle::test::random_game
