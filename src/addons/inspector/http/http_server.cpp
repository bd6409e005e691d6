#include "addons/inspector/http/http_server.hpp"

#include "addons/inspector/assets.hpp"
#include "addons/inspector/chart_builder.hpp"
#include "addons/inspector/http/json.hpp"
#include "addons/inspector/http/metrics.hpp"
#include "addons/inspector/http/port.hpp"

namespace entangle::inspector {
namespace {

constexpr const char* loopback = "127.0.0.1";
constexpr std::size_t http_threads = 6;
constexpr std::size_t max_search_bytes = 256;
constexpr std::string_view json_type = "application/json";
constexpr std::string_view paused_text = "The game is not updating.";

/// Guards against DNS rebinding: another site can point its own name at 127.0.0.1, but cannot forge
/// the Host header. Any port is accepted, for tunnels.
bool names_loopback(std::string_view host) {
    const std::size_t colon = host.rfind(':');
    if (colon != std::string_view::npos &&
        host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos) {
        host = host.substr(0, colon);
    }
    return host == loopback || host == "localhost" || host == "[::1]";
}

std::string_view media_type(std::string_view file) {
    if (file.ends_with(".html")) {
        return "text/html; charset=utf-8";
    }
    if (file.ends_with(".css")) {
        return "text/css";
    }
    return file.ends_with(".js") ? "text/javascript" : "image/svg+xml";
}

/// Leaves `value` alone if the parameter is absent. Returns false if the parameter is not a number.
template <typename Id>
bool read_parameter(const httplib::Request& request, const char* name, Id& value) {
    if (!request.has_param(name)) {
        return true;
    }
    const std::string text = request.get_param_value(name);
    std::underlying_type_t<Id> number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    value = Id{number};
    return error == std::errc{} && end == text.data() + text.size();
}

} // namespace

HttpServer::HttpServer(std::shared_ptr<InspectedWorld> world) : world_{std::move(world)} {
    http_.new_task_queue = [] { return new httplib::ThreadPool{http_threads}; };
    // An idle connection would hold a thread, and hold up closing.
    http_.set_keep_alive_max_count(1).set_keep_alive_timeout(1);
    http_.set_read_timeout(1).set_write_timeout(1).set_socket_options(claim_port);
    http_.set_default_headers(
        {{"Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
          "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
          "require-trusted-types-for 'script'"},
         {"Cross-Origin-Resource-Policy", "same-origin"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"}});
    // Answer before routing, so that no request's body is ever read.
    http_.set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
            // httplib cannot turn off compression or ranges. Compressing would take most of the
            // time.
            auto& asked = const_cast<httplib::Request&>(request); // NOLINT(*-const-cast)
            asked.headers.erase("Accept-Encoding");
            asked.ranges.clear();
            const Reply reply = answer(request);
            response.status = reply.status;
            response.set_content(reply.body, std::string{reply.type});
            return httplib::Server::HandlerResponse::Handled;
        });
}

Result<> HttpServer::listen(std::uint16_t port) {
    const int bound = port == 0 ? http_.bind_to_any_port(loopback)
                                : (http_.bind_to_port(loopback, port) ? port : -1);
    if (bound < 0) {
        Error error =
            why_not_listening(port, "the inspector cannot listen on " + std::string{loopback} +
                                        ":" + std::to_string(port));
        error.message += "; choose another port, or 0 for any";
        return error;
    }
    port_ = static_cast<std::uint16_t>(bound);
    listening_ = std::async(std::launch::async, [this] { return http_.listen_after_bind(); });
    return {};
}

HttpServer::~HttpServer() {
    world_->requests().close();
    // Stopping does nothing until the thread has begun to listen.
    while (listening_.valid() && !http_.is_running() &&
           listening_.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
    }
    http_.stop();
}

HttpServer::Reply HttpServer::answer(const httplib::Request& request) {
    if (!names_loopback(request.get_header_value("Host"))) {
        return {.status = 403, .body = "The Host must be localhost or 127.0.0.1."};
    }
    if (request.method != "GET" && request.method != "HEAD") {
        return {.status = 405, .body = "The inspector is read-only."};
    }
    Chart query{.search = request.get_param_value("search")};
    if (!read_parameter(request, "client", query.client) ||
        !read_parameter(request, "entity", query.selected) ||
        query.search.size() > max_search_bytes) {
        return {.status = 400,
                .body = "A client or entity is a number, and a search has at most 256 bytes."};
    }
    if (const bool metrics = request.path == "/metrics"; metrics || request.path == "/overview") {
        return answer_overview(metrics ? ClientId::none : query.client, metrics);
    }
    if (request.path == "/chart") {
        return answer_chart(std::move(query));
    }
    const std::string path = request.path == "/" ? "/index.html" : request.path;
    for (const Asset& asset : assets()) {
        if (path == asset.path) {
            return {.type = media_type(asset.path), .body = std::string{asset.content}};
        }
    }
    return {.status = 404, .body = "There is no such page."};
}

HttpServer::Reply HttpServer::answer_overview(ClientId chosen, bool as_metrics) {
    const std::scoped_lock lock{overview_mutex_};
    const auto overview = std::make_shared<Overview>(Overview{.chosen = chosen});
    if (!world_->requests().submit(
            [overview, world = world_.get()] { return world->gather(*overview); })) {
        return {.status = 503, .body = std::string{paused_text}};
    }
    for (const Sample& sample : overview->samples) {
        sampled_.add(sample);
    }
    return as_metrics ? Reply{.type = "text/plain; version=0.0.4; charset=utf-8",
                              .body = to_metrics(*overview, sampled_)}
                      : Reply{.type = json_type, .body = to_json(*overview, sampled_)};
}

HttpServer::Reply HttpServer::answer_chart(Chart query) {
    const auto builder = std::make_shared<ChartBuilder>(*world_, std::move(query));
    if (!world_->requests().submit([builder] { return builder->step(); })) {
        return {.status = 503, .body = std::string{paused_text}};
    }
    return {.type = json_type, .body = to_json(builder->chart)};
}

} // namespace entangle::inspector
