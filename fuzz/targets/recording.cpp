// A recording, as the `entangle` command reads it and as a client plays it. No mutation would get
// a checksum right, so most inputs are bare blocks, which are packed here.

#include "addons/recording/playback_server.hpp"
#include "ends.hpp"
#include "report.hpp"
#include "target.hpp"
#include "tools/commands.hpp"

#include <entangle/recording.hpp>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <fstream>
#include <ranges>

namespace fuzz {
namespace {

namespace recording = entangle::recording;
namespace tools = entangle::tools;

/// What follows an input's first byte.
enum class Shape : std::uint8_t { file, blocks, blocks_after_the_schema, count };

constexpr std::array separator{std::byte{0xFF}, std::byte{0xFE}, std::byte{0xFD}, std::byte{0xFC}};
constexpr std::size_t max_reader_bytes = std::size_t{1} << 20U;

/// Each block is its header's first four fields as numbers, and then its contents.
Input file_of(Bytes blocks, bool with_schema) {
    Input file;
    const auto append = [&](const recording::Block& block) {
        std::ranges::copy(*pack(block, file.size()), std::back_inserter(file));
    };
    if (with_schema) {
        append(
            schema_block(entangle::detail::catalog_of(game_schema()), recording::Source::server));
    }
    for (const auto piece : std::views::split(blocks, separator)) {
        recording::NumberReader in{Bytes{piece}};
        const recording::BlockHeader header{
            static_cast<recording::BlockKind>(in.number()), static_cast<std::uint32_t>(in.number()),
            static_cast<entangle::Tick>(in.number()), static_cast<entangle::Tick>(in.number())};
        const Bytes raw = in.take(in.remaining());
        append({header, {raw.begin(), raw.end()}});
    }
    append({{.kind = recording::BlockKind::end}});
    return file;
}

Input blocks_of(Bytes file, Shape shape) {
    Input input{static_cast<std::byte>(shape)};
    recording::BlockHeader header;
    for (file = file.subspan(sizeof(recording::Preamble)); file.size() > sizeof header;
         file = file.subspan(sizeof header + header.stored_bytes)) {
        std::memcpy(&header, file.data(), sizeof header);
        if (header.kind == recording::BlockKind::schema && shape != Shape::blocks) {
            continue;
        }
        input.insert(input.end(), separator.begin(),
                     input.size() > 1 ? separator.end() : separator.begin());
        for (const auto field :
             {static_cast<std::uint64_t>(header.kind), std::uint64_t{header.ticks_per_snapshot},
              static_cast<std::uint64_t>(header.first), static_cast<std::uint64_t>(header.last)}) {
            recording::put_number(input, field);
        }
        Input raw(header.raw_bytes);
        if (!recording::decompress(file.subspan(sizeof header, header.stored_bytes), raw)) {
            sim::fail(sim::promise::hostile_peers, "a seed does not decompress");
        }
        input.insert(input.end(), raw.begin(), raw.end());
    }
    return input;
}

void watch(recording::Reader& reader) {
    entangle::MemoryNetwork network;
    const auto client_end = network.client();
    recording::PlaybackServer playback{reader, network.server(), reader.first_tick(),
                                       reader.first_tick()};
    ClientEnd watcher{*client_end, {}};
    for (int tick = 0; tick < 40 && reader.upcoming(); ++tick) {
        watcher.update(Time{tick * tick_length});
        if (playback.listen()) {
            playback.play();
        }
    }
}

bool read_recording(Bytes input) {
    const auto shape = static_cast<Shape>(take_byte(input) % static_cast<unsigned>(Shape::count));
    const Input file = shape == Shape::file ? Input{input.begin(), input.end()}
                                            : file_of(input, shape != Shape::blocks);
    const auto opened =
        recording::Reader::open(std::make_unique<std::istringstream>(std::string{
                                    reinterpret_cast<const char*>(file.data()), file.size()}),
                                "input", max_reader_bytes);
    if (!opened) {
        return false;
    }
    recording::Reader& reader = **opened;
    const tools::Progress quiet = [](double /*share*/) {};
    std::stringstream text;
    tools::dump(reader, {.from = static_cast<std::int64_t>(reader.last_tick())}, text, quiet);
    for (std::string line; std::getline(text, line);) {
        if (!nlohmann::json::accept(line)) {
            sim::fail(sim::promise::hostile_peers, "a line of the dump is not JSON");
        }
    }
    reader.seek({});
    if (shape == Shape::blocks_after_the_schema && reader.upcoming()) {
        watch(reader);
    } else if (reader.ticks_per_snapshot() < 10) {
        // Each snapshot steps all its ticks, which is slow and no different.
        tools::profile(reader, tick_length, text, quiet);
    }
    reader.seek({});
    tools::print_info(reader, text, quiet);
    return tools::diff_schemas(reader, reader, text) && reader.status();
}

/// What a server or its client records in a short session.
Input record_session(Setup setup, bool on_client) {
    const std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("entangle-fuzz-" + std::to_string(getpid()));
    entangle::MemoryNetwork network;
    const auto client_end = network.client();
    ServerEnd server{network.server(), setup};
    ClientEnd client{*client_end, setup};
    const entangle::RecorderSettings settings{.keyframe_interval = 12 * tick_length};
    auto recorder = on_client ? entangle::Recorder::start(client.client, path, settings)
                              : entangle::Recorder::start(server.server, path, settings);
    for (int tick = 0; tick < 30; ++tick) {
        client.update(Time{tick * tick_length});
        server.update(Time{tick * tick_length});
    }
    sim::require(recorder->finish(), "Recorder::finish");
    Input file(static_cast<std::size_t>(file_size(path)));
    std::ifstream{path, std::ios::binary}.read(reinterpret_cast<char*>(file.data()),
                                               std::ssize(file));
    remove(path);
    return file;
}

std::vector<Input> recording_seeds() {
    std::vector<Input> seeds;
    for (unsigned bits = 0; bits < 8; ++bits) {
        Input file = record_session({bits}, bits % 2 == 1);
        seeds.push_back(blocks_of(file, Shape::blocks));
        seeds.push_back(blocks_of(file, Shape::blocks_after_the_schema));
        file.insert(file.begin(), static_cast<std::byte>(Shape::file));
        seeds.push_back(std::move(file));
    }
    return seeds;
}

const bool recording_added = add_target("recording", {read_recording, recording_seeds});

} // namespace
} // namespace fuzz
