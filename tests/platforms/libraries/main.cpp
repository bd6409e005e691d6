#include <cstdio>
#include <cstdlib>

namespace game {
const char* replicate();
}

int main() {
    const char* problem = game::replicate();
    std::puts(problem != nullptr ? problem : "replicated across two shared libraries");
    return problem != nullptr ? EXIT_FAILURE : EXIT_SUCCESS;
}
