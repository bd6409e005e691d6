#include "server/simulation/prediction_requests.hpp"

#include "protocol/inputs.hpp"

namespace entangle::server {

PredictionRequests::PredictionRequests(const world::EntityTable& entities, Scopes& scopes)
    : entities_{&entities}, scopes_{&scopes} {
    for (const schema::Type& type : entities.catalog().components) {
        if (type.behaviour.predicted && type.behaviour.interpolated) {
            columns_.push_back(entities.column(type));
        }
    }
}

void PredictionRequests::set(ClientId client, NetRef ref, bool predicted) {
    const ViewerIndex viewer = scopes_->viewer_of(client);
    if (scopes_->find_watcher(viewer, ref) == nullptr) {
        return;
    }
    scopes_->set_predicted(viewer, scopes_->index_of(ref), predicted);
    const entt::entity entity = entities_->directory().resolve(ref);
    auto found = requested_.find(entity);
    if (found == requested_.end()) {
        if (!predicted) {
            return;
        }
        // A drawn tick is at most a frame behind its input's.
        const std::size_t depth = protocol::max_input_ticks(entities_->catalog());
        found = requested_.emplace(entity, Requested{ref, {columns_, depth}}).first;
        found->second.history.save(entity, entities_->tick());
    }
    Requested& requested = found->second;
    if (std::exchange(requested.ref, ref) != ref) {
        requested.clients.clear();
    }
    std::erase(requested.clients, client);
    requested.clients.insert(requested.clients.end(), predicted ? 1 : 0, client);
}

void PredictionRequests::note_teleport(entt::entity entity) {
    if (const auto found = requested_.find(entity); found != requested_.end()) {
        found->second.jumped = true;
    }
}

void PredictionRequests::end_tick(Tick tick) {
    for (auto entry = requested_.begin(); entry != requested_.end();) {
        Requested& requested = entry->second;
        std::erase_if(requested.clients, [&](ClientId client) {
            const ViewerIndex viewer = scopes_->viewer_of(client);
            return viewer == none || scopes_->find_watcher(viewer, requested.ref) == nullptr;
        });
        if (requested.clients.empty()) {
            entry = requested_.erase(entry);
            continue;
        }
        requested.history.save(entry->first, tick);
        if (std::exchange(requested.jumped, false)) {
            requested.history.mark_jump(tick);
        }
        ++entry;
    }
}

const world::TickHistory* PredictionRequests::find(ClientId client, entt::entity entity) const {
    const auto found = requested_.find(entity);
    return found != requested_.end() && std::ranges::count(found->second.clients, client) > 0
               ? &found->second.history
               : nullptr;
}

} // namespace entangle::server
