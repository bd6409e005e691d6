#include <entangle/tbb.hpp>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <vector>

namespace entangle {

namespace {

/// The jobs that were started, and are not done. Several servers may share an executor.
class StartedJobs {
public:
    void add(Executor::Job& job) {
        const std::scoped_lock lock{mutex_};
        waiting_.push_back(&job);
    }

    /// Does nothing if another thread has taken the job.
    void try_to_run(Executor::Job* job) {
        std::unique_lock lock{mutex_};
        if (std::erase(waiting_, job) == 0) {
            return;
        }
        running_.push_back(job);
        lock.unlock();
        job->run(0);
        lock.lock();
        std::erase(running_, job);
        done_.notify_all();
    }

    void await(Executor::Job& job) {
        std::unique_lock lock{mutex_};
        done_.wait(lock, [&] { return std::ranges::count(running_, &job) == 0; });
    }

private:
    std::mutex mutex_;
    std::condition_variable done_;
    std::vector<Executor::Job*> waiting_;
    std::vector<Executor::Job*> running_;
};

} // namespace

/// Keeps oneTBB out of the public header.
struct TbbExecutor::State {
    explicit State(int threads) : arena{threads} {}

    tbb::task_arena arena;
    /// A task whose job was run by `finish_job` may outlive the executor.
    std::shared_ptr<StartedJobs> started = std::make_shared<StartedJobs>();
};

TbbExecutor::TbbExecutor(TbbSettings settings) {
    // Asked for more than it has, oneTBB prints a warning and gives no more.
    const std::size_t most =
        tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    const auto threads = static_cast<int>(std::min(settings.threads, most));
    state_ = std::make_unique<State>(threads == 0 ? int{tbb::task_arena::automatic} : threads);
    state_->arena.initialize();
}

TbbExecutor::~TbbExecutor() = default;

std::size_t TbbExecutor::concurrency() const {
    return static_cast<std::size_t>(state_->arena.max_concurrency());
}

void TbbExecutor::run(Job& job, std::size_t parts) {
    state_->arena.execute([&] {
        // A thread that waits for these parts must not take up a task that waits for its caller.
        // `execute` lifts any isolation from further out.
        tbb::this_task_arena::isolate([&] {
            tbb::parallel_for(
                std::size_t{0}, parts, [&](std::size_t part) { job.run(part); },
                tbb::simple_partitioner{});
        });
    });
}

void TbbExecutor::start_job(Job& job) {
    state_->started->add(job);
    state_->arena.enqueue(
        [started = state_->started, address = &job] { started->try_to_run(address); });
}

/// oneTBB adds no thread for one that waits, so all might be waiting for jobs that none has begun.
void TbbExecutor::finish_job(Job& job) {
    state_->started->try_to_run(&job);
    state_->started->await(job);
}

} // namespace entangle
