#pragma once

#include "addons/recording/format/blocks.hpp"

namespace entangle::recording {

/// Where a recorder's blocks go: to a file, or to memory.
class BlockSink {
public:
    BlockSink() = default;
    BlockSink(const BlockSink&) = delete;
    BlockSink& operator=(const BlockSink&) = delete;
    virtual ~BlockSink() = default;

    virtual void push(Block block) = 0;
    /// The memory that the blocks take.
    [[nodiscard]] virtual std::size_t waiting_bytes() const = 0;
    virtual Result<> status() const { return {}; }
    virtual Result<> finish() { return {}; }
};

} // namespace entangle::recording
