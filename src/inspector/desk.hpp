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

/// Where the HTTP threads leave work for the game's thread. They wait for it; it never waits.
class Desk {
public:
    /// Does a bounded piece of a job, and returns whether that was the last.
    using Work = std::function<bool()>;

    /// From any thread. Returns false if the game stopped updating first, and the work may then
    /// still run, so it must own what it writes to.
    bool submit(Work work);
    /// Turns away all who wait, now and later.
    void close() { closed_ = true; }

    /// At the end of each update: does one piece, if any is due.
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

    // The game's thread alone uses these.
    std::shared_ptr<Job> current_;
    Time next_start_ = Time::min();
};

} // namespace entangle::inspector
