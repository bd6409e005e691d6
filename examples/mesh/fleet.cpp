#include "fleet.hpp"

#include <fmt/format.h>

#include <csignal>

namespace coins {

using namespace std::chrono_literals;
using entangle::Time;

Fleet::Fleet(int servers, bool inspects) : inspects_{inspects} {
    std::random_device entropy;
    const std::string secret =
        fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
    setenv("MESH_SECRET", secret.c_str(), 1); // NOLINT(concurrency-mt-unsafe): there is one thread.
    for (int index = 0; index < servers; ++index) {
        members_.push_back({.name = std::string(1, static_cast<char>('A' + index))});
    }
}

void Fleet::start(Member& member) {
    std::vector<std::string> arguments{std::filesystem::read_symlink("/proc/self/exe"),
                                       "server",
                                       "--name",
                                       member.name,
                                       "--nats",
                                       nats_.url(),
                                       "--port",
                                       std::to_string(member.port),
                                       "--key",
                                       nats_.folder() / (member.name + ".pem")};
    if (inspects_) {
        arguments.insert(arguments.end(), {"--inspector", std::to_string(member.inspector)});
    }
    member.process = std::make_unique<Process>(arguments);
}

std::vector<std::uint32_t> Fleet::update(Time now) {
    if (undo_ && now >= undo_->first) {
        std::exchange(undo_, std::nullopt)->second();
    }
    std::vector<std::uint32_t> arrived;
    for (Member& member : members_) {
        if (!member.process && now >= member.start_at) {
            start(member);
        }
        for (const std::string& line :
             member.process ? member.process->read_lines() : std::vector<std::string>{}) {
            const nlohmann::json before = std::exchange(member.status, nlohmann::json::parse(line));
            member.handoffs += member.status["handoffs"].get<std::uint64_t>() -
                               (before.is_null() ? 0 : before["handoffs"].get<std::uint64_t>());
            member.port = member.status["port"];
            member.inspector = member.status["inspector"];
            arrived.insert(arrived.end(), member.status["arrived"].begin(),
                           member.status["arrived"].end());
        }
        if (member.process && member.process->has_ended()) {
            member.process.reset();
            member.status = nullptr;
            member.start_at = std::max(member.start_at, now + 500ms);
        }
    }
    return arrived;
}

std::string Fleet::disturb(Time now) {
    Member& victim = members_[random_() % members_.size()];
    // Some are shorter than the lease, and some longer.
    const auto span = 500ms + random_() % 3500 * 1ms;
    const std::size_t kind = faults_++ % 8;
    has_just_killed = kind % 2 == 0;
    if (has_just_killed) {
        ++kills;
        victim.process->signal(SIGKILL);
        victim.start_at = now + span;
        return "killed server " + victim.name;
    }
    if (kind == 1) {
        nats_.kill();
        undo_ = {now + span, [this] { nats_.start(); }};
        return fmt::format("killed NATS for {} ms", span / 1ms);
    }
    if (kind == 3) {
        victim.process->signal(SIGSTOP);
        undo_ = {now + span,
                 [&victim] { victim.process ? victim.process->signal(SIGCONT) : void(); }};
        return fmt::format("froze server {} for {} ms", victim.name, span / 1ms);
    }
    if (kind == 5) {
        nats_.signal(SIGSTOP);
        undo_ = {now + span, [this] { nats_.signal(SIGCONT); }};
        return fmt::format("froze NATS for {} ms", span / 1ms);
    }
    victim.process->signal(SIGTERM);
    return "drained server " + victim.name;
}

void Fleet::rest() {
    for (const Member& member : members_) {
        if (!member.status.is_null()) {
            member.process->signal(SIGUSR1);
        }
    }
}

bool Fleet::is_whole() const {
    return !undo_ && std::ranges::all_of(members_, [](const Member& member) {
        return !member.status.is_null() && member.status["state"] == "active" &&
               !member.status["cells"].empty();
    });
}

std::uint64_t Fleet::handoffs() const {
    std::uint64_t count = 0;
    for (const Member& member : members_) {
        count += member.handoffs;
    }
    return count;
}

std::string Fleet::picture() const {
    constexpr std::size_t columns = 8;
    std::string cells(columns * columns, '.');
    std::vector<std::string> lines{
        "server  state      cells   load  clients  entities  ghosts  hand-offs in"};
    for (const Member& member : members_) {
        const nlohmann::json status =
            member.status.is_null() ? nlohmann::json::object() : member.status;
        const std::vector<std::size_t> owned = status.value("cells", std::vector<std::size_t>{});
        for (const std::size_t cell : owned) {
            cells.at(cell) = member.name.front();
        }
        lines.push_back(fmt::format("{:6}  {:9}  {:5}  {:5}  {:7}  {:8}  {:6}  {:12}", member.name,
                                    status.value("state", "down"), owned.size(),
                                    status.value("load", 0), status.value("clients", 0),
                                    status.value("entities", 0), status.value("ghosts", 0),
                                    member.handoffs));
    }
    lines.resize(std::max(lines.size(), columns));
    std::string picture;
    for (std::size_t row = 0; row < lines.size(); ++row) {
        const std::string_view owners =
            std::string_view{cells}.substr(std::min(row, columns) * columns, columns);
        picture +=
            fmt::format("  {:15}   {}\n", fmt::format("{}", fmt::join(owners, " ")), lines[row]);
    }
    return picture;
}

} // namespace coins
