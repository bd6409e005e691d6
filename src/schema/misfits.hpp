#pragma once

#include <entangle/statistics.hpp>

#include <set>

namespace entangle::schema {

/// Counts the values that did not fit their field, and names each field once.
class Misfits {
public:
    explicit Misfits(const Log& log) : log_{&log} {}

    /// The path is one of the catalog's.
    void report(const std::string& path) {
        ++count_;
        if (reported_.insert(&path).second && *log_) {
            (*log_)(LogLevel::warning,
                    path + " does not fit its field, so the nearest value that does is sent");
        }
    }

    [[nodiscard]] std::uint64_t count() const { return count_; }

private:
    const Log* log_;
    std::uint64_t count_ = 0;
    std::set<const std::string*> reported_;
};

} // namespace entangle::schema
