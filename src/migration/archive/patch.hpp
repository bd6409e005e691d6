#pragma once

// Carries an archive over to the schema of another patch.

#include "mapping/loss_list.hpp"
#include "migration/archive/archive.hpp"

namespace entangle::migration {

struct Patched {
    Archive archive;
    /// As `Mapping::guesses`.
    std::vector<std::string> guesses;
};

/// `destination` ends each loss's sentence, as "in this game" does. Fails if the archive is of
/// another game, if no entity is left, or if its components would take more than `max_bytes`.
Result<Patched> patch_archive(Archive archive, std::shared_ptr<const schema::Catalog> catalog,
                              const std::string& destination, std::size_t max_bytes,
                              mapping::LossList& losses);

/// All that a save of the first schema could lose, whatever it holds, and the guesses.
[[nodiscard]] std::vector<Loss> foresee_losses(const schema::Catalog& from,
                                               const schema::Catalog& to,
                                               const std::string& destination);

} // namespace entangle::migration
