#include "meter.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ctime>
#include <fstream>
#include <new>

namespace {

std::atomic<std::uint64_t> allocation_count;

void* count_allocation(void* memory) {
    if (memory == nullptr) {
        throw std::bad_alloc{};
    }
    allocation_count.fetch_add(1, std::memory_order_relaxed);
    return memory;
}

} // namespace

// The standard library's array and nothrow forms call these. Inlined, they would look to GCC like
// a mismatch of new and free.
[[gnu::noinline]] void* operator new(std::size_t size) {
    return count_allocation(std::malloc(std::max<std::size_t>(size, 1)));
}
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
    const auto unit = static_cast<std::size_t>(alignment);
    return count_allocation(std::aligned_alloc(unit, (size / unit + 1) * unit));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
    std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
    std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/,
                                       std::align_val_t /*alignment*/) noexcept {
    std::free(memory);
}

namespace bench {

double quantile(std::vector<double> values, double share) {
    if (values.empty()) {
        return 0;
    }
    std::ranges::sort(values);
    const double rank = std::ceil(share * static_cast<double>(values.size()));
    return values[static_cast<std::size_t>(std::max(rank, 1.0)) - 1];
}

namespace {

Duration read_clock(clockid_t clock) {
    timespec used{};
    clock_gettime(clock, &used);
    return std::chrono::seconds{used.tv_sec} + Duration{used.tv_nsec};
}

} // namespace

Duration Meter::cpu_time() {
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

Duration Meter::thread_cpu_time() {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

std::uint64_t Meter::allocations_so_far() {
    return allocation_count.load(std::memory_order_relaxed);
}

double peak_rss_mib() {
    // getrusage would include the peak of the program that started this one.
    std::ifstream status{"/proc/self/status"};
    for (std::string word; status >> word;) {
        if (double kib = 0; word == "VmHWM:" && status >> kib) {
            return kib / 1024;
        }
    }
    throw std::runtime_error{"measuring peak memory needs Linux's /proc/self/status"};
}

} // namespace bench
