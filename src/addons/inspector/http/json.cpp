#include "addons/inspector/http/json.hpp"

#include "addons/inspector/http/figures.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace entangle::inspector {
namespace {

using Json = nlohmann::json;

std::string dump(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Rounds to four decimals. Whole numbers and short fractions are much quicker to write.
Json number(double value) {
    constexpr double max_exact = 9e15;
    if (value == std::trunc(value) && std::abs(value) < max_exact) {
        return static_cast<std::int64_t>(value);
    }
    return std::round(value * 1e4) / 1e4;
}

template <typename Rows, typename Getter>
Json column(const Rows& rows, const Getter& get) {
    Json::array_t values;
    values.reserve(rows.size());
    for (const auto& row : rows) {
        values.emplace_back(std::invoke(get, row));
    }
    return values;
}

template <typename Source, std::size_t Count>
Json json_of(const std::array<Figure<Source>, Count>& figures, const Source& source) {
    Json json;
    for (const Figure<Source>& figure : figures) {
        json[std::string{figure.name}] = figure.of(source);
    }
    return json;
}

/// An id goes as text, since it may be too large for a JavaScript number.
std::string id_text(NetId id) {
    return id == NetId::invalid ? "" : std::to_string(static_cast<std::uint64_t>(id));
}

Json json_of(const Caption& caption) {
    return {{"entity", caption.entity},
            {"id", id_text(caption.id)},
            {"archetype", caption.archetype},
            {"label", caption.label}};
}

Json json_of(const TrafficTotals& totals) {
    return {{"seconds", in_seconds(totals.span)},
            {"items", column(totals.bits, [](const auto& entry) {
                 const auto& [key, bits] = entry;
                 return Json{{"kind", to_string(key.kind)},
                             {"archetype", key.archetype},
                             {"component", key.component},
                             {"name", key.name},
                             {"bits", bits}};
             })}};
}

Json json_of(const RollbackEntry& rollback) {
    Json json = json_of(rollback.caption);
    json.update({{"number", rollback.number},
                 {"tick", rollback.report.tick},
                 {"field", rollback.report.field},
                 {"predicted", rollback.report.predicted},
                 {"confirmed", rollback.report.confirmed}});
    return json;
}

Json json_of(const MeshStatus& mesh) {
    Json json = json_of(mesh_figures, mesh);
    json.update({{"name", mesh.name},
                 {"state", to_string(mesh.state)},
                 {"columns", mesh.grid.columns},
                 {"rows", mesh.grid.rows},
                 {"room_cells", mesh.grid.room_cells}});
    json["members"] = column(mesh.members, [](const MeshStatus::Member& member) {
        return Json{{"name", member.name},
                    {"state", to_string(member.state)},
                    {"load", member.load},
                    {"cells", member.cells}};
    });
    return json;
}

Json json_of(const std::vector<EntityReport>& entities) {
    const auto axis = [&](int index) {
        return column(entities, [=](const EntityReport& row) {
            return row.position ? number((*row.position)[index]) : Json{};
        });
    };
    const auto each = [&](auto get) { return column(entities, get); };
    Json json;
    json["entity"] = each([](const EntityReport& row) { return row.caption.entity; });
    json["id"] = each([](const EntityReport& row) { return id_text(row.caption.id); });
    json["archetype"] = each([](const EntityReport& row) { return row.caption.archetype; });
    json["label"] = each([](const EntityReport& row) { return row.caption.label; });
    json["reason"] =
        each([](const EntityReport& row) { return to_string(row.explanation.reason); });
    json["in_view"] = each([](const EntityReport& row) { return row.explanation.in_view; });
    json["behind"] = each([](const EntityReport& row) { return row.explanation.ticks_behind; });
    json["server"] = each([](const EntityReport& row) { return row.explanation.server; });
    json["found"] = each(&EntityReport::found);
    json["x"] = axis(0);
    json["y"] = axis(1);
    json["z"] = axis(2);
    return json;
}

Json json_of(const Detail& detail) {
    Json json;
    json["sighting"] = json_of(std::vector{detail.report});
    json["text"] = detail.report.explanation.text();
    json["owner"] = detail.owner;
    json["cause"] = detail.cause ? json_of(*detail.cause) : Json{};
    json["components"] = column(detail.components, [](const ComponentValues& component) {
        return Json{
            {"name", component.name}, {"note", component.note}, {"fields", component.fields}};
    });
    return json;
}

} // namespace

std::string to_json(const Overview& overview, const TrafficTotals& sampled) {
    Json json{{"seconds", in_seconds(overview.now.time_since_epoch())},
              {"tick", overview.tick},
              {"tick_rate", overview.tick_rate}};
    Json& links = json["links"];
    links["client"] = column(overview.links, &ConnectionReport::client);
    links["name"] = column(overview.links, &ConnectionReport::name);
    for (const Figure<SessionStatistics>& figure : link_figures(overview.server.has_value())) {
        links[std::string{figure.name}] = column(overview.links, [&](const ConnectionReport& link) {
            return number(figure.of(link.statistics));
        });
    }
    if (overview.server) {
        json["server"] = json_of(server_figures, *overview.server);
        json["phases"] = json_of(phase_figures, overview.server->time);
    }
    if (overview.mesh) {
        json["mesh"] = json_of(*overview.mesh);
    }
    if (overview.server && overview.chosen == ClientId::none) {
        json["bytes"] = json_of(sampled);
    } else if (overview.chosen_sample) {
        TrafficTotals chosen;
        chosen.add(*overview.chosen_sample);
        json["bytes"] = json_of(chosen);
    }
    if (overview.prediction) {
        json["prediction"] = json_of(prediction_figures, *overview.prediction);
        json["rollbacks"] = column(overview.rollbacks,
                                   [](const RollbackEntry& rollback) { return json_of(rollback); });
    }
    return dump(json);
}

std::string to_json(const Chart& chart) {
    Json json{{"known", chart.known},
              {"in_view", chart.in_view},
              {"hidden", chart.hidden},
              {"found", chart.found}};
    json["eyes"] = column(chart.viewpoints, [](const ViewSphere& viewpoint) {
        const glm::vec3 at = viewpoint.position;
        return Json{{"x", at.x}, {"y", at.y}, {"z", at.z}, {"radius", viewpoint.radius}};
    });
    json["sightings"] = json_of(chart.entities);
    json["detail"] = chart.detail ? json_of(*chart.detail) : Json{};
    return dump(json);
}

std::string valid_utf8(const std::string& text) {
    const bool ascii =
        std::ranges::all_of(text, [](char character) { return (character & 0x80) == 0; });
    return ascii ? text : Json::parse(dump(text)).get<std::string>();
}

} // namespace entangle::inspector
