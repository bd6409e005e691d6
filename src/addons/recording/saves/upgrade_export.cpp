#include "addons/recording/reader.hpp"
#include "migration/archive/format.hpp"
#include "schema/stored/foreign_schema.hpp"

#include <entangle/recording.hpp>

namespace entangle {

Result<std::vector<std::byte>> upgrade_export(Bytes exported,
                                              const std::filesystem::path& schema_file) {
    const auto reader = recording::Reader::open(schema_file, PlaybackSettings{}.max_bytes);
    if (!reader) {
        return reader.error();
    }
    if (const Result<> checked = schema::check_for_values((*reader)->catalog()); !checked) {
        return Error{checked.error().cause,
                     (*reader)->name() + " is refused: " + checked.error().message};
    }
    const Result<migration::Archive> archive =
        migration::read_archive(exported, (*reader)->shared_catalog());
    if (!archive) {
        return archive.error();
    }
    if (migration::version_of(exported) > 1) {
        return std::vector<std::byte>{exported.begin(), exported.end()};
    }
    return migration::write_archive(*archive);
}

} // namespace entangle
