#include "costs/rig.hpp"

namespace bench::costs {
namespace {

entangle::Schema rich_schema(std::uint32_t tick_rate) {
    constexpr std::size_t most = 200'000;
    entangle::SchemaBuilder types;
    types.tick_rate(tick_rate);
    types.component<Position>(1, "Position")
        .interest_position("value", &Position::value, entangle::precision(position_step))
        .interpolated();
    types.component<Yaw>(2, "Yaw").field("radians", &Yaw::radians, entangle::angle(yaw_bits));
    types.component<Health>(3, "Health").field("points", &Health::points);
    types.component<Name>(4, "Name").field("text", &Name::text, entangle::max_length(64));
    types.component<Target>(5, "Target").field("entity", &Target::entity);
    types.structure<Slot>("Slot")
        .field("item", &Slot::item)
        .field("count", &Slot::count)
        .field("wear", &Slot::wear);
    types.component<Bag>(6, "Bag").field("slots", &Bag::slots, entangle::max_size(most));
    types.component<Ledger>(7, "Ledger")
        .field("amounts", &Ledger::amounts, entangle::max_size(most));
    types.component<Crew>(8, "Crew").field("members", &Crew::members, entangle::max_size(most));
    types.component<Voxels>(9, "Voxels").field("cells", &Voxels::cells);
    types.component<Fuel>(10, "Fuel").field("litres", &Fuel::litres).predicted();
    types.component<Pose>(11, "Pose")
        .field("position", &Pose::position, entangle::precision(position_step))
        .field("velocity", &Pose::velocity, entangle::precision(position_step))
        .predicted();
    types.message<Letter>(1, "Letter")
        .field("text", &Letter::text, entangle::max_length(250'000))
        .field("about", &Letter::about);
    types.archetype(Kind::body, "Body").updates<Position, Yaw, Health>().may_have<Name, Target>();
    types.archetype(Kind::item, "Item")
        .updates<Health>()
        .may_have<Bag, Ledger, Crew, Voxels, Target>();
    types.archetype(Kind::statue, "Statue", {.freeze_out_of_view = true}).updates<Position>();
    types.archetype(Kind::unit, "Unit").updates<Fuel>();
    types.archetype(Kind::prop, "Prop", {.predictable = true}).updates<Pose>();
    types.archetype(Kind::herd, "Herd")
        .updates<Position>()
        .send_interval(2, 25)
        .send_interval(4, 50);
    return must(types.build());
}

entangle::ServerSettings without_warnings(entangle::ServerSettings settings) {
    settings.on_warning = {};
    settings.limits.max_clients = settings.limits.max_pending_joins = 100'000;
    return settings;
}

/// Larger than the caches of common processors.
void flush_caches() {
    constexpr std::size_t line = 64;
    static std::vector<std::uint8_t> other_data(std::size_t{96} * 1024 * 1024);
    for (std::size_t at = 0; at < other_data.size(); at += line) {
        ++other_data[at];
    }
}

} // namespace

double time_of(const std::function<void()>& work, Caches caches) {
    if (caches == Caches::cold) {
        flush_caches();
    }
    const Duration start = Meter::thread_cpu_time();
    work();
    return in_milliseconds(Meter::thread_cpu_time() - start);
}

glm::vec3 scatter(Random& random, double side) {
    return {random.between(-side / 2, side / 2), random.between(-side / 2, side / 2), 0};
}

Slot random_slot(Random& random) {
    return {static_cast<std::uint16_t>(random.below(2000)),
            static_cast<std::uint8_t>(random.below(65)),
            static_cast<std::uint16_t>(random.below(10'000))};
}

Bag random_bag(Random& random, std::size_t slots) {
    Bag bag;
    std::generate_n(std::back_inserter(bag.slots), slots, [&] { return random_slot(random); });
    return bag;
}

void fill_with_ground(Voxels& voxels, Random& random) {
    for (std::uint8_t& cell : std::span{voxels.cells}.first(voxels.cells.size() / 2)) {
        cell = static_cast<std::uint8_t>(random.chance(0.02) ? 10 + random.below(8) : 1);
    }
}

Rig::Rig(entangle::ServerSettings settings, std::uint32_t tick_rate)
    : schema_{rich_schema(tick_rate)},
      server{registry, schema_, network_.server(), without_warnings(std::move(settings))} {}

std::vector<entangle::ClientId> Rig::join(std::size_t count, Cost* cost) {
    const std::size_t first = load_clients_.size();
    while (load_clients_.size() < first + count) {
        load_clients_.emplace_back(schema_, *ends_.emplace_back(network_.client()));
    }
    if (cost != nullptr) {
        *cost = run(10);
    } else {
        settle(10);
    }
    std::vector<entangle::ClientId> ids;
    for (const entangle::testing::LoadClient& client : std::span{load_clients_}.subspan(first)) {
        if (ids.emplace_back(client.id()) == entangle::ClientId::none) {
            throw std::runtime_error{"a client could not join"};
        }
    }
    return ids;
}

entangle::Client& Rig::join_fully(entangle::ClientSettings settings, entangle::LinkFaults faults) {
    full_.emplace(schema_, network_.client(), std::move(settings), std::move(faults));
    catch_up();
    return full_->client;
}

entt::entity Rig::look(entangle::ClientId client, glm::vec3 from, float radius) {
    const entt::entity eye = registry.create();
    registry.emplace<Position>(eye, from);
    registry.emplace<entangle::Viewpoint>(eye, client, radius);
    return eye;
}

Cost Rig::tick() {
    const std::uint64_t sent = server.statistics().bytes_sent;
    Cost cost{time_of([&] { server.update(now_, systems); }, caches)};
    cost.bytes = static_cast<double>(server.statistics().bytes_sent - sent);
    for (entangle::testing::LoadClient& client : load_clients_) {
        client.update(now_);
    }
    if (full_) {
        cost.client = time_of(
            [&] {
                full_->client.update(now_);
                full_->client.present(now_);
            },
            caches);
        require_connected(full_->client);
    }
    now_ = server.next_tick_time();
    return cost;
}

Cost Rig::run(std::size_t ticks, const std::function<void()>& before_each) {
    Cost sum;
    for (; ticks > 0; --ticks) {
        if (before_each) {
            before_each();
        }
        const Cost each = tick();
        sum = {sum.server + each.server, sum.client + each.client, sum.bytes + each.bytes};
    }
    return sum;
}

void Rig::settle(std::size_t ticks, const std::function<void()>& before_each) {
    const Caches measured = std::exchange(caches, Caches::warm);
    run(ticks, before_each);
    caches = measured;
}

Cost Rig::steady(const std::function<void()>& before_each) {
    constexpr std::size_t ticks = 31;
    settle(ticks, before_each);
    std::array<std::vector<double>, 3> all;
    while (all[0].size() < ticks) {
        const Cost each = run(1, before_each);
        all[0].push_back(each.server);
        all[1].push_back(each.client);
        all[2].push_back(each.bytes);
    }
    return {quantile(all[0], 0.5), quantile(all[1], 0.5), quantile(all[2], 0.5)};
}

Cost Rig::catch_up() {
    const entangle::Client& client = full_->client;
    const auto has_all = [&] {
        const auto session = server.statistics(client.id());
        const std::size_t held =
            static_cast<std::size_t>(std::ranges::distance(full_->registry.view<entangle::Identity>(
                entt::exclude<entangle::OutOfView, entangle::Despawning>)));
        return client.state() == entangle::ClientState::playing && session &&
               session->waiting_entities == 0 && session->visible_entities == held;
    };
    Cost sum;
    for (int ticks = 0; ticks < 4 || !has_all(); ++ticks) {
        if (ticks == 10'000) {
            throw std::runtime_error{"a client never caught up"};
        }
        const Cost each = tick();
        sum = {sum.server + each.server, sum.client + each.client, sum.bytes + each.bytes};
    }
    return sum;
}

} // namespace bench::costs
