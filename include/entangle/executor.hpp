#pragma once

#include <cstddef>

namespace entangle {

/// Lends a server the game's threads. The bytes sent do not depend on how many there are.
/// Its jobs read the registry and run none of the game's code.
class Executor {
public:
    class Job {
    public:
        virtual void run(std::size_t part) = 0;

    protected:
        ~Job() = default;
    };

    Executor() = default;
    Executor(const Executor&) = delete;
    Executor& operator=(const Executor&) = delete;
    virtual ~Executor() = default;

    /// How many parts are worth running at once. It must not change.
    [[nodiscard]] virtual std::size_t concurrency() const = 0;
    /// Runs each part from 0 to `parts - 1` once, on any threads, and returns when all are done.
    virtual void run(Job& job, std::size_t parts) = 0;

    /// For `ServerSettings::overlap_sends`: has another thread run part 0, and returns at once.
    /// That part may call `run`. Each `start_job` is followed by one `finish_job`, on any thread,
    /// which returns when the part is done. If the part has not begun, it should run it, since
    /// every other thread may be waiting too.
    virtual void start_job(Job& job) { job.run(0); }
    virtual void finish_job(Job& /*job*/) {}
};

} // namespace entangle
