#include "tools/commands.hpp"

#include <entangle/recording.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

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

int compare_files(const Options& options) {
    const std::unique_ptr<Reader> first = open_file(options.file, options);
    const std::unique_ptr<Reader> second = open_file(options.other_file, options);
    if (!first || !second) {
        return trouble;
    }
    return diff_schemas(*first, *second, std::cout) ? 0 : schemas_differ;
}

int run(int argc, char** argv) {
    Options options;
    CLI::App app{"Looks into Entangle's recordings and schema files, with no need of the game.",
                 "entangle"};
    app.require_subcommand(0, 1)->set_version_flag("--version", ENTANGLE_VERSION);
    app.footer("The exit status is 1 if schemas differ, and 2 for any trouble but a cut-off file.");
    const auto command = [&](CLI::App& parent, const char* name, const char* purpose) {
        CLI::App* added = parent.add_subcommand(name, purpose);
        added->add_option("FILE", options.file, "A recording or a schema file")->required();
        added->add_option("--max-memory", options.max_mebibytes, "MiB for the state of the match")
            ->check(CLI::Range(1, 1 << 20))
            ->capture_default_str();
        return added;
    };
    const CLI::App* info = command(app, "info", "Check a file, and say what it holds");
    CLI::App* lines = command(app, "dump", "Print every change and message as a line of JSON");
    const CLI::Range any_tick{std::int64_t{0}, std::int64_t{1} << 48};
    lines->add_option("--from", options.ticks.from, "The first tick")->check(any_tick);
    lines->add_option("--to", options.ticks.to, "The last tick")->check(any_tick);
    CLI::App* bytes = command(app, "profile", "Show what each field costs on the wire");
    bytes->add_option("--round-trip", options.round_trip_ms, "The client's, in milliseconds")
        ->check(CLI::Range(0, 1000))
        ->capture_default_str();
    CLI::App& schemas = *app.add_subcommand("schema", "Compare schemas")->require_subcommand(1);
    command(schemas, "diff", "List all that keeps two builds from playing together")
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
