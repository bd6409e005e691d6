#pragma once

#include "base/assert.hpp"

#include <entangle/executor.hpp>

#include <algorithm>
#include <vector>

namespace entangle::base {

/// Runs every part on the calling thread, for a server that was given no executor.
class InlineExecutor final : public Executor {
public:
    [[nodiscard]] std::size_t concurrency() const override { return 1; }

    void run(Job& job, std::size_t parts) override {
        for (std::size_t part = 0; part < parts; ++part) {
            job.run(part);
        }
    }
};

/// Splits a range of work into consecutive parts for an executor, each with its own scratch space.
template <typename Scratch>
class Workers {
public:
    Workers(Executor& executor, const Scratch& blank)
        : executor_{&executor},
          members_(executor.concurrency() > 1 ? executor.concurrency() * parts_per_thread : 1,
                   {blank}) {}

    /// Calls `work(scratch, first, end)` for parts that together cover 0 to `count`. `grain` is the
    /// smallest part that is worth waking a thread for.
    template <typename Work>
    void run(std::size_t count, std::size_t grain, const Work& work) {
        ENTANGLE_ASSERT(grain > 0, "a part holds at least one item");
        parts_ = std::clamp<std::size_t>(count / grain, 1, members_.size());
        const auto run_part = [&](std::size_t part) {
            work(members_[part].scratch, count * part / parts_, count * (part + 1) / parts_);
        };
        if (Job<decltype(run_part)> job{run_part}; parts_ > 1) {
            executor_->run(job, parts_);
        } else {
            run_part(0);
        }
    }

    /// Visits the scratch space of each part of the last run, in order, so that the results are the
    /// same on any number of threads.
    template <typename Visit>
    void collect(const Visit& visit) {
        for (std::size_t part = 0; part < parts_; ++part) {
            visit(members_[part].scratch);
        }
    }

    [[nodiscard]] std::size_t size() const { return members_.size(); }
    [[nodiscard]] Scratch& operator[](std::size_t part) { return members_[part].scratch; }
    [[nodiscard]] const Scratch& operator[](std::size_t part) const {
        return members_[part].scratch;
    }

private:
    /// Several parts to a thread, so that one slow part does not keep the other threads waiting.
    static constexpr std::size_t parts_per_thread = 8;

    /// Wraps a lambda for the executor, with no allocation.
    template <typename Function>
    class Job final : public Executor::Job {
    public:
        explicit Job(const Function& function) : function_{&function} {}
        void run(std::size_t part) override { (*function_)(part); }

    private:
        const Function* function_;
    };

    /// Aligned so that no two threads write to the same cache line.
    struct alignas(64) Member {
        Scratch scratch;
    };

    Executor* executor_;
    std::vector<Member> members_;
    std::size_t parts_ = 0;
};

} // namespace entangle::base
