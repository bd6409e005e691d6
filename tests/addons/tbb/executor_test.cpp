#include <entangle/tbb.hpp>

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace entangle {
namespace {

struct CountingJob final : Executor::Job {
    void run(std::size_t part) override { ++runs.at(part); }

    std::vector<int> runs;
};

TEST(TbbExecutor, RunsEachPartOnce) {
    TbbExecutor executor{{.threads = 2}};
    for (const std::size_t parts : {0U, 1U, 1000U}) {
        CountingJob job;
        job.runs.resize(parts);
        executor.run(job, parts);
        EXPECT_EQ(job.runs, std::vector<int>(parts, 1));
    }
}

TEST(TbbExecutor, StartsAJobThatCanWaitForTheCallerEvenWithOneThread) {
    struct Waiting final : Executor::Job {
        void run(std::size_t /*part*/) override {
            may_go_on.wait(false);
            executor.run(inner, inner.runs.size());
        }

        TbbExecutor executor{{.threads = 1}};
        std::atomic<bool> may_go_on = false;
        CountingJob inner;
    } job;
    job.inner.runs.resize(10);
    job.executor.start_job(job);
    job.may_go_on = true;
    job.may_go_on.notify_one();
    job.executor.finish_job(job);
    EXPECT_EQ(job.inner.runs, std::vector<int>(10, 1));
}

TEST(TbbExecutor, FinishesJobsThoughEveryThreadIsFinishingOne) {
    struct Starting final : Executor::Job {
        void run(std::size_t part) override {
            inner[part].runs.resize(1);
            executor.start_job(inner[part]);
            executor.finish_job(inner[part]);
        }

        TbbExecutor executor;
        std::vector<CountingJob> inner{200};
    } job;
    job.executor.run(job, job.inner.size());
    EXPECT_TRUE(
        std::ranges::all_of(job.inner, [](const CountingJob& each) { return each.runs[0] == 1; }));
}

/// Such a job might be waiting for the one whose parts these are.
TEST(TbbExecutor, TakesUpNoOtherJobWhileItWaitsForParts) {
    struct Noting final : Executor::Job {
        void run(std::size_t /*part*/) override { thread = std::this_thread::get_id(); }

        std::atomic<std::thread::id> thread;
    };
    struct Lopsided final : Executor::Job {
        /// The caller's part ends as soon as the other thread's has started the other job.
        void run(std::size_t /*part*/) override {
            if (std::this_thread::get_id() == caller) {
                has_started.wait(false);
                return;
            }
            if (!has_started) {
                executor.start_job(other);
                has_started = true;
                has_started.notify_one();
            }
            // This leaves the caller time to go wrong.
            std::this_thread::sleep_for(std::chrono::milliseconds{20});
        }

        TbbExecutor executor{{.threads = 2}};
        std::thread::id caller = std::this_thread::get_id();
        std::atomic<bool> has_started = false;
        Noting other;
    } job;
    if (job.executor.concurrency() < 2) {
        GTEST_SKIP() << "needs two cores";
    }
    job.executor.run(job, 2);
    EXPECT_NE(job.other.thread.load(), job.caller);
    job.executor.finish_job(job.other);
}

TEST(TbbExecutor, HasTheThreadsAskedForOrOneForEachCore) {
    EXPECT_EQ(TbbExecutor{{.threads = 1}}.concurrency(), 1U);
    EXPECT_EQ(TbbExecutor{{.threads = 2}}.concurrency(),
              std::min<std::size_t>(TbbExecutor{}.concurrency(), 2));
    EXPECT_GE(TbbExecutor{}.concurrency(), 1U);
}

TEST(TbbExecutor, TakesMoreThreadsThanCoresWithoutAWarning) {
    ::testing::internal::CaptureStderr();
    TbbExecutor executor{{.threads = 4000}};
    CountingJob job;
    job.runs.resize(100);
    executor.run(job, job.runs.size());
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(executor.concurrency(), TbbExecutor{}.concurrency());
}

} // namespace
} // namespace entangle
