#pragma once

#include <entangle/executor.hpp>

namespace sim {

/// Runs a send that overlaps the game as late as it may: when something waits for it.
class DeferringExecutor final : public entangle::Executor {
public:
    [[nodiscard]] std::size_t concurrency() const override { return 1; }
    void run(Job& job, std::size_t parts) override {
        for (std::size_t part = 0; part < parts; ++part) {
            job.run(part);
        }
    }
    void start_job(Job& /*job*/) override { is_holding_ = true; }
    void finish_job(Job& job) override {
        is_holding_ = false;
        job.run(0);
    }

    [[nodiscard]] bool is_holding() const { return is_holding_; }

private:
    bool is_holding_ = false;
};

} // namespace sim
