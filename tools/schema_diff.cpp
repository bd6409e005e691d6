#include "schema/description.hpp"
#include "tools/commands.hpp"

#include <fmt/format.h>

namespace entangle::tools {

bool diff_schemas(const Reader& first, const Reader& second, std::ostream& out) {
    const schema::Description one = schema::describe(first.catalog());
    const schema::Description other = schema::describe(second.catalog());
    const std::string in_first = "in " + first.name();
    const std::string in_second = "in " + second.name();
    std::vector<std::string> found = schema::differences({&one, in_first}, {&other, in_second});
    if (first.protocol() != second.protocol()) {
        found.push_back(fmt::format("Entangle's protocol is version {} {}, but version {} {}",
                                    first.protocol(), in_first, second.protocol(), in_second));
    }
    for (const std::string& difference : found) {
        out << printable(difference) << '\n';
    }
    out << (found.empty() ? "These builds can play together.\n"
                          : "These builds cannot play together.\n");
    return found.empty();
}

} // namespace entangle::tools
