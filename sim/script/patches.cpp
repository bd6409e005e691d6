// What only a patched game does: it has state that some clients lack or may not see, and is saved.

#include "script/operations.hpp"

namespace sim {
namespace {

/// Changes what a client that is behind knows nothing of.
bool wear_out(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity) {
        return false;
    }
    if (entity.all_of<Stats>()) {
        entity.patch<Stats>([](Stats& stats) { ++stats.seniority; });
    }
    if (entity && fixture.random.chance(0.3)) {
        entity.remove<Dents>();
    } else if (entity) {
        entity.emplace_or_replace<Dents>(std::vector{pick_entity(fixture).entity()},
                                         fixture.random.real(0, 9));
    }
    return true;
}

/// `LeakCheck` knows of nobody who may have the text, so it must be in no datagram.
bool keep_dossier(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (entity) {
        entity.emplace_or_replace<Dossier>(marked_text(fixture, longest_label));
    }
    return static_cast<bool>(entity);
}

void check_loaded(const Fixture& fixture, const entangle::Server& other, NetRef ref) {
    const entt::entity original = fixture.server.resolve(ref);
    if (original == entt::null) {
        fail(promise::state, "entity {} was loaded, but not saved", name(ref));
    }
    State saved;
    State loaded;
    read_state(fixture.server, original, saved);
    read_state(other, other.resolve(ref), loaded);
    const auto is_kept = [&](NetRef target) { return other.resolve(target) != entt::null; };
    for (std::size_t part = 0; part < saved.size(); ++part) {
        for (Reference& reference : saved[part].references) {
            reference = is_kept(reference.target) ? reference : Reference{};
        }
        std::erase_if(saved[part].by_entity,
                      [&](const auto& entry) { return !is_kept(entry.first); });
        if (part != part_of<entangle::Owner> && saved[part] != loaded[part]) {
            fail(promise::state, "entity {} was loaded with another {}. {}", name(ref),
                 part_name(part), number_mismatch(saved[part], loaded[part]));
        }
    }
    const auto* dossier = fixture.registry.try_get<Dossier>(original);
    const auto* copy = other.registry().try_get<Dossier>(other.resolve(ref));
    if (dossier != nullptr && (copy == nullptr || copy->word != dossier->word)) {
        fail(promise::state, "entity {} was loaded without its dossier", name(ref));
    }
}

bool save_and_load(Fixture& fixture) {
    const auto save = fixture.server.save();
    require(save, "Server::save");
    entangle::testing::Harness other{fixture.plan.schema(fixture.random.between<Patch>(1, 3)),
                                     {.server = {.on_warning = {}}}};
    const auto loaded = other.server.load(save->encode().bytes);
    require(loaded, "Server::load");
    for (const entt::entity entity : loaded->entities) {
        check_loaded(fixture, other.server, other.server.ref(entity));
    }
    fixture.findings.count("entities loaded", loaded->entities.size());
    // What the save has left out must be on its way out.
    for (const entt::entity entity : fixture.registry.view<entangle::Replicated>()) {
        if (const NetRef ref = fixture.server.ref(entity);
            ref && other.server.resolve(ref) == entt::null) {
            fixture.unsaved.emplace_back(ref, fixture.server.tick());
        }
    }
    if (other.server.tick() != fixture.server.tick()) {
        fail(promise::state, "a loaded world has another tick");
    }
    return true;
}

} // namespace

void check_unsaved(Fixture& fixture) {
    std::erase_if(fixture.unsaved, [&](const auto& entry) {
        const bool is_due = fixture.server.tick() > entry.second;
        if (is_due && fixture.server.resolve(entry.first) != entt::null) {
            fail(promise::state, "entity {} lives on, but was not saved", name(entry.first));
        }
        return is_due;
    });
}

std::vector<Operation> patch_operations() {
    return {{"wear out", 40, wear_out},
            {"keep a dossier", 15, keep_dossier},
            {"save and load", 4, save_and_load, false}};
}

} // namespace sim
