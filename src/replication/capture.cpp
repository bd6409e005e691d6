#include "replication/capture.hpp"

namespace entangle::replication {
namespace {

/// Keeps one wild lane from drowning the rest, or wrapping the sum.
constexpr std::uint32_t max_lane_travel = 4096;

Concern concern_of(schema::Audience audience) {
    if (audience == schema::Audience::everyone) {
        return Concern::all;
    }
    return audience == schema::Audience::owner ? Concern::owner : Concern::others;
}

} // namespace

glm::vec3 position_in(const schema::PositionField& field, const std::byte* object) {
    const auto axis = [&](std::size_t index) {
        const wire::Scalar& scalar = field.axes[index];
        return static_cast<float>(scalar.blends() ? scalar.load_real(object)
                                                  : scalar.load_whole(object));
    };
    return {axis(0), axis(1), field.axes.size() > 2 ? axis(2) : 0};
}

Capture::Source::Source(const world::Column& storage, const Store& store)
    : column{&storage},
      concern{concern_of(storage.type().behaviour.audience)},
      is_position{store.catalog().position &&
                  store.catalog().position->component == storage.type().index},
      opaque{!storage.type().value->trivially_copyable || storage.type().root.has_references()},
      store_{&store} {}

void Capture::Source::note(std::vector<entt::entity>& list, entt::entity entity) const {
    if (store_->index_of(entity) != none) {
        list.push_back(entity);
    }
}

void Capture::Source::patched(entt::entity entity) {
    const EntityIndex index = store_->index_of(entity);
    if (index != none && store_->state(index).layout->archetype->settings.signals_only) {
        signalled.push_back(entity);
    }
}

Capture::Capture(world::Population& population, Store& store, interest::Interest& interest,
                 const Log& log)
    : population_{&population}, store_{&store}, interest_{&interest}, log_{&log} {
    sources_.reserve(store.catalog().components.size());
    for (const schema::Type& type : store.catalog().components) {
        type.storage->watch(population.registry(),
                            sources_.emplace_back(population.column(type), store), true);
        lanes_.resize(std::max(lanes_.size(), type.lanes.size()));
    }
}

Capture::~Capture() {
    for (Source& source : sources_) {
        source.column->type().storage->watch(population_->registry(), source, false);
    }
}

const Layout& Capture::layout_of(entt::entity entity, const schema::Archetype& archetype) {
    population_->select(entity, archetype, selection_);
    return store_->layouts().get(archetype, selection_);
}

void Capture::count_compared(const Layout& layout, bool adding) {
    for (const Layout::Part& part : layout.parts) {
        if (!layout.archetype->settings.signals_only || part.type->root.has_references()) {
            std::size_t& compared = sources_[part.type->index].compared;
            compared = adding ? compared + 1 : compared - 1;
        }
    }
}

EntityIndex Capture::add(entt::entity entity, NetRef ref) {
    const Layout& layout = layout_of(entity, population_->archetype_of(entity));
    const EntityIndex index = store_->add(entity, ref, layout);
    interest_->add(index);
    count_compared(layout, true);
    added_.push_back(index);
    return index;
}

void Capture::remove(EntityIndex index) {
    count_compared(*store_->state(index).layout, false);
    interest_->remove(index);
    store_->remove(index);
}

void Capture::read_changes() {
    for (const EntityIndex index : added_) {
        read_all(index);
    }
    added_.clear();
    reshaped_.clear();
    for (Source& source : sources_) {
        for (const entt::entity entity : source.restructured) {
            if (const EntityIndex index = store_->index_of(entity); index != none) {
                restructure(index);
            }
        }
        source.restructured.clear();
    }
    for (Source& source : sources_) {
        for (const entt::entity entity : source.signalled) {
            const EntityIndex index = store_->index_of(entity);
            if (const std::byte* object = source.column->find(entity);
                index != none && object != nullptr) {
                read(index, source, object);
            }
        }
        source.signalled.clear();
        if (source.compared > 0 && !source.column->is_tag()) {
            compare(source);
        }
    }
}

void Capture::restructure(EntityIndex index) {
    const Layout& before = *store_->state(index).layout;
    const Layout& after = layout_of(store_->details(index).entity, *before.archetype);
    if (&after != &before) {
        count_compared(before, false);
        count_compared(after, true);
        store_->reshape(index, after);
        reshaped_.push_back(index);
    }
    // A component that went and came back may have a new value, with no other signal.
    read_all(index);
    for (const Layout::Part& part : after.parts) {
        if (before.find(*part.type) == nullptr) {
            store_->backfill(index, part);
        }
    }
    const auto& position = store_->catalog().position;
    if (position && after.part_of[position->component] == Layout::absent) {
        interest_->unplace(index);
    }
}

void Capture::read_all(EntityIndex index) {
    for (const Layout::Part& part : store_->state(index).layout->parts) {
        const Source& source = sources_[part.type->index];
        if (const std::byte* object = source.column->find(store_->details(index).entity)) {
            read(index, source, object);
        }
    }
}

void Capture::compare(Source& source) {
    const bool always = source.column->type().root.has_references();
    const auto visit = [&](entt::entity entity, const std::byte* object) {
        const EntityIndex index = store_->index_of(entity);
        if (index != none &&
            (always || !store_->state(index).layout->archetype->settings.signals_only)) {
            read(index, source, object);
        }
    };
    if (!source.opaque) {
        source.shadow.each_changed(*source.column, visit);
        return;
    }
    const entt::sparse_set& storage = source.column->storage();
    for (std::size_t position = 0; position < storage.size(); ++position) {
        visit(storage.data()[position], source.column->at(position));
    }
}

void Capture::read(EntityIndex index, const Source& source, const std::byte* object) {
    const schema::Type& type = source.column->type();
    const Store::State& state = store_->state(index);
    const Layout::Part* part = state.layout->find(type);
    if (part == nullptr) {
        return;
    }
    if (source.is_position) {
        interest_->place(index, position_in(*store_->catalog().position, object));
    }
    if (part->parcel_count > 0) {
        read_parcels(index, *part, source.concern, object);
    }
    const std::uint32_t count = part->lane_count;
    if (count == 0) {
        return;
    }
    Lane* fresh = lanes_.data();
    type.quantise(object, fresh, [this](const schema::Leaf& leaf) { report_misfit(leaf.path); });
    Lane* row = state.row + part->first_lane;
    std::uint32_t travel = 0;
    for (std::uint32_t lane = 0; lane < count; ++lane) {
        const std::int64_t change = wire::difference(fresh[lane], row[lane], type.lanes[lane]);
        travel +=
            static_cast<std::uint32_t>(std::min<std::int64_t>(std::abs(change), max_lane_travel));
    }
    if (travel > 0) {
        store_->touch(index, source.concern);
        store_->standing(index).travel += travel;
        for (std::uint32_t lane = 0; lane < count; ++lane) {
            row[lane] = fresh[lane];
        }
    }
}

void Capture::read_parcels(EntityIndex index, const Layout::Part& part, Concern concern,
                           const std::byte* object) {
    const auto ref_of = [&](entt::entity entity) {
        const EntityIndex target = store_->index_of(entity);
        return target == none ? NetRef{} : store_->details(target).ref;
    };
    for (std::uint32_t place = part.first_parcel; place < part.first_parcel + part.parcel_count;
         ++place) {
        const schema::Node& node = *store_->state(index).layout->parcels[place].node;
        codec_.encode(node, object, value_, ref_of);
        for (const schema::Node* misfit : codec_.misfits()) {
            report_misfit(misfit->path);
        }
        Store::Parcel& parcel = store_->details(index).parcels[place];
        if (parcel.changed != 0 && parcel.value == value_) {
            continue;
        }
        parcel.value = value_;
        if (parcel.changed == 0 || !part.once) {
            store_->touch(index, concern);
            parcel.changed = store_->state(index).parcel_change = store_->frame();
        }
    }
}

void Capture::report_misfit(const std::string& path) {
    ++values_clamped_;
    if (reported_.insert(&path).second && *log_) {
        (*log_)(LogLevel::warning,
                path + " does not fit its field, so the nearest value that does is sent");
    }
}

} // namespace entangle::replication
