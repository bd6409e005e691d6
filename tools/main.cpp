#include "addons/recording/saves/whole_file.hpp"
#include "migration/archive/format.hpp"
#include "schema/stored/foreign_schema.hpp"
#include "tools/commands.hpp"

#include <entangle/recording.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include <fstream>
#include <iostream>

namespace entangle::tools {
namespace {

using namespace std::chrono_literals;

// As for `diff` and `grep`.
constexpr int schemas_differ = 1;
constexpr int trouble = 2;

void say(std::string_view text) {
    fmt::print(stderr, "entangle: {}\n", printable(text));
}

bool is_terminal(std::FILE* stream) {
#ifdef _WIN32
    return _isatty(_fileno(stream)) != 0;
#else
    return isatty(fileno(stream)) != 0;
#endif
}

/// Appears once work has taken a second: in place on a terminal, and now and then in a log.
Progress show_progress() {
    using Clock = std::chrono::steady_clock;
    return [due = Clock::now() + 1s, terminal = is_terminal(stderr),
            shown = false](double share) mutable {
        if (share >= 1) {
            fmt::print(stderr, "{}", std::exchange(shown, false) && terminal ? "\r\033[K" : "");
        } else if (const auto now = Clock::now(); now >= due) {
            fmt::print(stderr, "entangle: {:2.0f}% done{}", std::floor(100 * share),
                       terminal ? '\r' : '\n');
            due = now + (terminal ? 200ms : 5s);
            shown = true;
        }
    };
}

struct Options {
    std::string file;
    std::string other_file;
    std::string schema_file;
    TickRange ticks;
    int round_trip_ms = 100;
    std::size_t max_mebibytes = PlaybackSettings{}.max_bytes >> 20U;
};

void complain(const Error& error) {
    say(error.message + (error.cause == Cause::limit_exceeded ? "; see --max-memory" : ""));
}

std::unique_ptr<Reader> open_file(const std::string& file, const Options& options) {
    auto reader = Reader::open(file, options.max_mebibytes << 20U);
    if (!reader) {
        complain(reader.error());
        return nullptr;
    }
    return *std::move(reader);
}

int read_match(const Options& options, bool needs_snapshots,
               const std::function<void(Reader&)>& work) {
    const std::unique_ptr<Reader> reader = open_file(options.file, options);
    if (!reader) {
        return trouble;
    }
    if (const Result<> ready = needs_snapshots ? reader->require_match() : Result<>{}; !ready) {
        complain(ready.error());
        return trouble;
    }
    work(*reader);
    std::cout.flush();
    const Result<> status = reader->status();
    if (!status) {
        complain(status.error());
    }
    return status || reader->is_cut_off() ? 0 : trouble;
}

bool is_save(const std::string& file) {
    std::array<char, 4> start{};
    std::error_code ignored;
    return std::filesystem::is_regular_file(file, ignored) &&
           std::ifstream{file, std::ios::binary}.read(start.data(), start.size()) &&
           migration::is_archive(std::as_bytes(std::span{start}));
}

Result<OpenedSave> open_save(const Options& options) {
    const std::size_t max_bytes = options.max_mebibytes << 20U;
    std::shared_ptr<const schema::Catalog> known;
    if (!options.schema_file.empty()) {
        const auto reader = Reader::open(options.schema_file, max_bytes);
        const Result<> sound =
            reader ? schema::check_for_values((*reader)->catalog()) : reader.error();
        if (!sound) {
            return sound.error();
        }
        known = (*reader)->shared_catalog();
    }
    const auto bytes = recording::read_file(options.file, max_bytes, "the memory allowed");
    if (!bytes) {
        return bytes.error();
    }
    Result<migration::Archive> archive = migration::read_archive(*bytes, known);
    if (!archive) {
        const bool needs_schema = archive.error().cause == Cause::schema_mismatch;
        return Error{archive.error().cause,
                     options.file + (needs_schema
                                         ? " is an export of format 1; give the schema file of "
                                           "the build that made it with --schema"
                                         : ": " + archive.error().message)};
    }
    return OpenedSave{*std::move(archive), bytes->size(), migration::version_of(*bytes)};
}

/// `work` returns whether all is well.
int read_save(const Options& options, const std::function<Result<bool>(OpenedSave&)>& work) {
    Result<OpenedSave> save = open_save(options);
    const Result<bool> is_well = save ? work(*save) : save.error();
    if (!is_well) {
        complain(is_well.error());
        return trouble;
    }
    return *is_well ? 0 : schemas_differ;
}

int compare_files(const Options& options) {
    if (is_save(options.other_file)) {
        say(options.other_file +
            " is a save; name it first, and then the schema that is to load it");
        return trouble;
    }
    if (is_save(options.file)) {
        const std::unique_ptr<Reader> build = open_file(options.other_file, options);
        return !build ? trouble : read_save(options, [&](OpenedSave& save) {
            return try_load(std::move(save), *build, options.max_mebibytes << 20U, std::cout);
        });
    }
    const std::unique_ptr<Reader> first = open_file(options.file, options);
    const std::unique_ptr<Reader> second = open_file(options.other_file, options);
    if (!first || !second) {
        return trouble;
    }
    return diff_schemas(*first, *second, std::cout) ? 0 : schemas_differ;
}

int run(int argc, char** argv) {
    Options options;
    CLI::App app{
        "Looks into Entangle's recordings, saves and schema files, with no need of the game.",
        "entangle"};
    app.require_subcommand(0, 1)->set_version_flag("--version", ENTANGLE_VERSION);
    app.footer("The exit status is 1 if schemas differ or a save would lose something, and 2 for "
               "any trouble but a cut-off recording.");
    const auto command = [&](CLI::App& parent, const char* name, const char* purpose) {
        CLI::App* added = parent.add_subcommand(name, purpose);
        added->add_option("FILE", options.file, "A recording, a save, an export or a schema file")
            ->required();
        added->add_option("--schema", options.schema_file,
                          "For an export of format 1: the schema file of the build that made it");
        added->add_option("--max-memory", options.max_mebibytes, "MiB for the state of the match")
            ->check(CLI::Range(1, 1 << 20))
            ->capture_default_str();
        return added;
    };
    const CLI::App* info = command(app, "info", "Check a file, and say what it holds");
    CLI::App* lines =
        command(app, "dump", "Print every change and message, or saved entity, as a line of JSON");
    const CLI::Range any_tick{std::int64_t{0}, std::int64_t{1} << 48};
    lines->add_option("--from", options.ticks.from, "The first tick")->check(any_tick);
    lines->add_option("--to", options.ticks.to, "The last tick")->check(any_tick);
    CLI::App* bytes = command(app, "profile", "Show what each field costs on the wire");
    bytes->add_option("--round-trip", options.round_trip_ms, "The client's, in milliseconds")
        ->check(CLI::Range(0, 1000))
        ->capture_default_str();
    CLI::App& schemas = *app.add_subcommand("schema", "Compare schemas")->require_subcommand(1);
    command(schemas, "diff", "List how two builds differ, and what play or a load would lose")
        ->add_option("OTHER", options.other_file, "The same of another build")
        ->required();

    try {
        app.parse(argc, argv);
        if (options.ticks.from > options.ticks.to) {
            throw CLI::ValidationError{"--from is later than --to"};
        }
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        say(fmt::format("{} (see --help)", error.what()));
        return trouble;
    }
    if (app.get_subcommands().empty()) {
        return app.exit(CLI::CallForHelp{});
    }
    if (schemas.parsed()) {
        return compare_files(options);
    }
    if (is_save(options.file)) {
        return read_save(options, [&](const OpenedSave& save) -> Result<bool> {
            if (bytes->parsed()) {
                return Error{Cause::invalid_argument,
                             options.file + " is a save, and has no traffic to profile"};
            }
            info->parsed() ? print_info(save, std::cout) : dump(save, std::cout);
            return true;
        });
    }
    return read_match(options, !info->parsed(), [&](Reader& reader) {
        if (info->parsed()) {
            print_info(reader, std::cout, show_progress());
        } else if (bytes->parsed()) {
            profile(reader, options.round_trip_ms * 1ms, std::cout, show_progress());
        } else {
            // Lines that scroll by on a terminal are progress enough.
            dump(reader, options.ticks, std::cout,
                 is_terminal(stdout) ? Progress{[](double /*share*/) {}} : show_progress());
        }
    });
}

} // namespace
} // namespace entangle::tools

int main(int argc, char** argv) {
    const int status = entangle::tools::run(argc, argv);
    if (!std::cout.flush()) {
        entangle::tools::say("cannot write the output: " + std::generic_category().message(errno));
        return entangle::tools::trouble;
    }
    return status;
}
