#pragma once

#include "base/assert.hpp"

#include <entangle/executor.hpp>

#include <atomic>
#include <functional>
#include <mutex>

namespace entangle::base {

/// Runs one piece of work at a time on an executor, while the caller goes on.
class Background final : Executor::Job {
public:
    explicit Background(Executor& executor) : executor_{&executor} {}
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;
    virtual ~Background() {
        ENTANGLE_ASSERT(!is_started_, "work is finished before what it uses is gone");
    }

    /// The work should capture no more than two words, or this allocates.
    void start(std::function<void()> work) {
        ENTANGLE_ASSERT(!is_started_, "work is finished before more is started");
        work_ = std::move(work);
        is_started_ = is_running_ = true;
        executor_->start_job(*this);
    }

    /// If not, all that the work has written may be read.
    [[nodiscard]] bool is_running() const { return is_running_; }

    /// Any thread may call this, but the work's own.
    void finish() {
        if (is_started_) [[unlikely]] {
            const std::scoped_lock lock{finishing_};
            if (is_started_) {
                executor_->finish_job(*this);
                is_started_ = false;
            }
        }
    }

private:
    void run(std::size_t /*part*/) override {
        work_();
        is_running_ = false;
    }

    Executor* executor_;
    std::function<void()> work_;
    /// From `start` until `finish`, and until the work returns.
    std::atomic<bool> is_started_ = false;
    std::atomic<bool> is_running_ = false;
    std::mutex finishing_;
};

} // namespace entangle::base
