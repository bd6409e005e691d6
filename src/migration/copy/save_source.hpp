#pragma once

#include <entangle/save.hpp>

namespace entangle::detail {

/// What is behind a `Save`.
class SaveSource {
public:
    SaveSource() = default;
    SaveSource(const SaveSource&) = delete;
    SaveSource& operator=(const SaveSource&) = delete;
    virtual ~SaveSource() = default;

    [[nodiscard]] virtual EncodedSave encode() const = 0;
};

} // namespace entangle::detail
