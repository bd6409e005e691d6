#include "check.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>

namespace released {
namespace {

int failures = 0;

std::map<std::string_view, void (*)()>& all_tests() {
    static std::map<std::string_view, void (*)()> tests;
    return tests;
}

} // namespace

void check(bool holds, const char* condition, const char* file, int line) {
    if (!holds) {
        ++failures;
        std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    }
}

bool add_test(const char* name, void (*test)()) {
    return all_tests().emplace(name, test).second;
}

} // namespace released

/// Runs the test that the argument names, or all of them.
int main(int argc, char** argv) {
    int ran = 0;
    for (const auto& [name, test] : released::all_tests()) {
        if (argc < 2 || name == argv[1]) {
            std::fprintf(stderr, "%.*s\n", static_cast<int>(name.size()), name.data());
            test();
            ++ran;
        }
    }
    return ran > 0 && released::failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
