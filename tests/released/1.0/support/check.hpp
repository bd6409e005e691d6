#pragma once

#include <entangle/result.hpp>

#include <cmath>
#include <string_view>

/// Reports a false condition, and goes on.
#define CHECK(...) released::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

/// Defines a test, which `main` runs.
#define TEST(name)                                                                                 \
    void name();                                                                                   \
    const bool name##_is_listed = released::add_test(#name, name);                                 \
    void name()

namespace released {

// A name in `released` hides one that a later release adds to `entangle`, so the two cannot clash.
using namespace entangle;

void check(bool holds, const char* condition, const char* file, int line);
bool add_test(const char* name, void (*test)());

template <typename T>
bool fails_with(const Result<T>& result, Cause cause) {
    return !result && result.error().cause == cause && !result.error().message.empty();
}

inline bool about(double value, double expected, double tolerance = 0.02) {
    return std::abs(value - expected) <= tolerance;
}

inline bool mentions(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

} // namespace released
