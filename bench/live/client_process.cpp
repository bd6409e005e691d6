#include "live/client_process.hpp"

#include <entangle/testing.hpp>

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace bench {

namespace {

[[noreturn]] void drive(const Scene& scene, const LiveServer& live, std::size_t count,
                        const entangle::UdpServer& socket) {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    std::vector<std::unique_ptr<entangle::UdpClient>> ends;
    std::vector<entangle::testing::LoadClient> clients;
    for (std::size_t index = 0; index < count; ++index) {
        ends.push_back(dial(socket, {.connect_timeout = join_patience}));
        clients.emplace_back(
            live.schema, *ends.back(),
            entangle::ClientSettings{.connect_timeout = join_patience,
                                     .ticks_per_send = live.client_ticks_per_send});
    }
    for (Time next = real_time();; std::this_thread::sleep_until(next)) {
        // A little slow, so that the clients pass through every phase of the server's tick.
        next = real_time() + scene_tick;
        for (entangle::testing::LoadClient& client : clients) {
            if (scene.has_players && client.id() != entangle::ClientId::none) {
                must(client.set_input(live.crowd.truth().refs.at(index_of(client.id())),
                                      wheel_of(client.id(), next)));
            }
            client.update(real_time());
            if (client.state() == entangle::ClientState::disconnected) {
                throw std::runtime_error{"a client was disconnected"};
            }
        }
    }
}

} // namespace

ClientProcess::ClientProcess(const Scene& scene, const LiveServer& live, std::size_t count,
                             const entangle::UdpServer& socket)
    : child_{fork()} {
    if (child_ < 0) {
        throw std::system_error{errno, std::generic_category(), "fork"};
    }
    if (child_ > 0) {
        waitpid(child_, nullptr, WUNTRACED);
        return;
    }
    try {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        static_cast<void>(raise(SIGSTOP));
        drive(scene, live, count, socket);
    } catch (const std::exception& error) {
        fmt::print(stderr, "entangle-bench: the clients' process: {}\n", error.what());
    }
    _exit(EXIT_FAILURE);
}

ClientProcess::~ClientProcess() {
    if (child_ > 0) {
        kill(child_, SIGKILL);
        waitpid(child_, nullptr, 0);
    }
}

void ClientProcess::start() const {
    kill(child_, SIGCONT);
}

void ClientProcess::require_running() {
    if (waitpid(child_, nullptr, WNOHANG) != 0) {
        child_ = 0;
        throw std::runtime_error{"the clients' process has ended"};
    }
}

} // namespace bench
