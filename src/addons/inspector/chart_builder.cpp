#include "addons/inspector/chart_builder.hpp"

#include <glm/geometric.hpp>

#include <cctype>

namespace entangle::inspector {
namespace {

/// The chart ignores a client's further viewpoints.
constexpr std::size_t max_viewpoints = 16;

bool has_text(std::string_view text, std::string_view wanted) {
    const auto lower = [](char character) {
        return std::tolower(static_cast<unsigned char>(character));
    };
    return !std::ranges::search(text, wanted, {}, lower, lower).empty();
}

/// "#12" finds a network id, "e12" a local entity, and "12" a network id or any text.
bool matches(const Caption& caption, std::string_view search) {
    const std::string id = std::to_string(static_cast<std::uint64_t>(caption.id));
    return (caption.id != NetId::invalid && search.substr(search.starts_with('#') ? 1 : 0) == id) ||
           (search.starts_with('e') &&
            search.substr(1) == std::to_string(entt::to_integral(caption.entity))) ||
           has_text(caption.archetype, search) || has_text(caption.label, search);
}

} // namespace

void ChartBuilder::Nearest::offer(entt::entity entity, float distance) {
    if (!bound_ || distance < *bound_) {
        entries_.emplace_back(distance, entity);
    }
    if (entries_.size() == 2 * count_) {
        prune();
    }
}

void ChartBuilder::Nearest::prune() {
    if (entries_.size() > count_) {
        std::ranges::nth_element(entries_, entries_.begin() + static_cast<std::ptrdiff_t>(count_));
        bound_ = entries_[count_].first;
        entries_.resize(count_);
    }
}

std::span<const std::pair<float, entt::entity>> ChartBuilder::Nearest::sorted() {
    prune();
    std::ranges::sort(entries_);
    return entries_;
}

bool ChartBuilder::step() {
    chart.known = world_.knows(chart.client);
    if (!chart.known) {
        return true;
    }
    if (phase_ == Phase::finish) {
        find_viewpoints();
        finish();
        return true;
    }
    if (phase_ == Phase::scope && read_scope()) {
        phase_ = Phase::registry;
        next_ = 0;
        find_viewpoints();
    }
    if (phase_ == Phase::registry && read_registry()) {
        phase_ = Phase::finish;
    }
    return false;
}

bool ChartBuilder::read_scope() {
    for (const std::size_t end = next_ + entities_per_update; next_ < end; ++next_) {
        const std::optional<entt::entity> entity = world_.seen(chart.client, next_);
        if (!entity) {
            return true;
        }
        if (*entity != entt::null) {
            const auto index = static_cast<std::size_t>(entt::to_entity(*entity));
            seen_.resize(std::max(seen_.size(), index + 1));
            seen_[index] = true;
        }
    }
    return false;
}

bool ChartBuilder::read_registry() {
    const auto& entities = reader_.entities().registry().storage<entt::entity>();
    const std::size_t end = std::min(next_ + entities_per_update, entities.free_list());
    for (; next_ < end; ++next_) {
        consider(entities.data()[next_]);
    }
    return next_ >= entities.free_list();
}

void ChartBuilder::find_viewpoints() {
    chart.viewpoints.clear();
    const entt::registry& registry = reader_.entities().registry();
    for (const auto [entity, viewpoint] : registry.view<const Viewpoint>().each()) {
        if (viewpoint.client == chart.client && chart.viewpoints.size() < max_viewpoints) {
            if (const std::optional<glm::vec3> position = reader_.position(entity)) {
                chart.viewpoints.push_back({*position, viewpoint.radius});
            }
        }
    }
}

void ChartBuilder::consider(entt::entity entity) {
    const std::optional<glm::vec3> position = reader_.position(entity);
    float distance = position && !chart.viewpoints.empty() ? std::numeric_limits<float>::max() : 0;
    for (const ViewSphere& viewpoint :
         std::span{chart.viewpoints}.first(position ? chart.viewpoints.size() : 0)) {
        distance = std::min(distance, glm::distance(*position, viewpoint.position));
    }
    const auto index = static_cast<std::size_t>(entt::to_entity(entity));
    const bool seen = index < seen_.size() && seen_[index];
    const bool found = !chart.search.empty() && matches(reader_.caption(entity), chart.search);
    if (!seen && !found && !position && !reader_.entities().ref(entity)) {
        return;
    }
    ++(seen ? chart.in_view : chart.hidden);
    chart.found += found ? 1 : 0;
    (seen ? in_view_ : hidden_).offer(entity, distance);
    if (found) {
        found_.offer(entity, distance);
    }
}

EntityReport ChartBuilder::report_on(entt::entity entity) const {
    return {reader_.caption(entity), reader_.position(entity),
            world_.explain(chart.client, entity)};
}

void ChartBuilder::finish() {
    const world::EntityTable& entities = reader_.entities();
    const entt::registry& registry = entities.registry();
    entt::sparse_set charted;
    for (Nearest* nearest : {&found_, &in_view_, &hidden_}) {
        for (const auto& [distance, entity] : nearest->sorted()) {
            if (registry.valid(entity) && !charted.contains(entity)) {
                charted.push(entity);
                chart.entities.push_back(report_on(entity));
                chart.entities.back().found = nearest == &found_;
            }
        }
    }
    if (registry.valid(chart.selected)) {
        Detail detail{.report = report_on(chart.selected),
                      .owner = entities.owner_of(chart.selected),
                      .components = reader_.values(chart.selected)};
        const entt::entity cause = entities.directory().resolve(detail.report.explanation.other);
        if (cause != entt::null) {
            detail.cause = reader_.caption(cause);
        }
        chart.detail = std::move(detail);
    }
}

} // namespace entangle::inspector
