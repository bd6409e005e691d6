#include "server/simulation/prediction_requests.hpp"

#include "protocol/inputs.hpp"

namespace entangle::server {

PredictionRequests::PredictionRequests(const world::EntityTable& entities, Scopes& scopes,
                                       std::size_t max_per_client)
    : entities_{&entities}, scopes_{&scopes}, max_per_client_{max_per_client} {
    for (const schema::Type& type : entities.catalog().components) {
        if (type.behaviour.predicted && type.behaviour.interpolated) {
            columns_.push_back(entities.column(type));
        }
    }
}

void PredictionRequests::end_requests(Requested& requested, const auto& test) {
    std::erase_if(requested.clients, [&](ClientId client) {
        const bool ends = test(client);
        if (ends && --counts_.at(client) == 0) {
            counts_.erase(client);
        }
        return ends;
    });
}

bool PredictionRequests::set(ClientId client, NetRef ref, bool predicted) {
    const ViewerIndex viewer = scopes_->viewer_of(client);
    if (scopes_->find_watcher(viewer, ref) == nullptr) {
        return true;
    }
    const EntityIndex index = scopes_->index_of(ref);
    const entt::entity entity = entities_->directory().resolve(ref);
    auto found = requested_.find(entity);
    if (found != requested_.end()) {
        const bool is_new_life = std::exchange(found->second.ref, ref) != ref;
        end_requests(found->second, [&](ClientId each) { return each == client || is_new_life; });
    }
    const auto count = counts_.find(client);
    const bool has_room = (count == counts_.end() ? 0 : count->second) < max_per_client_;
    const bool is_granted =
        predicted && has_room && scopes_->history().row(index).layout->predicted;
    scopes_->set_predicted(viewer, index, is_granted);
    if (is_granted) {
        if (found == requested_.end()) {
            // A drawn tick is at most a frame behind its input's.
            const std::size_t depth = protocol::max_input_ticks(entities_->catalog());
            found = requested_.emplace(entity, Requested{ref, {columns_, depth}}).first;
            found->second.history.save(entity, entities_->tick());
        }
        found->second.clients.push_back(client);
        ++counts_[client];
    }
    return has_room || !predicted;
}

void PredictionRequests::note_teleport(entt::entity entity) {
    if (const auto found = requested_.find(entity); found != requested_.end()) {
        found->second.jumped = true;
    }
}

void PredictionRequests::end_tick(Tick tick) {
    for (auto entry = requested_.begin(); entry != requested_.end();) {
        Requested& requested = entry->second;
        end_requests(requested, [&](ClientId client) {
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
