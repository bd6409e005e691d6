#pragma once

// What `Server::save` and `Server::load` take and give. <entangle/save_file.hpp> keeps it on disk.

#include <entangle/detail/forward.hpp>
#include <entangle/loss.hpp>

#include <entt/entity/entity.hpp>

#include <memory>
#include <vector>

namespace entangle {

struct EncodedSave {
    /// They describe their own schema, and end with a checksum.
    std::vector<std::byte> bytes;
    /// Integers outside their range, and strings and collections past their bound, were cut to fit.
    /// A reference to a live entity that cannot be saved has become null.
    std::vector<Loss> losses;
};

/// A copy of a server's entities as they were at one moment. It needs neither the server nor the
/// registry.
class Save {
public:
    /// Does most of a save's work, so call it on another thread for a large world. It runs the
    /// constructors of the saved types, but no serializer.
    [[nodiscard]] EncodedSave encode() const;

private:
    friend detail::Access;
    explicit Save(std::shared_ptr<const detail::SaveSource> source) : source_{std::move(source)} {}

    std::shared_ptr<const detail::SaveSource> source_;
};

/// An entity has this tag while it is being loaded or adopted, so that its recipes can tell: it
/// already has its saved components and children.
struct Restored {};

/// The ids that loaded entities get.
enum class Ids : std::uint8_t {
    keep,  ///< Their own. The load fails if an entity that is here has one of them.
    fresh, ///< New ones, so the same save can be loaded any number of times.
};

struct LoadSettings {
    Ids ids = Ids::keep;
    /// Fails with `schema_mismatch`, and changes nothing, if a patch would lose anything. It lets
    /// other losses pass, such as a reference to an entity that is not here.
    bool refuse_losses = false;
    /// The largest save. It also bounds, roughly, what the loaded components take in memory.
    std::size_t max_bytes = std::size_t{1} << 30U;
};

struct Loaded {
    /// Those that `Server::save` was given come first, in that order, unless a patch has lost them.
    std::vector<entt::entity> entities;
    /// All that was in the save, and is not in the registry as it was.
    std::vector<Loss> losses;
};

} // namespace entangle
