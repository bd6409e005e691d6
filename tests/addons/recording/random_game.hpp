#pragma once

// A model of a game's schema that can be patched at random, and of what a patch does to a value.
// It shares no code with the library's mapping.

#include "support/saves.hpp"

#include <map>
#include <random>

namespace entangle::test::random_game {

/// The members that a field may be, each with a default that is not zero.
struct Slots {
    std::int8_t tiny = 3;
    std::uint16_t natural = 3;
    std::int32_t whole = 3;
    std::int64_t wide = 3;
    float real = 3;
    float other_real = 3;
    double precise = 3;
    std::string text = "new";
    std::vector<std::int32_t> list{3};
    entt::entity link = entt::null;
};
enum class Slot : std::uint8_t {
    tiny,
    natural,
    whole,
    wide,
    real,
    other_real,
    precise,
    text,
    list,
    link
};

/// Any field's value. A number is a list of one, and a text a list of its letters.
struct Content {
    std::vector<double> numbers{};
    NetRef link{};
};

struct Field {
    /// Stays through every patch.
    int identity = 0;
    std::vector<std::string> names;
    Slot slot{};
    int low = 0;
    int high = 0;
    /// Of a float.
    float step = 0;
    /// Of a text or a list.
    std::size_t bound = 0;
};

struct Type {
    /// It also picks the C++ type.
    std::uint32_t id = 0;
    std::string name;
    bool is_only_saved = false;
    std::vector<Field> fields{};
};

class Game {
public:
    explicit Game(std::mt19937& random);

    void patch();
    [[nodiscard]] Schema schema() const;
    [[nodiscard]] const Type* find(std::uint32_t id) const;

    std::uint32_t tick_rate = 60;
    std::vector<Type> types;
    /// Each may have every type.
    std::vector<ArchetypeId> archetypes{1, 2, 3};

private:
    int between(int low, int high) { return std::uniform_int_distribution{low, high}(*random_); }
    template <typename Element>
    Element& any(std::vector<Element>& list) {
        return list[(*random_)() % list.size()];
    }
    std::string new_name(const char* start) { return start + std::to_string(++made_); }
    void add_type();
    void add_field(Type& type);
    void choose_bounds(Field& field);
    void move_number(Type& type);

    std::mt19937* random_;
    int made_ = 0;
    std::uint32_t last_id_ = 0;
};

/// Null if the entity lacks the type.
const Slots* find_slots(entt::const_handle entity, const Type& type);
Slots& add_slots(entt::handle entity, const Type& type);
Content read(const Slots& slots, const Field& field, const World& world);
/// Gives the field a value within its bounds.
void shuffle(Slots& slots, const Field& field, entt::entity link, std::mt19937& random);
/// Cuts the content to the field's bounds, and returns how many cuts that took.
std::uint64_t fit(Content& content, const Field& field);

} // namespace entangle::test::random_game
