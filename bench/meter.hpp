#pragma once

#include "common.hpp"

#include <numeric>
#include <vector>

namespace bench {

/// The least value that this share of the values does not exceed; zero if there are none.
double quantile(std::vector<double> values, double share);

/// Times calls, and counts their heap allocations, on all threads.
class Meter {
public:
    template <typename Work>
    void measure(const Work& work) {
        const Duration thread_start = thread_cpu_time();
        const Duration cpu_start = cpu_time();
        const std::uint64_t allocated = allocations_so_far();
        const Time start = real_time();
        work();
        const Time end = real_time();
        allocations_ += allocations_so_far() - allocated;
        cpu_ms_.push_back(in_milliseconds(cpu_time() - cpu_start));
        wall_ms_.push_back(in_milliseconds(end - start));
        thread_cpu_ms_.push_back(in_milliseconds(thread_cpu_time() - thread_start));
    }

    [[nodiscard]] double cpu_ms(double share = 0.5) const { return quantile(cpu_ms_, share); }
    [[nodiscard]] double wall_ms(double share = 0.5) const { return quantile(wall_ms_, share); }
    [[nodiscard]] std::uint64_t allocations() const { return allocations_; }
    [[nodiscard]] std::size_t calls() const { return wall_ms_.size(); }
    [[nodiscard]] double mean_thread_cpu_ms() const {
        return ratio(std::reduce(thread_cpu_ms_.begin(), thread_cpu_ms_.end()), calls());
    }
    [[nodiscard]] double thread_cpu_ms() const { return quantile(thread_cpu_ms_, 0.5); }

    /// The processor time used so far by the process, and by the calling thread.
    static Duration cpu_time();
    static Duration thread_cpu_time();

private:
    static std::uint64_t allocations_so_far();

    std::vector<double> cpu_ms_;
    std::vector<double> wall_ms_;
    std::vector<double> thread_cpu_ms_;
    std::uint64_t allocations_ = 0;
};

/// The peak memory of the whole process: the server, the clients and the benchmark itself.
double peak_rss_mib();

} // namespace bench
