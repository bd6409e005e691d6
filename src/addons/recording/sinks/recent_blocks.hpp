#pragma once

#include "addons/recording/sinks/block_sink.hpp"
#include "world/tick_rate.hpp"

#include <deque>

namespace entangle::recording {

/// Keeps the blocks of the last seconds. The oldest is a keyframe, or else the match's first.
class RecentBlocks final : public BlockSink {
public:
    /// It keeps less than `span` where that would take more than `max_bytes`.
    RecentBlocks(Duration span, std::size_t max_bytes) : span_{span}, max_bytes_{max_bytes} {}

    void set_rate(world::TickRate rate) { ticks_ = rate.ticks_in(span_); }
    /// A schema drops all that came before it.
    void push(Block block) override;
    [[nodiscard]] std::size_t waiting_bytes() const override { return bytes_; }

    /// Blocks can be dropped only up to a keyframe, so one must come before memory runs short.
    [[nodiscard]] bool needs_keyframe(const Block& unfinished) const {
        return since_keyframe_ + unfinished.raw.size() > max_bytes_ / 4;
    }
    /// The bytes of a whole recording, which ends with the block that is still being filled.
    [[nodiscard]] Result<Buffer> clip(const Block& unfinished) const;

private:
    void drop_old();

    Duration span_;
    std::size_t max_bytes_;
    double ticks_ = 0;
    Block schema_;
    std::deque<Block> blocks_;
    std::size_t bytes_ = 0;
    std::size_t since_keyframe_ = 0;
    /// The recording client, as of the last block of snapshots that was dropped.
    std::uint32_t client_ = 0;
};

} // namespace entangle::recording
