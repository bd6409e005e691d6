#pragma once

#include <entangle/executor.hpp>

#include <memory>

namespace entangle {

struct TbbSettings {
    /// The most threads to use, the caller's among them; 0 is one for each core. oneTBB gives no
    /// more than that, unless the game has raised its `max_allowed_parallelism`.
    std::size_t threads = 0;
};

/// A ready executor on oneTBB, for games with no job system. Link `entangle::tbb`.
class TbbExecutor final : public Executor {
public:
    explicit TbbExecutor(TbbSettings settings = {});
    ~TbbExecutor() override;

    [[nodiscard]] std::size_t concurrency() const override;
    void run(Job& job, std::size_t parts) override;
    void start_job(Job& job) override;
    void finish_job(Job& job) override;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace entangle
