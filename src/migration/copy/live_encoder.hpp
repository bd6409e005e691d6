#pragma once

#include "mapping/loss_list.hpp"
#include "migration/open_references.hpp"

namespace entangle::migration {

/// Counts what the last `encode` had to cut. A float is kept whatever it holds.
void count_cuts(const schema::ValueEncoder& encoder, mapping::LossList& losses);

/// Counts a value of the type that has lost a reference to a live entity.
void count_unsaved(const schema::Type& type, mapping::LossList& losses);

/// Encodes components in full, straight from a server's registry.
class LiveEncoder {
public:
    /// `ref_of` gives the reference that stands for an entity, or none.
    LiveEncoder(const detail::ServerHost& host, std::function<NetRef(entt::entity)> ref_of,
                std::map<NetId, Lineage>& outsiders)
        : host_{&host}, ref_of_{std::move(ref_of)}, outsiders_{&outsiders} {}

    /// A reference that is still open stays so. The value lasts until the next call.
    const schema::Value& encode(const world::Column& column, entt::entity entity);
    [[nodiscard]] const schema::ValueEncoder& encoder() const { return encoder_; }
    /// Whether the last value names a live entity that has no reference, and is not `ending`.
    [[nodiscard]] bool names_unsaved(const entt::sparse_set& ending) const;

private:
    const detail::ServerHost* host_;
    std::function<NetRef(entt::entity)> ref_of_;
    std::map<NetId, Lineage>* outsiders_;
    schema::ValueEncoder encoder_{schema::Fidelity::full};
    schema::Value value_;
};

/// An archive with no entities yet, as of the server's present tick.
[[nodiscard]] Archive empty_archive(const detail::ServerHost& host);

/// The columns that a save holds, in its order. Rules whose storage does not exist are left out.
struct SavedStorages {
    explicit SavedStorages(const world::EntityTable& table);

    std::vector<world::Column> all;
    /// The rules start here.
    std::size_t first_rule = 0;
};

} // namespace entangle::migration
