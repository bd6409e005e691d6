#pragma once

#include "inspector/spending.hpp"
#include "inspector/subject.hpp"

#include <httplib.h>

namespace entangle::inspector {

/// The HTTP side of an inspector. It reaches the game only through the subject's desk.
class Site {
public:
    explicit Site(std::shared_ptr<Subject> subject);
    Site(const Site&) = delete;
    Site& operator=(const Site&) = delete;
    ~Site();

    /// Call it once.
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
    [[nodiscard]] Reply answer_chart(Chart question);

    std::shared_ptr<Subject> subject_;
    /// Overviews bring the samples since the one before, so they are taken in turn.
    std::mutex overview_mutex_;
    Spending sampled_;

    httplib::Server http_;
    std::uint16_t port_ = 0;
    std::future<bool> listening_;
};

} // namespace entangle::inspector
