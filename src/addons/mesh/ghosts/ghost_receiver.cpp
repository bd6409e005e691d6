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
    changed_.resize(wire::get_count(in, source.slots.size()));
    for (GhostState*& state : changed_) {
        state = source.slots[get_slot(in, source.slots.size() - 1)];
    }
    constexpr std::size_t batch_size = 16;
    base::pipeline<8>(
        changed_.size(), [&](std::size_t at) { changed_[at]->prefetch(); },
        [&](std::size_t at) {
            base::prefetch(changed_[at]->mirror.lanes.data());
            table_->prefetch(changed_[at]->mirror.entity);
        },
        [&](std::size_t at) {
            changed_[at]->mirror.layout != nullptr ? get_delta(in, codec_, *changed_[at])
                                                   : in.fail();
            if (!in.failed() && ((at + 1) % batch_size == 0 || at + 1 == changed_.size())) {
                table_->changed(from, tick,
                                std::span{changed_}.first(at + 1).last(at % batch_size + 1));
            }
        });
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
    get_whole(in, context_.host.entities.catalog(), layouts_, codec_, state);
    if (!in.failed()) {
        table_->changed(from, tick, state, true);
    }
    return !in.failed();
}

void GhostReceiver::close(GhostState& state, bool has_left) {
    table_->closed(state, has_left);
    state.mirror.entity = entt::null;
    state.mirror.layout = nullptr;
}

} // namespace entangle::mesh
