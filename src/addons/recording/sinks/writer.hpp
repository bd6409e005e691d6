#pragma once

#include "addons/recording/sinks/block_sink.hpp"
#include "addons/recording/sinks/output_file.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace entangle::recording {

/// Compresses and writes blocks on a thread of its own, so that the game never waits for the disk.
class Writer final : public BlockSink {
public:
    explicit Writer(OutputFile file);
    ~Writer() override { static_cast<void>(finish()); }

    void push(Block block) override;
    /// The size of the blocks that have been pushed but not yet written.
    [[nodiscard]] std::size_t waiting_bytes() const override;
    /// The first failure. Nothing is written after it.
    Result<> status() const override;
    /// Writes the queued blocks and closes the file. Blocks until that is done.
    Result<> finish() override;

private:
    void run(OutputFile file);

    mutable std::mutex mutex_;
    std::condition_variable woken_;
    std::deque<Block> queue_;
    std::size_t waiting_bytes_ = 0;
    bool finishing_ = false;
    Result<> status_;
    std::thread thread_;
};

} // namespace entangle::recording
