#pragma once

#include "migration/copy/flat_copier.hpp"
#include "migration/copy/live_encoder.hpp"
#include "migration/copy/save_source.hpp"

namespace entangle::migration {

/// A copy of a whole world. Making it only moves memory, storage by storage. All the rest is left
/// to `encode`, on any thread: finding which entities count, and what their references stand for.
class WorldCopy final : public detail::SaveSource {
public:
    explicit WorldCopy(detail::ServerHost& host);

    [[nodiscard]] EncodedSave encode() const override;

private:
    struct Column {
        const schema::Type* type = nullptr;
        bool is_rule = false;
        /// Without one, all the values are among the `encoded`.
        std::optional<FlatCopier> copier{};
        /// Where in `encoded_` the values are that only the game's thread could make out.
        entt::dense_map<entt::entity, std::pair<schema::Extent, schema::Extent>> encoded{};
    };
    class Encoding;

    void copy_entities(const entt::sparse_set& storage);
    void copy_identities(detail::ServerHost& host, const entt::sparse_set& ending);
    void copy_objects(const world::Column& column, const FlatCopier& copier);
    void encode_now(const world::Column& live, Column& column, const entt::sparse_set& holders,
                    const entt::sparse_set& ending, LiveEncoder& encoder);

    /// It has no entities and no columns.
    Archive head_;
    Origin origin_{};
    base::Tape tape_;
    std::vector<Column> columns_;
    schema::Value encoded_;
    mapping::LossList losses_;
};

} // namespace entangle::migration
