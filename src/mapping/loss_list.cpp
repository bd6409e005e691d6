#include "mapping/loss_list.hpp"

#include "schema/description.hpp"

namespace entangle::mapping {

LossList::Index LossList::add(std::string_view name, std::string_view rest, Odds odds) {
    const std::string shown = schema::plain_text(name);
    const std::string message = shown + " " + std::string{rest};
    const auto [place, is_new] =
        by_message_.try_emplace(message, static_cast<Index>(entries_.size()));
    if (is_new) {
        entries_.push_back({{shown, message}, odds});
        certain_ += odds == Odds::certain ? 1 : 0;
    }
    return place->second;
}

std::vector<Loss> LossList::select(bool (*is_wanted)(const Entry&)) const {
    std::vector<Loss> losses;
    for (const Entry& entry : entries_) {
        if (is_wanted(entry)) {
            losses.push_back(entry.loss);
        }
    }
    return losses;
}

std::vector<Loss> LossList::met() const {
    return select([](const Entry& entry) { return entry.loss.count > 0; });
}

std::vector<Loss> LossList::certain() const {
    return select(
        [](const Entry& entry) { return entry.loss.count > 0 || entry.odds == Odds::certain; });
}

std::vector<Loss> LossList::possible() const {
    return select([](const Entry& /*entry*/) { return true; });
}

std::string summarise(std::span<const Loss> losses) {
    return losses.front().message + schema::and_more(losses.size());
}

} // namespace entangle::mapping
