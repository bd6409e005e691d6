#include "process.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <nlohmann/json.hpp>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace coins {
namespace {

void check(bool succeeded, const std::string& call) {
    if (!succeeded) {
        throw std::system_error{errno, std::generic_category(), call};
    }
}

/// One of loopback's that was free a moment ago.
std::uint16_t free_port() {
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    check(bind(probe, any, size) == 0 && getsockname(probe, any, &size) == 0, "bind");
    close(probe);
    return ntohs(address.sin_port);
}

} // namespace

Process::Process(const std::vector<std::string>& arguments) {
    check(access(arguments.front().c_str(), X_OK) == 0, arguments.front());
    std::vector<char*> pointers(arguments.size() + 1);
    std::ranges::transform(arguments, pointers.begin(),
                           [](const std::string& each) { return const_cast<char*>(each.c_str()); });
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC) == 0, "pipe2");
    id_ = fork();
    check(id_ >= 0, "fork");
    if (id_ == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execv(pointers.front(), pointers.data());
        _exit(127);
    }
    close(ends[1]);
    output_ = ends[0];
    fcntl(output_, F_SETFL, O_NONBLOCK);
}

Process::~Process() {
    if (id_ != 0) {
        signal(SIGKILL);
        waitpid(id_, nullptr, 0);
    }
    close(output_);
}

void Process::signal(int number) const {
    if (id_ != 0) {
        kill(id_, number);
    }
}

bool Process::has_ended() {
    if (id_ != 0 && waitpid(id_, nullptr, WNOHANG) == id_) {
        id_ = 0;
    }
    return id_ == 0;
}

std::chrono::nanoseconds Process::processor_time() const {
    clockid_t clock{};
    timespec time{};
    check(clock_getcpuclockid(id_, &clock) == 0 && clock_gettime(clock, &time) == 0,
          "clock_gettime");
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::vector<std::string> Process::read_lines() {
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = read(output_, block.data(), block.size())) > 0;) {
        unread_.append(block.data(), static_cast<std::size_t>(size));
    }
    std::vector<std::string> lines;
    for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;
         unread_.erase(0, end + 1)) {
        lines.push_back(unread_.substr(0, end));
    }
    return lines;
}

Nats::Nats(std::vector<std::string> options) : options_{std::move(options)} {
    std::string pattern = std::filesystem::temp_directory_path() / "entangle-nats-XXXXXX";
    check(mkdtemp(pattern.data()) != nullptr, "mkdtemp");
    folder_ = pattern;
    start();
}

Nats::~Nats() {
    kill();
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

void Nats::start() {
    const std::filesystem::path ports = folder_ / "ports";
    std::filesystem::remove_all(ports);
    std::filesystem::create_directory(ports);
    std::vector<std::string> arguments{
        NATS_SERVER,   "--addr", "127.0.0.1",        "--port", port_,   "--jetstream",
        "--store_dir", folder_,  "--ports_file_dir", ports,    "--log", folder_ / "log"};
    arguments.insert(arguments.end(), options_.begin(), options_.end());
    process_ = std::make_unique<Process>(arguments);
    // It writes the file once it listens.
    for (int tries = 0; tries < 2000 && !process_->has_ended(); ++tries) {
        for (const auto& file : std::filesystem::directory_iterator{ports}) {
            if (const auto written =
                    nlohmann::json::parse(std::ifstream{file.path()}, nullptr, false);
                written.contains("nats")) {
                const std::string address = written["nats"][0];
                port_ = address.substr(address.rfind(':') + 1);
                return;
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    throw std::runtime_error{"nats-server did not start; see " + (folder_ / "log").string()};
}

std::deque<Nats> start_nats_cluster() {
    std::array<std::string, 3> routes;
    std::ranges::generate(routes, [] { return "nats://127.0.0.1:" + std::to_string(free_port()); });
    std::deque<Nats> cluster;
    for (const std::string& own : routes) {
        cluster.emplace_back(std::vector<std::string>{
            "--server_name", "n" + std::to_string(cluster.size()), "--cluster_name", "world",
            "--cluster", own, "--routes", routes[0] + "," + routes[1] + "," + routes[2]});
    }
    return cluster;
}

} // namespace coins
