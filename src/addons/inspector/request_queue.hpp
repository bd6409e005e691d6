#pragma once

#include <entangle/transport.hpp>

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <mutex>

namespace entangle::inspector {

inline Time real_time() {
    return std::chrono::steady_clock::now();
}

/// Passes work from the HTTP threads to the game's thread. The game's thread never waits.
class RequestQueue {
public:
    /// Does a bounded piece of a job, and returns true once the job is done.
    using Work = std::function<bool()>;

    /// Waits, on any thread, until the job is done. Returns false if the game stops updating first.
    /// The work may still run after that, so it must own what it writes to.
    bool submit(Work work);
    /// Makes every `submit` give up, now and later.
    void close() { closed_ = true; }

    /// Does one piece of work, if any is due. The game's thread calls this after each update.
    void serve(Time now);

private:
    struct Job {
        Work work;
        std::promise<void> done;
    };

    std::mutex mutex_;
    std::deque<std::shared_ptr<Job>> queue_;
    std::atomic<bool> has_jobs_{false};
    std::atomic<bool> closed_{false};
    std::atomic<std::uint64_t> updates_{0};

    // Only the game's thread uses the members below.
    std::shared_ptr<Job> current_;
    Time next_start_ = Time::min();
};

} // namespace entangle::inspector
