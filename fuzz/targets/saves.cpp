// A save or an export, as a server loads or adopts it and as the `entangle` command reads it. No
// mutation would get the checksum right, so an input is a choice of what to do, and the rest.

#include "ends.hpp"
#include "migration/archive/format.hpp"
#include "report.hpp"
#include "target.hpp"
#include "tools/commands.hpp"

#include <nlohmann/json.hpp>

#include <sstream>

namespace fuzz {
namespace {

namespace wire = entangle::wire;

constexpr std::size_t checksum_bytes = 8;
constexpr std::size_t max_loaded_bytes = std::size_t{4} << 20U;

const entangle::Schema& schema_of(sim::Patch patch) {
    static const auto all = [] {
        std::map<sim::Patch, entangle::Schema> made;
        for (const auto each :
             {sim::Patch::none, sim::Patch::behind, sim::Patch::current, sim::Patch::ahead}) {
            made.emplace(each, sim::make_schema(tick_rate, sim::Prediction::as_sent,
                                                sim::Intervals::on, each));
        }
        return made;
    }();
    return all.at(patch);
}

struct LoneServer {
    sim::Patch patch{};
    entangle::MemoryNetwork network{};
    entt::registry registry{};
    entangle::Server server{
        registry,
        schema_of(patch),
        network.server(),
        {.on_warning = {}, .allows_schema = [](std::uint64_t) { return true; }}};
};

void check_dump(Bytes save) {
    auto archive = entangle::migration::read_archive(save, nullptr);
    if (!archive) {
        return;
    }
    const entangle::tools::OpenedSave opened{*std::move(archive)};
    std::stringstream text;
    entangle::tools::dump(opened, text);
    for (std::string line; std::getline(text, line);) {
        if (!nlohmann::json::accept(line)) {
            sim::fail(sim::promise::hostile_peers, "a line of the dump is not JSON");
        }
    }
    entangle::tools::print_info(opened, text);
}

void check_life_goes_on(LoneServer& host) {
    const auto client_end = host.network.client();
    ClientEnd watcher{*client_end, {}};
    for (int tick = 0; tick < (host.patch == sim::Patch::none ? 4 : 7); ++tick) {
        watcher.update(Time{tick * tick_length});
        host.server.update(Time{tick * tick_length});
    }
    if (watcher.client.statistics().connection.datagrams_malformed != 0) {
        sim::fail(sim::promise::hostile_peers, "what was loaded cannot be replicated");
    }
    LoneServer next{host.patch};
    if (const auto again =
            next.server.load(host.server.save()->encode().bytes, {.ids = entangle::Ids::fresh});
        !again) {
        sim::fail(sim::promise::hostile_peers, "what was loaded cannot be saved: {}",
                  again.error().message);
    }
}

bool load_save(Bytes input) {
    const unsigned choice = take_byte(input);
    wire::BitWriter sealed;
    sealed.append(input);
    wire::put_wide(sealed, wire::fingerprint(input), 64);
    check_dump(sealed.bytes());

    LoneServer host{static_cast<sim::Patch>(choice % 4)};
    const entangle::Ids ids = (choice & 4U) != 0 ? entangle::Ids::fresh : entangle::Ids::keep;
    const bool is_in = (choice & 8U) != 0
                           ? static_cast<bool>(host.server.adopt(sealed.bytes()))
                           : static_cast<bool>(host.server.load(
                                 sealed.bytes(), {.ids = ids, .max_bytes = max_loaded_bytes}));
    if (is_in) {
        check_life_goes_on(host);
    } else if (!host.registry.storage<entangle::Identity>().empty() ||
               host.server.tick() != entangle::Tick{}) {
        sim::fail(sim::promise::hostile_peers, "a refused save has left something behind");
    }
    return is_in;
}

/// Parts and worlds of each patch, for each patch.
std::vector<Input> save_seeds() {
    std::vector<Input> seeds;
    sim::Random random{1};
    for (unsigned number = 0; number < 24; ++number) {
        const bool is_export = number >= 16;
        LoneServer host{static_cast<sim::Patch>(number / 4 % 4)};
        const std::array both{*host.server.spawn_now(random.between<sim::Kind>(1, 4)),
                              *host.server.spawn_now(random.between<sim::Kind>(1, 4))};
        host.registry.emplace<entangle::Group>(both[1], both[0]);
        host.registry.emplace<entangle::Expiry>(both[1], entangle::Tick{9});
        host.registry.emplace<sim::Dossier>(both[0], "word");
        for (int round = 0; round < 2; ++round) {
            add_random_components({host.registry, both[0]}, both[1], random);
            add_random_components({host.registry, both[1]}, both[0], random);
        }
        Input seed =
            is_export ? *host.server.export_entities(both) : host.server.save()->encode().bytes;
        seed.resize(seed.size() - checksum_bytes);
        seed.insert(seed.begin(),
                    static_cast<std::byte>(is_export ? 8 + number / 4 % 4 : number % 8));
        seeds.push_back(std::move(seed));
    }
    return seeds;
}

const bool saves_added = add_target("saves", {load_save, save_seeds});

} // namespace
} // namespace fuzz
