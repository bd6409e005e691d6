#include "migration/archive/archive.hpp"

namespace entangle::migration {

const std::vector<schema::Type>& rule_types() {
    // Never destroyed, since a static `SaveFile` finishes its last save as the program exits.
    static const Schema* const rules = [] {
        SchemaBuilder types;
        types.saved<OwnerOnly>(0, "OwnerOnly");
        types.saved<AlwaysRelevant>(1, "AlwaysRelevant");
        types.saved<Rooms>(2, "Rooms").field("ids", &Rooms::ids, max_size(1U << 20U));
        types.saved<Importance>(3, "Importance").field("weight", &Importance::weight);
        types.saved<VisibleRange>(4, "VisibleRange").field("distance", &VisibleRange::distance);
        types.saved<Expiry>(5, "Expiry").field("tick", &Expiry::tick);
        types.saved<Group>(6, "Group").field("leader", &Group::leader);
        types.saved<RoomViewpoint>(7, "RoomViewpoint")
            .field("room", &RoomViewpoint::room)
            .field("radius", &RoomViewpoint::radius);
        return new Schema{types.build().value()};
    }();
    return detail::catalog_of(*rules).saved;
}

SavedColumn& rule_column(Archive& archive, const schema::Type& rule) {
    const auto place = std::ranges::lower_bound(archive.rules, &rule, {}, &SavedColumn::type);
    return place != archive.rules.end() && place->type == &rule
               ? *place
               : *archive.rules.insert(place, {&rule});
}

} // namespace entangle::migration
