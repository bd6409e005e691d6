#include <entangle/result.hpp>

#include <cstdio>
#include <cstdlib>

namespace entangle {

void print_warning(std::string_view text) {
    std::fprintf(stderr, "entangle: %.*s\n", static_cast<int>(text.size()), text.data());
}

void detail::abort_with(const Error* error) {
    print_warning(error != nullptr ? std::string_view{error->message}
                                   : "the error of a Result that has none was read");
    std::abort();
}

} // namespace entangle
