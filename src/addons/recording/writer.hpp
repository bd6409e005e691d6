#pragma once

#include "addons/recording/output_file.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace entangle::recording {

/// Compresses and writes blocks on a thread of its own, so that the game never waits for the disk.
class Writer {
public:
    explicit Writer(OutputFile file);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer() { static_cast<void>(finish()); }

    void push(Block block);
    /// The size of the blocks that have been pushed but not yet written.
    [[nodiscard]] std::size_t waiting_bytes() const;
    /// The first failure. Nothing is written after it.
    Result<> status() const;
    /// Writes the queued blocks and closes the file. Blocks until that is done.
    Result<> finish();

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
