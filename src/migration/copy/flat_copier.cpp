#include "migration/copy/flat_copier.hpp"

#include "base/prefetch.hpp"

namespace entangle::migration {

using schema::Node;

namespace {

/// Two cache lines, since even a short block may lie across the end of one.
ENTANGLE_INLINE void prefetch_head(const void* block) {
    base::prefetch(block, 128);
}

/// A set or map cannot name its nodes without waiting for each, but its own first words point to
/// some. So each word is taken for an address: to prefetch a false one does no harm.
ENTANGLE_INLINE void prefetch_nodes(std::span<const std::byte> container) {
    for (std::size_t word = 0; word < container.size() / sizeof(void*); ++word) {
        const void* address = nullptr;
        std::memcpy(static_cast<void*>(&address), &container[word * sizeof(void*)], sizeof(void*));
        prefetch_head(address);
    }
}

} // namespace

class FlatCopier::Entries final : public detail::EntrySource {
public:
    Entries(const Step& step, base::Tape::Reader& tape) : step_{&step}, tape_{&tape} {}
    virtual ~Entries() = default;

    bool read_key(void* key) override {
        step_->inner[0].restore(*tape_, static_cast<std::byte*>(key), 1, 0);
        return true;
    }

    void read_value(void* value) override {
        if (value != nullptr) {
            step_->inner[1].restore(*tape_, static_cast<std::byte*>(value), 1, 0);
        }
    }

private:
    const Step* step_;
    base::Tape::Reader* tape_;
};

FlatCopier::FlatCopier(const Node& node) {
    add(node, 0);
}

void FlatCopier::add_bytes(std::size_t offset, std::size_t size) {
    if (!steps_.empty() && steps_.back().node == nullptr &&
        steps_.back().offset + steps_.back().size == offset) {
        steps_.back().size += size;
    } else if (size > 0) {
        steps_.push_back({offset, size});
    }
}

void FlatCopier::add(const Node& node, std::size_t base) {
    ENTANGLE_ASSERT(node.kind != Node::Kind::custom, "only the game can copy a custom value");
    const std::size_t offset = base + node.offset;
    if (node.kind == Node::Kind::scalar) {
        const bool is_rotation = node.scalar.kind == wire::Scalar::Kind::rotation;
        for (const std::uint32_t part : std::span{node.scalar.offsets}.first(is_rotation ? 4 : 1)) {
            add_bytes(offset + part, node.scalar.bytes);
        }
    } else if (node.kind == Node::Kind::reference) {
        add_bytes(offset, sizeof(entt::entity));
    } else if (node.kind == Node::Kind::group && node.access != nullptr &&
               node.access->trivially_copyable) {
        add_bytes(offset, node.access->empty ? 0 : node.access->size);
    } else if (node.kind == Node::Kind::group) {
        for (const Node& child : node.children) {
            add(child, offset);
        }
    } else {
        Step step{.offset = offset, .node = &node};
        for (const Node& child :
             node.kind == Node::Kind::map ? node.children[0].children : node.children) {
            step.inner.emplace_back(child);
        }
        if (node.kind == Node::Kind::array && step.inner[0].is_plain(node.stride)) {
            add_bytes(offset, node.stride * node.count);
        } else {
            steps_.push_back(std::move(step));
        }
    }
}

ENTANGLE_INLINE void FlatCopier::prefetch_owned(const std::byte* object) const {
    for (const Step& step : steps_) {
        const std::byte* value = object + step.offset;
        if (step.node == nullptr) {
            continue;
        }
        if (step.node->kind == Node::Kind::text) {
            prefetch_head(reinterpret_cast<const std::string*>(value)->data());
        } else if (step.node->kind == Node::Kind::list) {
            prefetch_head(step.node->container->data(value));
        } else if (step.node->is_keyed()) {
            prefetch_nodes({value, step.node->keyed->container_bytes});
        }
    }
}

ENTANGLE_INLINE void FlatCopier::copy_one(const std::byte* object, base::Tape& tape) const {
    for (const Step& step : steps_) {
        const std::byte* value = object + step.offset;
        if (step.node == nullptr) {
            tape.write(value, step.size);
        } else if (step.node->kind == Node::Kind::text) {
            const std::string& text = *reinterpret_cast<const std::string*>(value);
            tape.put(text.size());
            tape.write(text.data(), text.size());
        } else {
            copy_node(step, value, tape);
        }
    }
}

void FlatCopier::copy(const std::byte* objects, std::size_t count, std::size_t stride,
                      base::Tape& tape) const {
    if (is_plain(stride)) {
        tape.write(objects, count * stride);
        return;
    }
    base::pipeline<16>(
        count, [&](std::size_t index) { prefetch_owned(objects + index * stride); },
        [&](std::size_t index) { copy_one(objects + index * stride, tape); });
}

void FlatCopier::copy_node(const Step& step, const std::byte* value, base::Tape& tape) {
    const Node& node = *step.node;
    if (node.kind == Node::Kind::array) {
        step.inner[0].copy(value, node.count, node.stride, tape);
    } else if (node.is_keyed()) {
        std::byte* room = tape.reserve<std::size_t>();
        std::size_t size = 0;
        const auto copy_entry = [&](const void* key, const void* mapped) {
            ++size;
            step.inner[0].copy_one(static_cast<const std::byte*>(key), tape);
            if (mapped != nullptr) {
                step.inner[1].copy_one(static_cast<const std::byte*>(mapped), tape);
            }
        };
        node.keyed->each(value, std::ref(copy_entry));
        std::memcpy(room, &size, sizeof size);
    } else {
        const std::size_t size = node.container->size(value);
        const bool is_variant = node.kind == Node::Kind::variant;
        tape.put(size);
        if (size > 0 || is_variant) {
            step.inner[is_variant ? size : 0].copy(
                static_cast<const std::byte*>(node.container->data(value)), is_variant ? 1 : size,
                node.stride, tape);
        }
    }
}

void FlatCopier::restore(base::Tape::Reader& tape, std::byte* objects, std::size_t count,
                         std::size_t stride) const {
    if (is_plain(stride)) {
        tape.read(objects, count * stride);
        return;
    }
    for (std::size_t index = 0; index < count; ++index) {
        for (const Step& step : steps_) {
            std::byte* value = objects + index * stride + step.offset;
            step.node == nullptr ? tape.read(value, step.size) : restore_node(step, tape, value);
        }
    }
}

void FlatCopier::restore_node(const Step& step, base::Tape::Reader& tape, std::byte* value) {
    const Node& node = *step.node;
    if (node.kind == Node::Kind::text) {
        std::string& text = *reinterpret_cast<std::string*>(value);
        text.resize(tape.get<std::size_t>());
        tape.read(text.data(), text.size());
    } else if (node.kind == Node::Kind::array) {
        step.inner[0].restore(tape, value, node.count, node.stride);
    } else if (node.is_keyed()) {
        Entries entries{step, tape};
        node.keyed->assign(value, tape.get_reserved<std::size_t>(), entries);
    } else {
        const auto size = tape.get<std::size_t>();
        const bool is_variant = node.kind == Node::Kind::variant;
        step.inner[is_variant ? size : 0].restore(
            tape, static_cast<std::byte*>(node.container->resize(value, size)),
            is_variant ? 1 : size, node.stride);
    }
}

} // namespace entangle::migration
