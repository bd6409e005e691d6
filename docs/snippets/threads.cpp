#include <entangle/entangle.hpp>
#include <entangle/tbb.hpp>
#include <entangle/udp.hpp>

namespace manual {

void serve_on_threads(entt::registry& registry, const entangle::Schema& schema) {
    auto transport = entangle::UdpServer::listen({.host = "::", .port = 7777, .threads = 2});
    entangle::TbbExecutor executor{{.threads = 4}};
    const entangle::Server server{
        registry, schema, **transport, {.executor = &executor, .overlap_sends = true}};
}

} // namespace manual
