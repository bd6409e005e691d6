#include "client/prediction/comparer.hpp"

namespace entangle::client {
namespace {

void report_presence(RollbackReport* mismatch, const std::string& what, bool predicted) {
    if (mismatch != nullptr) {
        mismatch->field = what;
        mismatch->predicted = predicted ? "present" : "absent";
        mismatch->confirmed = predicted ? "absent" : "present";
    }
}

} // namespace

bool Comparer::matches(const PredictedEntity& predicted, Tick tick, RollbackReport* mismatch) {
    ENTANGLE_ASSERT(replica_->find(predicted.entity) != nullptr,
                    "a predicted entity has a mirror once its spawn is confirmed");
    const Mirror& mirror = *replica_->find(predicted.entity);
    if (predicted.despawned_at && *predicted.despawned_at < tick) {
        report_presence(mismatch, mirror.layout->archetype->name, false);
        return false;
    }
    for (std::size_t index = 0; index < simulation_->columns().size(); ++index) {
        const schema::Type& type = simulation_->columns()[index].type();
        if (!is_confirmed(mirror, type)) {
            continue;
        }
        const bool had = predicted.history.had(index, tick);
        if (had != replica_->writer().has(mirror, type)) {
            report_presence(mismatch, type.name, had);
            return false;
        }
        if (!had) {
            continue;
        }
        const std::byte* object = predicted.history.value(index, tick);
        const Layout::Part& part = *mirror.layout->find(type);
        const Layout::Part* fine = mirror.layout->refinement_of(part);
        if (!leaves_match(object, mirror, part, mismatch) ||
            (fine != nullptr && !leaves_match(object, mirror, *fine, mismatch)) ||
            !parcels_match(object, mirror, part, mismatch)) {
            return false;
        }
    }
    return true;
}

bool Comparer::leaves_match(const std::byte* object, const Mirror& mirror, const Layout::Part& part,
                            RollbackReport* mismatch) {
    const Layout::Part& base = mirror.layout->base_of(part);
    for (const schema::Leaf& leaf : part.type->leaves) {
        std::array<Lane, wire::Scalar::max_lanes> lanes{};
        leaf.scalar.quantise(object, lanes.data());
        const Lane* confirmed = &mirror.lanes[part.first_lane + leaf.first_lane];
        if (std::equal(confirmed, confirmed + leaf.scalar.lane_count(), lanes.begin()) ||
            is_tolerated(object, mirror, base, leaf)) {
            continue;
        }
        if (mismatch != nullptr) {
            mismatch->field = base.type->name + leaf.path.substr(part.type->name.size());
            mismatch->predicted = leaf.scalar.to_text(lanes.data());
            mismatch->confirmed = leaf.scalar.to_text(confirmed);
        }
        return false;
    }
    return true;
}

/// It goes by the whole confirmed value, with the owner's finer digits.
bool Comparer::is_tolerated(const std::byte* object, const Mirror& mirror, const Layout::Part& base,
                            const schema::Leaf& leaf) {
    if (leaf.options.tolerance == 0) {
        return false;
    }
    std::byte* confirmed = scratch_[base.type->index][0];
    replica_->writer().decode(mirror, base, confirmed);
    // A difference of whole steps is not quite that in floats.
    const double slack = leaf.scalar.is_in_steps() ? leaf.scalar.step / 4 : 0;
    return schema::distance_in(leaf, object, confirmed) <= leaf.options.tolerance + slack;
}

bool Comparer::parcels_match(const std::byte* object, const Mirror& mirror,
                             const Layout::Part& part, RollbackReport* mismatch) {
    // A reference to an entity that is not here matches null, as the game would hold it.
    const auto resolve = [&](NetRef ref) { return entities_->directory().resolve(ref); };
    const auto ref_of = [&](entt::entity entity) { return entities_->ref(entity); };
    const auto is_like = [&](const schema::Value& other) {
        return std::ranges::equal(value_.bits.bytes(), other.bits.bytes()) &&
               std::ranges::equal(value_.refs, other.refs, {}, resolve, resolve);
    };
    for (std::uint32_t place = part.first_parcel; place < part.first_parcel + part.parcel_count;
         ++place) {
        const schema::Node& node = *mirror.layout->parcels[place].node;
        const schema::Value& confirmed = mirror.parcels[place];
        // Nor would the game hold an entry whose key is such an entity.
        const auto as_held = [&]() -> const schema::Value& {
            codec_.decode(node, confirmed, scratch_[part.type->index][0], resolve);
            codec_.encode(node, scratch_[part.type->index][0], held_, ref_of);
            return held_;
        };
        codec_.encode(node, object, value_, ref_of);
        if (is_like(confirmed) || (node.has_keys() && is_like(as_held()))) {
            continue;
        }
        if (mismatch != nullptr) {
            mismatch->field = node.path;
            mismatch->predicted = schema::to_text(node, value_);
            mismatch->confirmed = schema::to_text(node, confirmed);
        }
        return false;
    }
    return true;
}

} // namespace entangle::client
