#include "mapping/adaptation.hpp"
#include "migration/archive/patch.hpp"
#include "schema/description.hpp"
#include "tools/commands.hpp"

#include <fmt/format.h>

namespace entangle::tools {
namespace {

void print_losses(const std::string& what, std::span<const Loss> losses, std::ostream& out) {
    out << printable(what) << (losses.empty() ? " loses nothing.\n" : " may lose:\n");
    for (const Loss& loss : losses) {
        out << "  " << printable(loss.message) << '\n';
    }
}

/// Returns whether the client can play at all.
bool print_play(const Reader& server, const Reader& client, std::ostream& out) {
    const auto adaptation =
        mapping::Adaptation::create(server.shared_catalog(), client.shared_catalog(),
                                    {"in " + server.name(), "in " + client.name()});
    if (adaptation) {
        print_losses(fmt::format("A client of {} on a server of {}", client.name(), server.name()),
                     (*adaptation)->losses().possible(), out);
    } else {
        out << printable(adaptation.error().message) << '\n';
    }
    return static_cast<bool>(adaptation);
}

} // namespace

bool diff_schemas(const Reader& first, const Reader& second, std::ostream& out) {
    const schema::Side one{&first.catalog(), "in " + first.name()};
    const schema::Side other{&second.catalog(), "in " + second.name()};
    std::vector<std::string> found = schema::differences(one, other);
    bool can_play = first.protocol() == second.protocol();
    if (!can_play) {
        found.push_back(fmt::format("Entangle's protocol is version {} {}, but version {} {}",
                                    first.protocol(), one.where, second.protocol(), other.where));
    }
    for (const std::string& difference : found) {
        out << printable(difference) << '\n';
    }
    if (can_play && (!found.empty() || one.catalog->signature != other.catalog->signature)) {
        can_play = print_play(first, second, out) && print_play(second, first, out);
    }
    // Saved components are not hashed, so even equal hashes may lose some.
    if (const std::vector<Loss> losses =
            migration::foresee_losses(*one.catalog, *other.catalog, other.where);
        (!found.empty() || !losses.empty()) && mapping::are_related(*one.catalog, *other.catalog)) {
        print_losses(fmt::format("A save of {} loaded by {}", first.name(), second.name()), losses,
                     out);
    }
    out << (found.empty() ? "These builds can play together.\n"
            : can_play    ? "These builds cannot play together unless the server allows it, with "
                            "ServerSettings::allows_schema.\n"
                          : "These builds cannot play together.\n");
    return found.empty();
}

Result<bool> try_load(OpenedSave save, const Reader& build, std::size_t max_bytes,
                      std::ostream& out) {
    mapping::LossList losses;
    const Result<migration::Patched> patched = migration::patch_archive(
        std::move(save.archive), build.shared_catalog(), "in " + build.name(), max_bytes, losses);
    if (!patched) {
        return patched.error();
    }
    for (const std::string& guess : patched->guesses) {
        out << printable(guess) << '\n';
    }
    for (const Loss& loss : losses.met()) {
        out << fmt::format("{:>8} x {}\n", loss.count, printable(loss.message));
    }
    out << (losses.total() == 0 ? "This save loads whole.\n"
                                : "This save loads, and loses the above.\n");
    return losses.total() == 0;
}

} // namespace entangle::tools
