#pragma once

#include "addons/mesh/ghosts/ghost_table.hpp"

#include <memory_resource>

namespace entangle::mesh {

/// Keeps the other servers' frames until their tick has been stepped here too, and reads them.
/// In a step, a ghost is then as old as any entity that the step has yet to move.
class GhostReceiver {
public:
    GhostReceiver(const Context& context, GhostTable& table) : context_{context}, table_{&table} {}

    /// The bytes follow the topic.
    void take(RunId from, Bytes frame) {
        sources_[from].frames.push_recycled().assign(frame.begin(), frame.end());
    }
    /// After the frames so far, the source starts afresh.
    void link_broken(RunId from);
    /// Before each step.
    void apply_due();

    void each_source(const auto& visit) const {
        for (const auto& [run, source] : sources_) {
            visit(run);
        }
    }

private:
    struct Source {
        /// An empty one stands for the end of a link.
        base::Ring<Buffer> frames;
        /// Keeps the states on few pages of memory.
        std::pmr::unsynchronized_pool_resource memory;
        /// One that is free has no layout.
        std::pmr::deque<GhostState> states{&memory};
        std::vector<GhostState*> slots;
    };

    /// Returns false if the frame makes no sense.
    bool apply(RunId from, Source& source, Tick tick, wire::BitReader& in);
    bool apply_to_slot(RunId from, Source& source, Tick tick, GhostOp op, wire::BitReader& in);
    bool apply_deltas(RunId from, Source& source, Tick tick, wire::BitReader& in);
    void close(GhostState& state, bool has_left);

    Context context_;
    GhostTable* table_;
    std::map<RunId, Source> sources_;
    /// The slots of a frame's deltas.
    std::vector<std::uint32_t> listed_;
    schema::Layouts layouts_{context_.host.entities.catalog()};
    schema::Codec codec_;
};

} // namespace entangle::mesh
