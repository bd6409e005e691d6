#include "replication/capture.hpp"

namespace entangle::replication {
namespace {

/// Fewer runs of elements are not worth another thread.
constexpr std::size_t compare_grain = 32;

} // namespace

Capture::Source::Source(const world::Column& storage, const Store& store)
    : column{&storage},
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
                 Executor& executor)
    : population_{&population},
      store_{&store},
      interest_{&interest},
      readers_{executor, {store, interest}},
      reader_{store, interest} {
    sources_.reserve(store.catalog().components.size());
    for (const schema::Type& type : store.catalog().components) {
        type.storage->watch(population.registry(),
                            sources_.emplace_back(population.column(type), store), true);
    }
}

Capture::~Capture() {
    for (Source& source : sources_) {
        source.column->type().storage->watch(population_->registry(), source, false);
    }
}

const Layout& Capture::layout_of(entt::entity entity, const schema::Archetype& archetype) {
    for (const std::uint32_t component : archetype.unlisted) {
        if (const world::Column& column = *sources_[component].column; column.has(entity)) {
            population_->warnings().once(&archetype, &column.type(), [&] {
                return archetype.name + " does not list " + column.type().name +
                       ", so that is not sent; add it to may_have or keeps_local";
            });
        }
    }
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
        reader_.begin(source.column->type(), false);
        for (const entt::entity entity : source.signalled) {
            add_object(store_->index_of(entity), source.column->find(entity));
        }
        finish(reader_);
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

void Capture::add_object(EntityIndex index, const std::byte* object) {
    if (index != none && object != nullptr) {
        reader_.add({index, object});
    }
}

void Capture::read_all(EntityIndex index) {
    for (const Layout::Part& part : store_->state(index).layout->parts) {
        reader_.begin(*part.type, false);
        add_object(index, sources_[part.type->index].column->find(store_->details(index).entity));
        finish(reader_);
    }
}

void Capture::compare(Source& source) {
    const world::Column& column = *source.column;
    const std::span entities{column.storage().data(), column.storage().size()};
    const std::size_t length = std::min(Shadow::run_length, column.page_size());
    const bool skip_signalled = !column.type().root.has_references();
    if (!source.opaque) {
        source.shadow.follow(column);
    }
    const auto read_runs = [&](LaneReader& reader, std::size_t first_run, std::size_t end_run) {
        const std::size_t size = column.type().value->size;
        reader.begin(column.type(), skip_signalled);
        for (std::size_t first = first_run * length; first < end_run * length; first += length) {
            const auto run = entities.subspan(first, std::min(length, entities.size() - first));
            const std::byte* objects = column.at(first);
            for (std::uint64_t changed = source.opaque
                                             ? ~std::uint64_t{0} >> (64 - run.size())
                                             : source.shadow.take_changes(first, run, objects);
                 changed != 0; changed &= changed - 1) {
                const auto at = static_cast<std::size_t>(std::countr_zero(changed));
                if (const EntityIndex index = store_->index_of(run[at]); index != none) {
                    reader.add({index, objects + at * size});
                }
            }
        }
        reader.flush();
    };
    readers_.run((entities.size() + length - 1) / length, compare_grain, read_runs);
    // All pairs come before any that placing adds, however the work was split.
    readers_.collect([&](LaneReader& reader) { take_pairs(reader); });
    readers_.collect([&](LaneReader& reader) { finish(reader); });
}

void Capture::take_pairs(LaneReader& reader) {
    interest_->reconsider(reader.findings().pairs);
    reader.findings().pairs.clear();
}

void Capture::finish(LaneReader& reader) {
    reader.flush();
    take_pairs(reader);
    LaneReader::Findings& findings = reader.findings();
    for (const auto [index, object] : findings.unplaced) {
        interest_->place(index, position_in(*store_->catalog().position, object));
    }
    for (const auto [index, object] : findings.parcelled) {
        read_parcels(index, *store_->state(index).layout->find(reader.type()), object);
    }
    for (const std::string* path : findings.misfits) {
        population_->warnings().misfit(*path);
    }
    findings.unplaced.clear();
    findings.parcelled.clear();
    findings.misfits.clear();
}

void Capture::read_parcels(EntityIndex index, const Layout::Part& part, const std::byte* object) {
    const auto ref_of = [&](entt::entity entity) {
        const EntityIndex target = store_->index_of(entity);
        return target == none ? NetRef{} : store_->details(target).ref;
    };
    for (std::uint32_t place = part.first_parcel; place < part.first_parcel + part.parcel_count;
         ++place) {
        const schema::Node& node = *store_->state(index).layout->parcels[place].node;
        codec_.encode(node, object, value_, ref_of);
        population_->warnings().misfits(codec_);
        Store::Parcel& parcel = store_->details(index).parcels[place];
        if (parcel.changed != 0 && parcel.value == value_) {
            continue;
        }
        parcel.value = value_;
        if (parcel.changed == 0 || !part.once) {
            store_->touch(index, concern_of(*part.type));
            parcel.changed = store_->state(index).parcel_change = store_->frame();
        }
    }
}

} // namespace entangle::replication
