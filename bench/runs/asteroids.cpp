#include "scene/asteroids.hpp"

#include "benchmarks.hpp"
#include "meter.hpp"
#include "scene/check.hpp"

#include <entangle/link.hpp>

#include <fmt/format.h>

#include <map>
#include <numbers>

namespace bench {

namespace {

constexpr unsigned rotation_bits = 11;
constexpr std::uint32_t asteroid_ticks_per_send = 2;

struct Transform {
    glm::vec3 position{};
    glm::quat rotation{};
};

entangle::Schema asteroid_schema() {
    entangle::SchemaBuilder types;
    types.tick_rate(Asteroids::tick_rate);
    types.component<Transform>(1, "Transform")
        .field("position", &Transform::position, entangle::precision(position_step))
        .field("rotation", &Transform::rotation, entangle::rotation(rotation_bits));
    types.archetype(body_archetype, "Asteroid").updates<Transform>();
    return must(types.build());
}

Transform transform_of(const Asteroids::Body& body) {
    return {glm::vec3{body.position}, glm::quat{body.rotation}};
}

/// Three parts are each within half a level. The largest follows from those, within three halves.
bool is_rounded(const Transform& shown, const Transform& exact) {
    constexpr double half_level = 0.501 / (std::numbers::sqrt2 * ((1U << (rotation_bits - 1)) - 1));
    const glm::quat off = glm::dot(shown.rotation, exact.rotation) < 0
                              ? shown.rotation + exact.rotation
                              : shown.rotation - exact.rotation;
    int coarse = 0;
    for (int part = 0; part < 4; ++part) {
        const double error = std::abs(off[part]);
        coarse += error <= half_level ? 0 : error <= 3 * half_level ? 1 : 2;
    }
    for (int axis = 0; axis < 3; ++axis) {
        coarse +=
            bench::is_rounded(shown.position[axis], exact.position[axis], position_step) ? 0 : 2;
    }
    return coarse <= 1;
}

/// A server with the asteroids, and one client that sees all.
class AsteroidSession {
public:
    explicit AsteroidSession(const AsteroidsOptions& options)
        : field_{options.seed},
          link_{*end_, entangle::LinkFaults::symmetric(1ms * options.round_trip_ms)} {
        refs_.reserve(field_.bodies().size());
        for (const Asteroids::Body& body : field_.bodies()) {
            refs_.push_back(must(server_.spawn(body_archetype, transform_of(body))));
        }
        server_.commit_spawns();
    }

    void tick(Meter& meter) {
        field_.step();
        std::vector<Transform>& states = past_[server_.tick() + 1];
        const auto transforms = server_registry_.view<Transform>();
        states.resize(refs_.size());
        for (std::size_t index = 0; index < refs_.size(); ++index) {
            transforms.get<Transform>(server_.resolve(refs_[index])) = states[index] =
                transform_of(field_.bodies()[index]);
        }
        // Every second tick sends. The others take next to no time, and would unsettle the median.
        const std::uint64_t sends = server_.statistics().sends;
        has_just_sent_ ? server_.update(now_) : meter.measure([&] { server_.update(now_); });
        has_just_sent_ = server_.statistics().sends > sends;
        // The link takes a datagram in at one poll and lets it out at another, so it needs many.
        for (const Time next = server_.next_tick_time(); now_ < next;
             now_ = std::min(now_ + 2ms, next)) {
            client_.update(now_);
        }
        require_connected(client_);
        past_.erase(past_.begin(), past_.lower_bound(client_.server_tick()));
    }

    /// Nothing is lost, so the client must have every body as it was in the newest send to arrive.
    void check(Tally& tally) const {
        const std::vector<Transform>& states = past_.at(client_.server_tick());
        for (std::size_t index = 0; index < refs_.size(); ++index) {
            const entt::entity entity = client_.resolve(refs_[index]);
            tally.values_checked += 2;
            if (entity == entt::null ||
                !is_rounded(client_registry_.get<Transform>(entity), states[index])) {
                tally.fail(client_, fmt::format("asteroid {} is missing or wrong", index));
            }
        }
    }

    [[nodiscard]] std::size_t size() const { return refs_.size(); }
    [[nodiscard]] entangle::ServerStatistics statistics() const { return server_.statistics(); }

private:
    Asteroids field_;
    entangle::Schema schema_ = asteroid_schema();
    entangle::MemoryNetwork network_;
    std::unique_ptr<entangle::Transport> end_ = network_.client();
    entangle::FaultyTransport link_;
    entt::registry server_registry_;
    entt::registry client_registry_;
    entangle::Client client_{client_registry_, schema_, link_};
    std::vector<entangle::NetRef> refs_;
    std::map<entangle::Tick, std::vector<Transform>> past_;
    Time now_{};
    entangle::Server server_{
        server_registry_, schema_, network_.server(), {.ticks_per_send = asteroid_ticks_per_send}};
    bool has_just_sent_ = false;
};

} // namespace

Report run_asteroids(const AsteroidsOptions& options) {
    AsteroidSession session{options};
    Meter meter;
    for (std::size_t tick = 0; tick < std::size_t{5} * Asteroids::tick_rate; ++tick) {
        session.tick(meter);
    }

    meter = {};
    Tally tally;
    const entangle::ServerStatistics before = session.statistics();
    for (std::size_t tick = 0; tick < options.ticks; ++tick) {
        session.tick(meter);
        session.check(tally);
    }

    const entangle::ServerStatistics after = session.statistics();
    const std::uint64_t bytes = after.bytes_sent - before.bytes_sent;
    Report report;
    report.add("scene", "asteroids");
    report.add("clients", std::uint64_t{1});
    report.add("entities", session.size());
    report.add("round_trip_ms", static_cast<std::uint64_t>(options.round_trip_ms));
    report.add(meter);
    report.add("bytes_per_client_tick", ratio(bytes, options.ticks));
    report.add("bytes_per_body_update",
               ratio(bytes, (after.sends - before.sends) * session.size()));
    report.add("peak_rss_mib", peak_rss_mib());
    report.add(tally);
    return report;
}

} // namespace bench
