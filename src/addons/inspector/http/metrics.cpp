#include "addons/inspector/http/metrics.hpp"

#include "addons/inspector/http/figures.hpp"
#include "addons/inspector/http/json.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace entangle::inspector {
namespace {

/// Collects Prometheus metric families, and writes them as text.
class Families {
public:
    /// Starts the family that later calls of `add` fill.
    void begin(std::string_view group, std::string_view name, std::string_view help) {
        families_.push_back({"entangle_" + std::string{group} + "_" + std::string{name},
                             std::string{help},
                             name.ends_with("_total") ? prometheus::MetricType::Counter
                                                      : prometheus::MetricType::Gauge});
    }

    void add(double value, std::vector<prometheus::ClientMetric::Label> labels = {}) {
        prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
        metric.label = std::move(labels);
        metric.counter.value = metric.gauge.value = value;
    }

    template <typename Source, std::size_t Count>
    void add_all(std::string_view group, const std::array<Figure<Source>, Count>& figures,
                 const Source& source) {
        for (const Figure<Source>& figure : figures) {
            begin(group, figure.name, figure.help);
            add(figure.of(source));
        }
    }

    [[nodiscard]] std::string text() const {
        return prometheus::TextSerializer{}.Serialize(families_);
    }

private:
    std::vector<prometheus::MetricFamily> families_;
};

std::string client_text(const ConnectionReport& link) {
    return std::to_string(to_number(link.client));
}

void add_server(Families& families, const ServerStatistics& server, const TrafficTotals& sampled) {
    families.add_all("server", server_figures, server);
    families.begin("server", "phase_seconds_total", "Time spent in each phase of an update");
    for (const Figure<PhaseTimes>& phase : phase_figures) {
        families.add(phase.of(server.time), {{"phase", std::string{phase.name}}});
    }
    families.begin("sampled", "seconds_total", "Time measured, added up over the sampled clients");
    families.add(in_seconds(sampled.span));
    families.begin("sampled", "bytes_total", "What the sampled clients were sent in that time");
    for (const auto& [key, bits] : sampled.bits) {
        families.add(static_cast<double>(bits) / 8, {{"kind", std::string{to_string(key.kind)}},
                                                     {"archetype", key.archetype},
                                                     {"component", key.component},
                                                     {"name", key.name}});
    }
}

} // namespace

std::string to_metrics(const Overview& overview, const TrafficTotals& sampled) {
    Families families;
    if (overview.server) {
        add_server(families, *overview.server, sampled);
    }
    if (overview.mesh) {
        families.add_all("mesh", mesh_figures, *overview.mesh);
    }
    if (overview.prediction) {
        families.add_all("prediction", prediction_figures, *overview.prediction);
    }
    families.begin("connection", "info", "A connection, with the name of what it looks from");
    for (const ConnectionReport& link : overview.links) {
        families.add(1, {{"client", client_text(link)}, {"name", valid_utf8(link.name)}});
    }
    for (const Figure<SessionStatistics>& figure : link_figures(overview.server.has_value())) {
        families.begin("connection", figure.name, figure.help);
        for (const ConnectionReport& link : overview.links) {
            families.add(figure.of(link.statistics), {{"client", client_text(link)}});
        }
    }
    return families.text();
}

} // namespace entangle::inspector
