#include "benchmarks.hpp"
#include "scene/runner.hpp"

#include <entangle/inspector.hpp>

#include <fmt/format.h>
#include <httplib.h>

#include <future>

namespace bench {

namespace {

/// Asks what an open page does, as often in the scene's time, at its dearest: with an entity
/// chosen, and the bytes of all clients.
class OpenPage {
public:
    explicit OpenPage(std::uint16_t port) : port_{port} {}

    void tick() {
        if (ticks_ % scene_rate == 0) {
            ask("/overview");
        }
        if (ticks_++ % (scene_rate / 2) == 0) {
            ask("/chart?client=1&entity=1");
        }
    }

    [[nodiscard]] bool is_waiting() const {
        return std::ranges::any_of(requests_, [](const std::future<Duration>& request) {
            return request.wait_for(0s) != std::future_status::ready;
        });
    }

    /// The CPU time of asking, which would be the browser's. Throws if a request failed.
    Duration take_cpu_time() {
        Duration sum{};
        for (std::future<Duration>& request : std::exchange(requests_, {})) {
            sum += request.get();
        }
        return sum;
    }

private:
    void ask(const char* path) {
        requests_.push_back(std::async(std::launch::async, [port = port_, path] {
            httplib::Client browser{"127.0.0.1", port};
            browser.set_read_timeout(60s);
            // A busy machine can stall the scene for long enough to seem paused.
            for (int attempt = 0; attempt < 5; ++attempt) {
                if (const httplib::Result reply = browser.Get(path);
                    reply && reply->status == 200) {
                    return Meter::thread_cpu_time();
                }
            }
            throw std::runtime_error{fmt::format("the inspector did not answer {}", path)};
        }));
    }

    std::uint16_t port_;
    std::size_t ticks_ = 0;
    std::vector<std::future<Duration>> requests_;
};

} // namespace

Report run_inspected(const Scene& scene, std::size_t ticks) {
    // Two copies of the scene take turns, so that the machine's moods fall on both alike.
    SceneRunner plain{scene, nullptr};
    SceneRunner inspected{scene, nullptr};
    const auto inspector = must(entangle::Inspector::open(inspected.server(), {.port = 0}));
    OpenPage page{inspector.port()};
    const auto play = [&](std::size_t count, Meter& without, Meter& with) {
        for (std::size_t tick = 0; tick < count || page.is_waiting(); ++tick) {
            if (tick < count) {
                page.tick();
            }
            plain.crowd().advance();
            plain.tick(&without);
            inspected.crowd().advance();
            inspected.tick(&with);
        }
        return page.take_cpu_time();
    };

    Meter warming;
    play(warm_up_ticks, warming, warming);
    // The handshakes held random secrets.
    plain.exchange().reset_counts();
    inspected.exchange().reset_counts();
    const auto other_threads = [] { return Meter::cpu_time() - Meter::thread_cpu_time(); };
    const Duration before = other_threads();
    Meter without;
    Meter with;
    const Duration asking = play(ticks, without, with);
    const double http_ms = ratio(in_milliseconds(other_threads() - before - asking), with.calls());

    Report report;
    report.add("scene", std::string{scene.name});
    report.add("ticks", with.calls());
    report.add("mean_ms_without", without.mean_thread_cpu_ms());
    report.add("mean_ms_with", with.mean_thread_cpu_ms() + http_ms);
    report.add("of_which_http_ms", http_ms);
    report.add("slower_percent",
               100 * (report.real("mean_ms_with") / report.real("mean_ms_without") - 1));
    report.add("p99_ms_without", without.wall_ms(0.99));
    report.add("p99_ms_with", with.wall_ms(0.99));
    if (plain.exchange().hash() != inspected.exchange().hash()) {
        report.failures.emplace_back("the inspector changed what was sent");
    }
    return report;
}

} // namespace bench
