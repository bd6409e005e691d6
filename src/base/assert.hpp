#pragma once

/// Stops the program and names the `rule` unless `condition` holds. With `NDEBUG` the condition is
/// compiled but never run. It is for Entangle's own mistakes: whatever a peer, a file or the game
/// can cause gets an `Error` instead.
#define ENTANGLE_ASSERT(condition, rule)                                                           \
    (!::entangle::base::assertions_on || (condition)                                               \
         ? void()                                                                                  \
         : ::entangle::base::fail_assertion(rule, #condition, __FILE__, __LINE__))

namespace entangle::base {

#ifdef NDEBUG
inline constexpr bool assertions_on = false;
#else
inline constexpr bool assertions_on = true;
#endif

[[noreturn]] void fail_assertion(const char* rule, const char* condition, const char* file,
                                 int line);

} // namespace entangle::base
