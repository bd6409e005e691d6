#include <entangle/tbb.hpp>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace entangle {

/// Keeps oneTBB out of the public header.
struct TbbExecutor::State {
    explicit State(int threads) : arena{threads} {}

    tbb::task_arena arena;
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
        tbb::parallel_for(
            std::size_t{0}, parts, [&](std::size_t part) { job.run(part); },
            tbb::simple_partitioner{});
    });
}

} // namespace entangle
