#pragma once

#include <entangle/executor.hpp>

namespace entangle::replication {

/// The executor of a server that was given none.
class InlineExecutor final : public Executor {
public:
    [[nodiscard]] std::size_t concurrency() const override { return 1; }

    void run(Job& job, std::size_t parts) override {
        for (std::size_t part = 0; part < parts; ++part) {
            job.run(part);
        }
    }
};

template <typename Function>
void run_parts(Executor& executor, std::size_t parts, const Function& function) {
    class Adapter final : public Executor::Job {
    public:
        explicit Adapter(const Function& target) : target_{&target} {}
        void run(std::size_t part) override { (*target_)(part); }

    private:
        const Function* target_;
    } job{function};
    if (parts == 1) {
        job.run(0);
    } else if (parts > 1) {
        executor.run(job, parts);
    }
}

} // namespace entangle::replication
