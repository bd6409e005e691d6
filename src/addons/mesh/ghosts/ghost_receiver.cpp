#include "addons/mesh/ghosts/ghost_receiver.hpp"

namespace entangle::mesh {

void GhostReceiver::link_broken(RunId from) {
    if (const auto found = sources_.find(from); found != sources_.end()) {
        found->second.frames.push_recycled().clear();
    }
}

void GhostReceiver::apply_due() {
    for (auto entry = sources_.begin(); entry != sources_.end();) {
        auto& [from, source] = *entry;
        for (; !source.frames.empty(); source.frames.pop()) {
            const Buffer& frame = source.frames.front();
            wire::BitReader in{frame};
            const auto tick = static_cast<Tick>(wire::get_sized<std::uint64_t>(in));
            if (!frame.empty() && context_.is_early(tick)) {
                break;
            }
            if (!frame.empty() && apply(from, source, tick, in)) {
                continue;
            }
            if (!frame.empty()) {
                context_.host.warnings.once(this, nullptr, [&] {
                    return "server '" + context_.name_of(from) +
                           "' sends ghosts that make no sense";
                });
            }
            for (GhostState& state : source.states) {
                close(state, false);
            }
            source.slots.clear();
            source.states.clear();
        }
        entry = source.frames.empty() && source.slots.empty() ? sources_.erase(entry)
                                                              : std::next(entry);
    }
    layouts_.sweep([&](const auto& keep) {
        for (const auto& [from, source] : sources_) {
            for (const GhostState& state : source.states) {
                keep(state.mirror.layout);
            }
        }
    });
}

bool GhostReceiver::apply(RunId from, Source& source, Tick tick, wire::BitReader& in) {
    for (GhostOp op = get_op(in); op != GhostOp::end_of_ops && !in.failed(); op = get_op(in)) {
        if (op < GhostOp::moved) {
            if (!apply_to_slot(from, source, tick, op, in)) {
                return false;
            }
            continue;
        }
        const NetRef ref = schema::get_ref(in);
        const RunId to{op == GhostOp::moved ? wire::get_sized<std::uint32_t>(in) : 0};
        if (!in.failed()) {
            op == GhostOp::moved ? table_->moved(ref, tick, to) : table_->ended(from, ref, tick);
        }
    }
    return !in.failed() && apply_deltas(from, source, tick, in);
}

bool GhostReceiver::apply_deltas(RunId from, Source& source, Tick tick, wire::BitReader& in) {
    listed_.resize(wire::get_count(in, source.slots.size()));
    for (std::uint32_t& slot : listed_) {
        slot = get_slot(in, source.slots.size() - 1);
    }
    // Most of the time is spent waiting for memory. A short loop has many loads under way at once.
    std::array<GhostChange, 64> room;
    for (std::size_t first = 0; first < listed_.size() && !in.failed(); first += room.size()) {
        const std::span batch{room.data(), std::min(room.size(), listed_.size() - first)};
        for (std::size_t at = 0; at < batch.size(); ++at) {
            batch[at] = {source.slots[listed_[first + at]]};
            base::prefetch(&batch[at].state->mirror);
        }
        for (const GhostChange& change : batch) {
            base::prefetch(change.state->mirror.lanes.data());
            table_->prefetch(change.state->mirror.entity);
        }
        for (GhostChange& change : batch) {
            change.state->mirror.layout != nullptr ? get_delta(in, codec_, change) : in.fail();
        }
        if (!in.failed()) {
            table_->changed(from, tick, batch);
        }
    }
    return !in.failed();
}

bool GhostReceiver::apply_to_slot(RunId from, Source& source, Tick tick, GhostOp op,
                                  wire::BitReader& in) {
    // Each slot below one that is in use has a record, in this frame if in no earlier one.
    const std::uint32_t slot = get_slot(in, source.slots.size() + in.bytes().size() + 4096);
    while (slot >= source.slots.size()) {
        source.slots.push_back(&source.states.emplace_back());
    }
    GhostState& state = *source.slots[slot];
    if (op != GhostOp::whole) {
        const bool was_open = state.mirror.layout != nullptr;
        close(state, op == GhostOp::left);
        return was_open;
    }
    const GhostChange change =
        get_whole(in, context_.host.entities.catalog(), layouts_, codec_, state);
    if (!in.failed()) {
        table_->changed(from, tick, change);
    }
    return !in.failed();
}

void GhostReceiver::close(GhostState& state, bool has_left) {
    table_->closed(state, has_left);
    state.mirror.entity = entt::null;
    state.mirror.layout = nullptr;
}

} // namespace entangle::mesh
