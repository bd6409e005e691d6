#pragma once

#include <entangle/loss.hpp>

#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace entangle::mapping {

/// All that a mapping may lose, and how often each has happened.
class LossList {
public:
    enum class Index : std::uint32_t {};
    /// Whether a loss is sure to happen, or only may.
    enum class Odds : bool { possible, certain };

    /// `rest` follows the name in the sentence. The same sentence gets the same index.
    Index add(std::string_view name, std::string_view rest, Odds odds);
    /// `times` is at least 1.
    void count(Index loss, std::uint64_t times = 1) {
        Entry& entry = entries_[static_cast<std::size_t>(loss)];
        certain_ += entry.loss.count == 0 && entry.odds == Odds::possible ? 1 : 0;
        entry.loss.count += times;
        total_ += times;
    }

    /// The sum of all counts.
    [[nodiscard]] std::uint64_t total() const { return total_; }
    /// The size of `certain()`.
    [[nodiscard]] std::size_t count_certain() const { return certain_; }
    /// Those that have happened; those too that are sure to; and all.
    [[nodiscard]] std::vector<Loss> met() const;
    [[nodiscard]] std::vector<Loss> certain() const;
    [[nodiscard]] std::vector<Loss> possible() const;

private:
    struct Entry {
        Loss loss;
        Odds odds{};
    };

    [[nodiscard]] std::vector<Loss> select(bool (*is_wanted)(const Entry&)) const;

    std::vector<Entry> entries_;
    std::map<std::string, Index> by_message_;
    std::uint64_t total_ = 0;
    std::size_t certain_ = 0;
};

/// The first loss, and how many more there are. There must be one.
[[nodiscard]] std::string summarise(std::span<const Loss> losses);

} // namespace entangle::mapping
