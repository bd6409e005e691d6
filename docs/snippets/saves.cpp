#include "game.hpp"

#include <entangle/save_file.hpp>

#include <set>

namespace manual::saves {

struct Errand {
    entt::entity goal = entt::null;
};
struct Purse {
    int gold = 0;
    int gems = 0;
};
struct OldPurse {
    int silver = 0;
};

bool keep_playing();
bool is_time_to_save();
entangle::Time read_clock();
void build_new_world(entangle::Server& server);
void back_up(const std::filesystem::path& file);
void give_first_sword(entangle::Server& server, entt::entity player);
void store(std::string_view account, entangle::Bytes bytes);
std::vector<std::byte> fetch(std::string_view account);

void describe(entangle::SchemaBuilder& types) {
    types.saved<Errand>(20, "Errand").field("goal", &Errand::goal);

    types.component<Health>(2, "Health").field("points", &Health::points).formerly("hp");

    types.structure<OldPurse>("OldPurse").field("silver", &OldPurse::silver);
    types.component<Purse>(7, "Purse")
        .field("gold", &Purse::gold)
        .field("gems", &Purse::gems)
        .version(2)
        .upgrade_from<OldPurse>(
            1, [](const OldPurse& old, Purse& purse) { purse.gold = old.silver / 10; });
}

void finish_players(entangle::SchemaBuilder& types, entangle::Server& server) {
    types.recipe(Kind::player, [&](entt::handle player, entangle::Role role) {
        if (role == entangle::Role::authority && !player.all_of<entangle::Restored>()) {
            player.emplace<Errand>();
            give_first_sword(server, player);
        }
    });
}

void keep_world(entangle::Server& server) {
    entangle::SaveFile file{"world.save"};
    if (!file.exists()) {
        build_new_world(server);
    } else if (const auto loaded = file.load(server); !loaded) {
        report(loaded.error());
        return; // A new world would overwrite the file.
    } else if (!loaded->losses.empty()) {
        back_up("world.save"); // The next save will lack what a patch has lost.
    }
    while (keep_playing()) {
        server.update(read_clock());
        if (is_time_to_save() && !file.busy()) {
            file.write(server.save().value());
        }
    }
    file.write(server.save().value());
    if (const entangle::Result<> saved = file.finish(); !saved) {
        report(saved.error());
    }
}

void log_out(entangle::Server& server, entt::entity hero, std::string_view account) {
    store(account, server.save(std::array{hero}).value().encode().bytes);
}

void log_in(entangle::Server& server, entangle::ClientId client, std::string_view account) {
    const auto loaded = server.load(fetch(account), {.ids = entangle::Ids::fresh});
    if (loaded && !loaded->entities.empty() &&
        server.entities(Kind::player).contains(loaded->entities.front())) {
        server.registry().emplace<entangle::Owner>(loaded->entities.front(), client);
    }
}

entangle::ServerSettings admit_patches(const std::set<std::uint64_t>& tested) {
    entangle::ServerSettings settings;
    settings.allows_schema = [tested](std::uint64_t hash) { return tested.contains(hash); };
    return settings;
}

} // namespace manual::saves
