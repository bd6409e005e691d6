#include "game.hpp"

#include <thread>

namespace crossplay {

entangle::Schema make_schema() {
    using namespace entangle;
    SchemaBuilder types;
    types.tick_rate(30);
    const auto describe = [](auto type) {
        type.field("seed", &Sample::seed)
            .field("wide", &Sample::wide)
            .field("position", &Sample::position, precision(0.125F))
            .field("exact", &Sample::exact)
            .field("yaw", &Sample::yaw, angle(12))
            .field("turn", &Sample::turn, rotation(12))
            .field("text", &Sample::text, max_length(32))
            .field("list", &Sample::list, max_size(4));
    };
    describe(types.component<Sample>(1, "Sample"));
    describe(types.input<Echo>(1, "Echo"));
    describe(types.message<Letter>(1, "Letter"));
    types.component<Neighbour>(2, "Neighbour").field("entity", &Neighbour::entity);
    types.component<Orbit>(3, "Orbit")
        .field("position", &Orbit::position, precision(0.001F))
        .field("velocity", &Orbit::velocity)
        .predicted();
    types.archetype(Kind::exhibit, "Exhibit").updates<Sample, Neighbour>();
    types.archetype(Kind::planet, "Planet").updates<Orbit>();
    return types.build().value();
}

Sample sample_for(std::uint32_t seed) {
    const std::uint64_t bits = (seed + std::uint64_t{1}) * 0x9E37'79B9'7F4A'7C15U;
    const auto part = [&](unsigned shift) {
        return static_cast<float>(bits >> shift & 0xFFFU) - 2048;
    };
    return {.seed = seed,
            .wide = static_cast<std::int64_t>(bits),
            .position = glm::vec3{part(8), part(20), part(32)} / 8.F,
            .exact = static_cast<double>(bits >> 11U) / 3,
            .yaw = part(44) / 700,
            .turn = glm::normalize(glm::quat{3000, {part(4), part(16), part(28)}}),
            .text = std::to_string(seed / 16),
            .list = std::vector<std::int16_t>(seed / 64 % 5, static_cast<std::int16_t>(seed / 64))};
}

bool is_sound(const Sample& sample) {
    const Sample wanted = sample_for(sample.seed);
    return sample.wide == wanted.wide && sample.position == wanted.position &&
           sample.exact == wanted.exact && std::abs(sample.yaw - wanted.yaw) < 0.001F &&
           std::abs(glm::dot(sample.turn, wanted.turn)) > 0.99999F && sample.text == wanted.text &&
           sample.list == wanted.list;
}

void play(entangle::Step& step) {
    for (auto [entity, orbit] : step.view<Orbit>().each()) {
        const float distance = glm::length(orbit.position);
        orbit.velocity -= orbit.position * (60 * step.dt() / (distance * distance * distance));
        orbit.position += orbit.velocity * step.dt();
    }
}

bool run_until(const std::function<bool(entangle::Time)>& update) {
    using Clock = std::chrono::steady_clock;
    for (const entangle::Time end = Clock::now() + time_limit; Clock::now() < end;) {
        if (update(Clock::now())) {
            return true;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    return false;
}

} // namespace crossplay
