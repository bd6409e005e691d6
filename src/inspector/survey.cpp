#include "inspector/survey.hpp"

#include <glm/geometric.hpp>

#include <cctype>

namespace entangle::inspector {
namespace {

/// A client with more is charted around the first.
constexpr std::size_t max_eyes = 16;

bool has_text(std::string_view text, std::string_view wanted) {
    const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
    return !std::ranges::search(text, wanted, {}, lower, lower).empty();
}

/// "#12" is a network id, "e12" a local entity, and "12" the former or any text.
bool matches(const Caption& caption, std::string_view search) {
    const std::string id = std::to_string(static_cast<std::uint64_t>(caption.id));
    return (caption.id != NetId::invalid && search.substr(search.starts_with('#') ? 1 : 0) == id) ||
           (search.starts_with('e') &&
            search.substr(1) == std::to_string(entt::to_integral(caption.entity))) ||
           has_text(caption.archetype, search) || has_text(caption.label, search);
}

} // namespace

void Survey::Nearest::offer(entt::entity entity, float distance) {
    if (!bound_ || distance < *bound_) {
        entries_.emplace_back(distance, entity);
    }
    if (entries_.size() == 2 * count_) {
        prune();
    }
}

void Survey::Nearest::prune() {
    if (entries_.size() > count_) {
        std::ranges::nth_element(entries_, entries_.begin() + static_cast<std::ptrdiff_t>(count_));
        bound_ = entries_[count_].first;
        entries_.resize(count_);
    }
}

std::vector<entt::entity> Survey::Nearest::take() {
    prune();
    std::ranges::sort(entries_);
    std::vector<entt::entity> entities(entries_.size());
    std::ranges::transform(entries_, entities.begin(), [](auto entry) { return entry.second; });
    return entities;
}

bool Survey::step(Subject& subject) {
    chart.known = subject.knows(chart.client);
    if (!chart.known) {
        return true;
    }
    if (stage_ == Stage::finish) {
        find_eyes(subject);
        finish(subject);
        return true;
    }
    if (stage_ == Stage::view && read_view(subject)) {
        stage_ = Stage::registry;
        next_ = 0;
        find_eyes(subject);
    }
    if (stage_ == Stage::registry && read_registry(subject)) {
        stage_ = Stage::finish;
    }
    return false;
}

bool Survey::read_view(Subject& subject) {
    for (const std::size_t end = next_ + entities_per_update; next_ < end; ++next_) {
        const std::optional<entt::entity> entity = subject.seen(chart.client, next_);
        if (!entity) {
            return true;
        }
        if (*entity != entt::null) {
            const std::size_t index = entt::to_entity(*entity);
            seen_.resize(std::max(seen_.size(), index + 1));
            seen_[index] = true;
        }
    }
    return false;
}

bool Survey::read_registry(Subject& subject) {
    const auto& entities = subject.reader().population().registry().storage<entt::entity>();
    const std::size_t end = std::min(next_ + entities_per_update, entities.free_list());
    for (; next_ < end; ++next_) {
        consider(subject, entities.data()[next_]);
    }
    return next_ >= entities.free_list();
}

void Survey::find_eyes(Subject& subject) {
    chart.eyes.clear();
    const entt::registry& registry = subject.reader().population().registry();
    for (const auto [entity, viewpoint] : registry.view<const Viewpoint>().each()) {
        if (viewpoint.client == chart.client && chart.eyes.size() < max_eyes) {
            if (const std::optional<glm::vec3> position = subject.reader().position(entity)) {
                chart.eyes.push_back({*position, viewpoint.radius});
            }
        }
    }
}

void Survey::consider(Subject& subject, entt::entity entity) {
    Reader& reader = subject.reader();
    const std::optional<glm::vec3> position = reader.position(entity);
    float distance = position && !chart.eyes.empty() ? std::numeric_limits<float>::max() : 0;
    for (const Eye& eye : std::span{chart.eyes}.first(position ? chart.eyes.size() : 0)) {
        distance = std::min(distance, glm::distance(*position, eye.position));
    }
    const std::size_t index = entt::to_entity(entity);
    const bool seen = index < seen_.size() && seen_[index];
    const bool found = !chart.search.empty() && matches(reader.caption(entity), chart.search);
    if (!seen && !found && !position && !reader.population().ref(entity)) {
        return;
    }
    ++(seen ? chart.in_view : chart.hidden);
    chart.found += found ? 1 : 0;
    (seen ? in_view_ : hidden_).offer(entity, distance);
    if (found) {
        found_.offer(entity, distance);
    }
}

Sighting Survey::sight(Subject& subject, entt::entity entity) const {
    return {subject.reader().caption(entity), subject.reader().position(entity),
            subject.explain(chart.client, entity)};
}

void Survey::finish(Subject& subject) {
    const world::Population& population = subject.reader().population();
    const entt::registry& registry = population.registry();
    entt::sparse_set charted;
    for (Nearest* nearest : {&found_, &in_view_, &hidden_}) {
        for (const entt::entity entity : nearest->take()) {
            if (registry.valid(entity) && !charted.contains(entity)) {
                charted.push(entity);
                chart.sightings.push_back(sight(subject, entity));
                chart.sightings.back().found = nearest == &found_;
            }
        }
    }
    if (registry.valid(chart.selected)) {
        const Owner* owner = registry.try_get<Owner>(chart.selected);
        Detail detail{.sighting = sight(subject, chart.selected),
                      .owner = owner != nullptr ? owner->client : ClientId::none,
                      .components = subject.reader().values(chart.selected)};
        const entt::entity cause =
            population.directory().resolve(detail.sighting.explanation.other);
        if (cause != entt::null) {
            detail.cause = subject.reader().caption(cause);
        }
        chart.detail = std::move(detail);
    }
}

} // namespace entangle::inspector
