#include "addons/mesh/transfer/handoffs.hpp"

#include "addons/mesh/transfer/cargo.hpp"
#include "migration/family.hpp"

namespace entangle::mesh {

void Handoffs::send(std::span<const Survey::Move> moves, bool is_draining) {
    Redirects& redirects = parts_.travellers.redirects;
    std::map<RunId, Party> going;
    for (const auto& [to, party] : moves) {
        bool is_ready = true;
        for (const ClientId client : party.clients) {
            is_ready &= redirects.prepare(client, to, is_draining);
        }
        if (!is_ready) {
            for (const entt::entity entity : party.entities) {
                parts_.sender.escort(entity, to);
            }
            continue;
        }
        Party& all = going[to];
        all.entities.insert(all.entities.end(), party.entities.begin(), party.entities.end());
        all.clients.insert(all.clients.end(), party.clients.begin(), party.clients.end());
    }
    for (const auto& [to, all] : going) {
        send(to, all);
    }
    redirects.cancel_unprepared();
}

void Handoffs::send(RunId to, const Party& going) {
    detail::ServerHost& host = context_.host;
    // With their local followers.
    const Result<entt::sparse_set> family =
        migration::family_of(host.entities, going.entities, migration::Purpose::to_save,
                             host.lifecycle.queued_despawns());
    const Result<Save> save = context_.server.save(going.entities);
    if (!family || !save ||
        !std::ranges::all_of(going.clients,
                             std::bind_front(&Redirects::has_move, &parts_.travellers.redirects))) {
        // A listener of an earlier hand-off has destroyed or kicked one. The next survey will know.
        return;
    }
    Handoff handoff{context_.tick()};
    if (!family->empty()) {
        EncodedSave encoded = save->encode();
        handoff.cargo = {std::move(encoded.bytes), ties_of(context_, &*family)};
        if (!encoded.losses.empty()) {
            host.warnings.once(this, nullptr, [&] {
                return "a hand-off has lost something: " + mapping::summarise(encoded.losses);
            });
        }
    }
    for (const ClientId client : going.clients) {
        handoff.clients.push_back(parts_.travellers.depart(client));
        parts_.forwards.clients[client] = {to, handoff.tick};
    }
    host.inputs.end_streams(*family);
    for (const entt::entity entity : *family) {
        if (const NetRef ref = host.entities.shared_ref(entity)) {
            handoff.holders[ref.id] = parts_.sender.hand_off(entity, to);
            parts_.forwards.entities[ref.id] = {to, handoff.tick};
            parts_.ghosts.demote(entity, to);
        } else {
            host.entities.destroy(entity);
        }
    }
    entities_out_ += handoff.holders.size();
    clients_out_ += handoff.clients.size();
    parts_.channels.send(to, std::move(handoff));
}

Channels::Verdict Handoffs::take(const Handoff& handoff) {
    if (context_.is_early(handoff.tick)) {
        return Channels::Verdict::early;
    }
    world::EntityTable& entities = context_.host.entities;
    const Tick present = context_.tick();
    const bool is_recent = handoff.tick <= present &&
                           handoff.tick >= present - context_.ticks_in(std::chrono::seconds{1});
    // Lifetimes and inputs count from the tick at which the former server stopped.
    entities.set_tick(is_recent ? handoff.tick : present);
    const Result<std::vector<entt::entity>> arrived =
        unload(context_, parts_.ghosts, handoff.cargo);
    for (const Passage& passage :
         arrived ? std::span{handoff.clients} : std::span<const Passage>{}) {
        parts_.travellers.arrive(passage, present + 1);
        parts_.forwards.clients.erase(passage.client.pass.client);
    }
    entities.set_tick(present);
    if (!arrived) {
        context_.warn("cannot take a hand-off, and will try again: " + arrived.error().message);
        return Channels::Verdict::failed;
    }
    for (const auto& [id, holders] : handoff.holders) {
        parts_.sender.arrived(entities.directory().find(id).entity, holders);
        parts_.forwards.entities.erase(id);
    }
    if (is_recent && handoff.tick < present && context_.settings.catch_up) {
        catch_up(*arrived, handoff.tick + 1);
    }
    entities_in_ += handoff.holders.size();
    clients_in_ += handoff.clients.size();
    return Channels::Verdict::taken;
}

void Handoffs::catch_up(std::span<const entt::entity> entities, Tick first) {
    const std::function<void(Step&)>& systems = context_.settings.catch_up;
    detail::Borrowed<const std::function<void(Step&)>&> borrowed = systems;
    context_.host.events.set_muted(true);
    context_.host.step.catch_up(detail::Systems{&borrowed}, entities, first);
    context_.host.events.set_muted(false);
}

Result<> Handoffs::recover(const Checkpoint& checkpoint) {
    const Result<std::vector<entt::entity>> arrived =
        unload(context_, parts_.ghosts, checkpoint.cargo);
    if (!arrived) {
        return arrived.error();
    }
    for (const entt::entity entity : *arrived) {
        parts_.sender.arrived(entity, {});
        parts_.forwards.entities.erase(context_.host.entities.ref(entity).id);
    }
    for (const ClientRecord& client : checkpoint.clients) {
        parts_.travellers.arrive({client}, context_.tick() + 1);
        parts_.forwards.clients.erase(client.pass.client);
    }
    const auto merge = [](auto& own, const auto& dead) {
        for (const auto& [key, forward] : dead) {
            Forward& kept = own.try_emplace(key, forward).first->second;
            kept = forward.tick > kept.tick ? forward : kept;
        }
    };
    merge(parts_.forwards.entities, checkpoint.forwards.entities);
    merge(parts_.forwards.clients, checkpoint.forwards.clients);
    return {};
}

void Handoffs::describe(MeshStatus& status) const {
    status.handoffs_out = entities_out_;
    status.handoffs_in = entities_in_;
    status.clients_out = clients_out_;
    status.clients_in = clients_in_;
}

} // namespace entangle::mesh
