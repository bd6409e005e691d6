#include "base/assert.hpp"

#include <cstdio>
#include <cstdlib>

namespace entangle::base {

void fail_assertion(const char* rule, const char* condition, const char* file, int line) {
    std::fprintf(stderr, "entangle: broken rule: %s\n  %s:%d: %s\n", rule, file, line, condition);
    std::abort();
}

} // namespace entangle::base
