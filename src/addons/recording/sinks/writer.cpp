#include "addons/recording/sinks/writer.hpp"

#include "base/assert.hpp"

namespace entangle::recording {

Writer::Writer(OutputFile file) : thread_{&Writer::run, this, std::move(file)} {}

void Writer::run(OutputFile file) {
    std::unique_lock lock{mutex_};
    for (bool last = false; !last && status_;) {
        woken_.wait(lock, [&] { return finishing_ || !queue_.empty(); });
        last = queue_.empty();
        // The pointer stays valid without the lock, since pushing moves no element of a deque.
        const Block* block = last ? nullptr : &queue_.front();
        lock.unlock();
        Result<> outcome = last ? file.finish() : file.write(*block);
        lock.lock();
        status_ = std::move(outcome);
        if (!last) {
            waiting_bytes_ -= block->raw.size();
            queue_.pop_front();
        }
    }
    queue_.clear();
}

void Writer::push(Block block) {
    const std::scoped_lock lock{mutex_};
    ENTANGLE_ASSERT(!finishing_, "no block follows the end of a recording");
    waiting_bytes_ += block.raw.size();
    queue_.push_back(std::move(block));
    woken_.notify_one();
}

std::size_t Writer::waiting_bytes() const {
    const std::scoped_lock lock{mutex_};
    return waiting_bytes_;
}

Result<> Writer::status() const {
    const std::scoped_lock lock{mutex_};
    return status_;
}

Result<> Writer::finish() {
    if (thread_.joinable()) {
        {
            const std::scoped_lock lock{mutex_};
            finishing_ = true;
        }
        woken_.notify_one();
        thread_.join();
    }
    return status_;
}

} // namespace entangle::recording
