#include "crash_report.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <string_view>

namespace sim {
namespace {

// A signal handler can reach only globals.
std::string crashed_run;
std::string crash_advice;
std::atomic<std::int64_t> tick_under_way{0};

void write_error(std::string_view text) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
}

/// Runs in a signal handler, so it must neither allocate nor lock.
void print_crash_report(int signal) {
    std::array<char, 24> digits{};
    const char* const end =
        std::to_chars(digits.data(), digits.data() + digits.size(), tick_under_way.load()).ptr;
    write_error(crashed_run);
    write_error(" crashed at tick ");
    write_error({digits.data(), end});
    write_error("\n");
    write_error(crash_advice);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

} // namespace

void report_crashes(std::string run, std::string advice) {
    crashed_run = std::move(run);
    crash_advice = std::move(advice);
    for (const int signal : {SIGABRT, SIGSEGV, SIGFPE}) {
        struct sigaction present{};
        if (sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL) {
            std::signal(signal, print_crash_report);
        }
    }
}

void set_tick_under_way(entangle::Tick tick) {
    tick_under_way.store(static_cast<std::int64_t>(tick), std::memory_order_relaxed);
}

} // namespace sim
