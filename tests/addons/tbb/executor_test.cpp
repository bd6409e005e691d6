#include <entangle/tbb.hpp>

#include <gmock/gmock.h>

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
