#include "oracle/state.hpp"

#include "report.hpp"

#include <bit>
#include <numbers>

namespace sim {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// Turns components into values. With a server it applies the schema's limits; without, it reads
/// a client and takes what is there.
class Flattener {
public:
    Flattener(const entt::registry& registry, const entangle::Server* server)
        : registry_{registry}, server_{server} {}

    template <typename... Components>
    void read_all(entt::entity entity, State& state, entt::type_list<Components...> /*parts*/) {
        (read<Components>(entity, state[part_of<Components>]), ...);
    }

    template <typename Component>
    void write(const Component* component, Value& value) {
        value.present = component != nullptr;
        value.numbers.clear();
        value.references.clear();
        value.by_entity.clear();
        value.watermark = {};
        value.text_bytes = 0;
        if (component != nullptr) {
            value_ = &value;
            add(*component);
        }
    }

private:
    template <typename Component>
    void read(entt::entity entity, Value& value) {
        if constexpr (std::is_empty_v<Component>) {
            value.present = registry_.all_of<Component>(entity);
        } else {
            write(registry_.try_get<Component>(entity), value);
        }
    }

    void exact(const char* field, double value) { value_->numbers.push_back({field, value}); }

    void wide(const char* field, std::uint64_t bits) {
        exact(field, static_cast<std::uint32_t>(bits >> 32U));
        exact(field, static_cast<std::uint32_t>(bits));
    }

    void text(const char* field, const std::string& bytes) {
        exact(field, static_cast<double>(bytes.size()));
        wide(field, std::hash<std::string>{}(bytes));
        value_->watermark = watermark_of(bytes);
        value_->text_bytes = bytes.size();
    }

    void vector(const char* field, glm::vec3 value, double step) {
        for (const float axis : {value.x, value.y, value.z}) {
            value_->numbers.push_back({field, axis, step});
        }
    }

    [[nodiscard]] double limited(double value, double low, double high) const {
        if (server_ == nullptr) {
            return value;
        }
        return std::isnan(value) ? 0 : std::clamp(value, low, high);
    }

    void reference(entt::entity target) {
        const NetRef ref = server_ ? server_->ref(target) : identity_of(registry_, target);
        value_->references.push_back({ref, target == entt::null});
    }

    void add(const Position& position) { vector("value", position.value, position_step); }

    void orientation(float yaw, glm::quat rotation) {
        value_->numbers.push_back({"yaw", yaw, full_turn / (1U << yaw_bits), true});
        // A quaternion and its negation are one rotation, so compare what it does.
        constexpr double turned_axis_step = 24.0 / (1U << rotation_bits);
        vector("rotation", rotation * glm::vec3{1, 0, 0}, turned_axis_step);
        vector("rotation", rotation * glm::vec3{0, 1, 0}, turned_axis_step);
    }

    void add(const Motion& motion) {
        vector("velocity", motion.velocity, position_step);
        orientation(motion.yaw, motion.rotation);
    }

    void add(const Badge& badge) {
        text("title", badge.title);
        exact("rank", badge.rank);
        reference(badge.mate);
    }

    void add(const Pose& pose) {
        orientation(pose.yaw, pose.rotation);
        for (const float axis : {pose.aim.x, pose.aim.y}) {
            value_->numbers.push_back({"aim", limited(axis, -aim_limit, aim_limit), aim_step});
        }
    }

    void add(const Stats& stats) {
        exact("alert", stats.alert ? 1 : 0);
        exact("level", limited(stats.level, lowest_level, highest_level));
        wide("balance", static_cast<std::uint64_t>(stats.balance));
        wide("token", stats.token);
        exact("mood", number(stats.mood));
        exact("ratio", stats.ratio);
        exact("mass", stats.mass);
        exact("width", stats.extent.width);
        exact("height", stats.extent.height);
    }

    void add(const Cargo& cargo) {
        text("label", cargo.label);
        exact("items", static_cast<double>(cargo.items.size()));
        for (const Item& item : cargo.items) {
            add(item);
        }
        exact("has price", cargo.price ? 1 : 0);
        exact("price", cargo.price.value_or(0));
        for (const std::uint16_t slot : cargo.slots) {
            exact("slots", slot);
        }
    }

    void add(const Item& item) {
        exact("count", item.count);
        reference(item.maker);
    }

    void add(const Hoard& hoard) {
        const auto digest = [&](const char* field, std::string_view bytes) {
            wide(field, std::hash<std::string_view>{}(bytes));
        };
        exact("shelf", static_cast<double>(hoard.shelf.size()));
        std::ranges::for_each(hoard.shelf, [&](const Item& item) { add(item); });
        digest("tiles", {reinterpret_cast<const char*>(hoard.tiles.data()), hoard.tiles.size()});
        value_->text_bytes = hoard.tiles.size();
        exact("notes", static_cast<double>(hoard.notes.size()));
        for (const auto& [key, note] : hoard.notes) {
            exact("key", key);
            digest("note", note);
        }
        exact("perks", static_cast<double>(hoard.perks.size()));
        std::ranges::for_each(hoard.perks, [&](std::int16_t perk) { exact("perk", perk); });
        exact("alternative", static_cast<double>(hoard.held.index()));
        if (const auto* item = std::get_if<Item>(&hoard.held)) {
            add(*item);
        } else if (const auto* amount = std::get_if<std::int16_t>(&hoard.held)) {
            exact("held", *amount);
        }
        for (const auto& [foe, grudge] : hoard.grudges) {
            const NetRef ref = server_ ? server_->ref(foe) : identity_of(registry_, foe);
            if (ref || server_ == nullptr) {
                value_->by_entity[ref] = grudge;
            }
        }
    }

    void add(const Flight& flight) {
        vector("velocity", flight.velocity, position_step);
        exact("fuse", flight.fuse);
    }

    void add(const Tether& tether) {
        reference(tether.ends[0]);
        reference(tether.ends[1]);
    }

    void add(const Birthmark& birthmark) {
        exact("insertion", birthmark.insertion);
        exact("value", birthmark.value);
    }

    void add(const Blob& blob) { text("bytes", blob.bytes); }
    void add(const Link& link) { reference(link.target); }
    void add(const entangle::Owner& owner) { exact("client", number(owner.client)); }
    void add(const entangle::Parent& parent) { reference(parent.entity); }

    void add(const auto& counter) {
        exact("value", counter.value);
        if constexpr (requires { counter.word; }) {
            text("word", counter.word);
        }
    }

    const entt::registry& registry_;
    const entangle::Server* server_;
    Value* value_ = nullptr;
};

template <typename... Components>
auto names_of(entt::type_list<Components...> /*parts*/) {
    return std::array{entt::type_name<Components>::value()...};
}

bool is_nearest_step(const Number& actual, double shown) {
    const double error = shown - actual.value;
    // Leaves room for the rounding of floats, and for a tie to go either way.
    constexpr double half = 0.505;
    return std::abs(actual.is_angle ? std::remainder(error, full_turn) : error) <=
           actual.step * half;
}

} // namespace

std::string_view part_name(std::size_t part) {
    const std::string_view qualified = names_of(Parts{})[part];
    return qualified.substr(qualified.rfind(':') + 1);
}

void read_state(const entangle::Server& server, entt::entity entity, State& state) {
    Flattener{server.registry(), &server}.read_all(entity, state, Parts{});
}

void read_state(const entangle::Client& client, entt::entity entity, State& state) {
    Flattener flattener{client.registry(), nullptr};
    flattener.read_all(entity, state, Parts{});
    if (client.registry().all_of<entangle::AutonomousProxy>(entity)) {
        const auto position = client.confirmed<Position>(entity);
        flattener.write(position ? &*position : nullptr, state[part_of<Position>]);
        const auto flight = client.confirmed<Flight>(entity);
        flattener.write(flight ? &*flight : nullptr, state[part_of<Flight>]);
        const auto motion = client.confirmed<Motion>(entity);
        flattener.write(motion ? &*motion : nullptr, state[part_of<Motion>]);
    }
}

void read_predicted(const entangle::Server& server, entt::entity entity, State& state) {
    Flattener{server.registry(), &server}.read_all(entity, state,
                                                   entt::type_list<Position, Flight, Motion>{});
}

void read_drawn(const entangle::Client& client, entt::entity entity, State& state) {
    Flattener flattener{client.registry(), nullptr};
    flattener.write(client.shown<Position>(entity), state[part_of<Position>]);
    flattener.write(client.shown<Pose>(entity), state[part_of<Pose>]);
    flattener.write(client.shown<Badge>(entity), state[part_of<Badge>]);
    flattener.write(client.shown<entangle::Parent>(entity), state[part_of<entangle::Parent>]);
}

std::string number_mismatch(const Value& actual, const Value& shown) {
    // Lengths come before what they count, so a difference in size shows in the common part.
    const std::size_t common = std::min(actual.numbers.size(), shown.numbers.size());
    for (std::size_t index = 0; index < common; ++index) {
        const Number& wanted = actual.numbers[index];
        if (!is_nearest_step(wanted, shown.numbers[index].value)) {
            return fmt::format("{} is {}, not {}", wanted.field, shown.numbers[index].value,
                               wanted.value);
        }
    }
    return {};
}

NetRef identity_of(const entt::registry& registry, entt::entity entity) {
    const auto* identity =
        registry.valid(entity) ? registry.try_get<entangle::Identity>(entity) : nullptr;
    // A predicted spawn has a local id until the server's takes its place.
    constexpr entangle::NetId first_local_id{std::uint64_t{1} << 63U};
    return identity && identity->ref.id < first_local_id ? identity->ref : NetRef{};
}

glm::vec3 place_in(const State& state) {
    const std::vector<Number>& axes = state[part_of<Position>].numbers;
    return {axes[0].value, axes[1].value, axes[2].value};
}

} // namespace sim
