#pragma once

#include <sys/types.h>

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

namespace coins {

/// A child process. It is killed when this is destroyed, and when its parent dies.
class Process {
public:
    /// The first is the program's path.
    explicit Process(const std::vector<std::string>& arguments);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    void signal(int number) const;
    [[nodiscard]] bool has_ended();
    [[nodiscard]] std::chrono::nanoseconds processor_time() const;
    /// The whole lines that it has printed since the last call.
    [[nodiscard]] std::vector<std::string> read_lines();

private:
    /// 0 once it has ended.
    pid_t id_ = 0;
    int output_ = -1;
    std::string unread_;
};

/// A NATS server with JetStream, on a free port of loopback and in a temporary folder.
class Nats {
public:
    /// Returns once it listens.
    explicit Nats(std::vector<std::string> options = {});
    Nats(const Nats&) = delete;
    Nats& operator=(const Nats&) = delete;
    ~Nats();

    [[nodiscard]] std::string url() const { return "nats://127.0.0.1:" + port_; }
    /// It is removed with this.
    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

    void kill() { process_.reset(); }
    /// On the same port, with what it has stored.
    void start();
    void signal(int number) const { process_->signal(number); }
    [[nodiscard]] const Process& process() const { return *process_; }

private:
    std::vector<std::string> options_;
    std::filesystem::path folder_;
    /// NATS picks one for -1.
    std::string port_ = "-1";
    std::unique_ptr<Process> process_;
};

/// Three that form a cluster. They need a few seconds more to elect a leader.
std::deque<Nats> start_nats_cluster();

} // namespace coins
