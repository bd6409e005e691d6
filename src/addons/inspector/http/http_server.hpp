#pragma once

#include "addons/inspector/http/traffic_totals.hpp"
#include "addons/inspector/inspected_world.hpp"

#include <httplib.h>

namespace entangle::inspector {

/// The HTTP side of an inspector. Its threads reach the game only through the `RequestQueue`.
class HttpServer {
public:
    explicit HttpServer(std::shared_ptr<InspectedWorld> world);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    ~HttpServer();

    /// Starts serving on the loopback address. Call it once.
    Result<> listen(std::uint16_t port);
    [[nodiscard]] std::uint16_t port() const { return port_; }

private:
    struct Reply {
        int status = 200;
        std::string_view type = "text/plain; charset=utf-8";
        std::string body;
    };

    [[nodiscard]] Reply answer(const httplib::Request& request);
    [[nodiscard]] Reply answer_overview(ClientId chosen, bool as_metrics);
    [[nodiscard]] Reply answer_chart(Chart query);

    std::shared_ptr<InspectedWorld> world_;
    /// Each overview adds its samples to `sampled_`, so only one is taken at a time.
    std::mutex overview_mutex_;
    TrafficTotals sampled_;

    httplib::Server http_;
    std::uint16_t port_ = 0;
    std::future<bool> listening_;
};

} // namespace entangle::inspector
